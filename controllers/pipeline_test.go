package controllers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

func assembling(from, to string) string {
	return fmt.Sprintf("input: {streamRef: {name: %s}}, outputRef: {name: %s}", from, to)
}

// openPipeline makes a Backend with its API, and streams.
func (s *shop) openPipeline(streams ...string) {
	s.create("Backend", "default", s.backendSpec(""))
	for _, name := range streams {
		s.create("EventStream", name, "useArrivalTime: true, partitions: 1, keyField: key")
		s.dropLater(names.Topic(s.name, name), names.RejectsTopic(s.name, name))
	}
	s.startAPI()
}

func (s *shop) dropLater(topics ...string) {
	s.t.Cleanup(func() {
		for _, topic := range topics {
			must(s.t, s.servers.Log.Drop(context.WithoutCancel(s.t.Context()), topic))
		}
	})
}

func (s *shop) createWorkload(kindName, name, spec string) (resource v1alpha1.Workload) {
	s.create(kindName, name, spec)
	for _, kind := range workloads.Kinds() {
		if kind.Name == kindName {
			resource = kind.New()
			s.t.Cleanup(func() {
				must(s.t, dropKeyspace(s.servers.Store, names.Keyspace(s.name, kind.Short, name)))
			})
		}
	}
	resource.SetNamespace(s.name)
	resource.SetName(name)
	return resource
}

// podsOf changes when a Deployment's pods would be replaced.
func (s *shop) podsOf(deployment string) string {
	return children.Revision(get[appsv1.Deployment](s.namespace, deployment).Spec.Template)
}

func series(s *shop) {
	s.openPipeline("orders")
	live := s.createWorkload("TimeSeriesStore", "live", cubeSpec+", resolutions: [{step: 1m}], deletionPolicy: Delete")
	internal := s.internalTopics(live, "live-series")[0]
	if !s.hasTopic(internal) || !s.hasKeyspace(live.WorkloadStatus().Keyspace) {
		s.t.Errorf("topic %s or the keyspace is missing", internal)
	}
	if s.remove(live); s.hasTopic(internal) {
		s.t.Errorf("topic %s was kept", internal)
	}
}

func cycle(s *shop) {
	s.openPipeline("a", "b", "c")
	pair := []v1alpha1.Workload{
		s.createWorkload("SessionAssembler", "there", assembling("a", "b")), s.createWorkload("SessionAssembler", "back", assembling("b", "a")),
	}
	// Applied together, either may come first.
	s.eventually(func() error {
		for range pair {
			if pair[0], pair[1] = pair[1], pair[0]; get[v1alpha1.SessionAssembler](s.namespace, pair[0].GetName()).Status.Keyspace != "" {
				return nil
			}
		}
		return errors.New("neither is in force")
	})
	first, second := pair[0], pair[1]
	s.await(first, ready, "Ready")
	message := s.await(second, stalled, "Cycle")
	s.mentions(message, "session/there -> stream/b -> session/back")
	s.mentions(message, "session/back -> stream/a -> session/there")
	if s.hasKeyspace(names.Keyspace(s.name, "session", second.GetName())) {
		s.t.Error("the one that closes the cycle was provisioned")
	}
	s.change(second, "outputRef: {name: c}")
	s.await(second, ready, "Ready")
}

func (s *shop) inForce(configMap string) (definition workload.Definition) {
	must(s.t, json.Unmarshal([]byte(get[corev1.ConfigMap](s.namespace, configMap).Data[children.DefinitionKey]), &definition))
	return definition
}

const (
	graphSpec = "input: {streamRef: {name: orders}}, left: {name: cookie}, right: {name: customer}"
	modelSpec = "touches: {streamRef: {name: visits}, visitorField: key}, conversions: {streamRef: {name: orders}, visitorField: key}, " +
		"identity: {graphRef: {name: people}, side: cookie}, outputRef: {name: credits}, models: [{name: last, type: lastTouch}]"
)

func related(s *shop) {
	s.openPipeline("fragments", "views", "visits", "orders", "credits")
	model := s.createWorkload("AttributionModel", "ads", modelSpec)
	s.mentions(s.await(model, reconciling, "WaitingForWorkload"), `there is no IdentityGraph "people"`)

	// An upstream that is declared and cannot start yet holds the model back.
	theirs := named[corev1.ConfigMap](s.namespace, "visits-session")
	must(s.t, s.Create(s.t.Context(), theirs))
	visits := s.createWorkload("SessionAssembler", "visits", assembling("views", "visits"))
	graph := s.createWorkload("IdentityGraph", "people", graphSpec)
	s.dropLater(s.internalTopics(graph, "people-graph")...)
	s.await(visits, stalled, "NameTaken")
	time.Sleep(2 * resync)
	s.mentions(s.await(model, reconciling, "WaitingForWorkload"), "session/visits")
	s.remove(theirs)
	s.awaitRelated(model, "graph/people", "session/visits")
	s.dropLater(s.internalTopics(model, "ads-attribution")...)

	views := s.createWorkload("SessionAssembler", "views", assembling("fragments", "views"))
	s.awaitRelated(model, "graph/people", "session/views", "session/visits")
	s.awaitEvent("SpecWarning", "ads") // its settleDelay is shorter than a session
	pods := s.podsOf("ads-attribution")
	s.change(views, "workers: {replicas: 3}, deletionPolicy: Delete")
	s.change(graph, "suspend: true")
	s.await(views, ready, "Ready")
	s.await(graph, ready, "Suspended")
	if time.Sleep(2 * resync); s.podsOf("ads-attribution") != pods {
		s.t.Error("scaling and suspending others rolled the model's workers")
	}
	s.change(graph, "blockedValues: [nobody]")
	s.eventually(func() error {
		if s.podsOf("ads-attribution") == pods {
			return errors.New("a change to the graph has not reached the model's workers")
		}
		return nil
	})
	s.remove(views)
	s.awaitRelated(model, "graph/people", "session/visits")

	s.remove(graph)
	s.await(model, reconciling, "WaitingForWorkload")
	if replicas := *get[appsv1.Deployment](s.namespace, "ads-attribution").Spec.Replicas; replicas != 1 {
		s.t.Errorf("without its graph, the model has %d workers", replicas)
	}
}

func (s *shop) awaitRelated(model v1alpha1.Workload, want ...string) {
	s.t.Helper()
	s.eventually(func() error {
		var got []string
		for _, d := range s.inForce("ads-attribution").Related {
			if got = append(got, d.String()); len(d.Layout) == 0 {
				s.t.Errorf("%s was not provisioned", d)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the model is related to %q, want %q", got, want)
		}
		return nil
	})
	s.await(model, ready, "Ready")
}

// internalTopics waits until a workload is Ready.
func (s *shop) internalTopics(resource v1alpha1.Workload, configMap string) (topics []string) {
	s.await(resource, ready, "Ready")
	definition := s.inForce(configMap)
	built, err := workloads.Kinds().Build(definition)
	must(s.t, err)
	kind := workloads.Kinds()[slices.IndexFunc(workloads.Kinds(), func(k workload.Kind) bool { return k.Short == definition.Kind })]
	for _, topic := range built.Describe().InternalTopics() {
		if topics = append(topics, topic.Name); !slices.Contains(kind.TopicsOf(definition), topic.Name) {
			s.t.Errorf("a deletion would not find the topic %s", topic.Name)
		}
	}
	return topics
}
