package controllers

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/pod"
	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads"
)

const backendKind = "Backend"

// backends never waits for Cassandra or Kafka, so the API follows its catalog and tokens through any outage.
type backends struct{ *operator }

func (backends) empty() *v1alpha1.Backend { return &v1alpha1.Backend{} }

func (b backends) register(mgr manager.Manager) error {
	wake, specChanged := b.wake(backendKind), builder.WithPredicates(predicate.GenerationChangedPredicate{})
	controller := newController(mgr, b.empty()).
		Owns(&appsv1.Deployment{}).Owns(&policyv1.PodDisruptionBudget{}).Owns(&corev1.Service{}).
		Owns(&corev1.ServiceAccount{}).Owns(&rbacv1.Role{}).Owns(&rbacv1.RoleBinding{}).
		Watches(&corev1.ConfigMap{}, wake).Watches(secretMetadata(), wake).Watches(&discoveryv1.EndpointSlice{}, wake).
		Watches(&v1alpha1.EventStream{}, wake, specChanged)
	for _, kind := range workloads.Kinds() {
		controller = controller.Watches(kind.New(), wake, specChanged)
	}
	return controller.Complete(loop[*v1alpha1.Backend]{b.operator, b})
}

func (b backends) converge(ctx context.Context, backend *v1alpha1.Backend) (settled, error) {
	backend.Status.URL = fmt.Sprintf("http://%s.%s.svc:%d", names.API(backend.Name), backend.Namespace, children.Port)
	secrets := &credentials{operator: b.operator, backend: backend, secrets: map[string]*corev1.Secret{}}

	// Each step runs whatever became of the others: one missing Secret must not keep a token from being revoked.
	tokens, tokensErr := secrets.tokens(ctx)
	access := children.Access(backend, tokens)
	if tokens != nil {
		tokensErr = gravest(tokensErr, b.apply(ctx, backend, access))
	}
	err := gravest(tokensErr, b.publishCatalog(ctx, backend), b.runAPI(ctx, backend, secrets), secrets.publishJMX(ctx))
	if err != nil {
		return settled{}, err
	}
	return settled{reasonReady, "Serving at " + backend.Status.URL}, b.serving(ctx, backend, access.Annotations[pod.RevisionsAnnotation])
}

func (b backends) runAPI(ctx context.Context, backend *v1alpha1.Backend, secrets *credentials) error {
	secret, err := secrets.connection(ctx)
	if err != nil {
		return err
	}
	secret, trialErr := b.tryFirst(ctx, backend, secret)
	if secret == nil {
		return trialErr
	}
	for _, child := range append(children.Identity(backend), children.Service(backend), secret) {
		if err := b.apply(ctx, backend, child); err != nil {
			return err
		}
	}
	c, err := b.pool.open(client.ObjectKeyFromObject(backend), secret)
	if err != nil {
		return err
	}
	deployment := b.pods(link{c, backend}).API()
	if err := b.deploy(ctx, backend, deployment); err != nil {
		return err
	}
	backend.Status.Replicas = deployment.Status.ReadyReplicas
	return gravest(trialErr, c.err(), b.rolledOut(ctx, deployment))
}

// tryFirst returns the connection Secret to publish. That stays the one in force until the servers have been asked about
// a changed one, and while it fails for a reason other than an outage, so that a wrong password or certificate never reaches the pods.
func (b backends) tryFirst(ctx context.Context, backend *v1alpha1.Backend, next *corev1.Secret) (*corev1.Secret, error) {
	var inForce corev1.Secret
	if err := b.live.Get(ctx, client.ObjectKeyFromObject(next), &inForce); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	key := types.NamespacedName{Namespace: backend.Namespace, Name: backend.Name + "/next"}
	_, damaged := settingsOf(&inForce)
	if damaged == nil && metav1.IsControlledBy(&inForce, backend) && !maps.EqualFunc(inForce.Data, next.Data, bytes.Equal) {
		trial, err := b.pool.open(key, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: children.Revision(next.Data)}, Data: next.Data})
		if err != nil {
			return nil, err
		}
		working, err := b.pool.open(client.ObjectKeyFromObject(backend), &inForce)
		if err != nil {
			return nil, err
		}
		for _, server := range []struct {
			tried, inForce error
			moved          bool
		}{
			{trial.cassandra.err(), working.cassandra.err(), !slices.Equal(trial.settings.Cassandra.Hosts, working.settings.Cassandra.Hosts)},
			{trial.kafka.err(), working.kafka.err(), !slices.Equal(trial.settings.Kafka.Brokers, working.settings.Kafka.Brokers)},
		} {
			v := judge(settled{}, server.tried)
			reachable := !server.moved && (server.inForce == nil || judge(settled{}, server.inForce).reason == reasonConnecting)
			if v.reason == reasonConnecting || v.reason == reasonLoginRefused || server.tried != nil && reachable {
				next.Data = inForce.Data
				return next, waiting(v.reason, "%s. Pods keep the earlier connection until then", v.message)
			}
		}
	}
	if trial := b.pool.last(key); trial != nil {
		b.pool.forget(key, trial)
	}
	return next, nil
}

func (b backends) publishCatalog(ctx context.Context, backend *v1alpha1.Backend) error {
	streams, err := allPublished[workload.Stream](ctx, b.operator, streamKind, children.KindStream, backend.Namespace)
	if err != nil {
		return err
	}
	catalog := workload.Catalog{Streams: slices.DeleteFunc(streams, func(s workload.Stream) bool { return s.Spec.BackendRef.Name != backend.Name })}
	for _, kind := range workloads.Kinds() {
		definitions, err := allPublished[workload.Definition](ctx, b.operator, kind.Name, kind.Short, backend.Namespace)
		if err != nil {
			return err
		}
		definitions = slices.DeleteFunc(definitions, func(d workload.Definition) bool { return d.Common.BackendRef.Name != backend.Name })
		catalog.Workloads = append(catalog.Workloads, definitions...)
	}
	configMap, err := children.Catalog(backend, catalog)
	if err != nil {
		return stalled(reasonInvalidSpec, "%v", err)
	}
	return b.apply(ctx, backend, configMap)
}

// allPublished returns, in order of name, what a namespace's members of one kind have in force.
func allPublished[T workload.Stream | workload.Definition](ctx context.Context, o *operator, kind, short, namespace string) ([]T, error) {
	members, err := o.list(ctx, kind, namespace)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(members, func(a, b v1alpha1.Resource) int { return strings.Compare(a.GetName(), b.GetName()) })
	var specs []T
	for _, member := range members {
		spec, err := published[T](ctx, o.client, short, member)
		if err != nil {
			return nil, err
		}
		if spec != nil && member.GetDeletionTimestamp() == nil {
			specs = append(specs, *spec)
		}
	}
	return specs, nil
}
