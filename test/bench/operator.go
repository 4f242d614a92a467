package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/names"
)

var operatorScenarios = []scenario{
	{"workloads", "the operator's memory and time to Ready, with 5 cubes and with 50", (*bench).operatorWorkloads},
}

func (b *bench) operatorWorkloads(ctx context.Context) error {
	cluster, err := b.startKubernetes(ctx)
	if err != nil {
		return err
	}
	defer cluster.stop()
	var sides []side
	counts := []int{5, max(b.scaled(50), 10)}
	for _, count := range counts {
		sides = append(sides, side{fmt.Sprint(count, " cubes"), func() (outcome, error) { return cluster.applyCubes(ctx, count) }})
	}
	sides[0] = b.warmed(sides[0])
	all, err := inTurn(b.rounds, sides...)
	if err != nil {
		return err
	}
	for i, s := range sides {
		b.note("time to Ready, "+s.name, all[i].seconds.median(), "s")
		b.atMost("operator memory, "+s.name, all[i].peak.median(), 150, "MiB")
	}
	growth := float64(counts[1]) / float64(counts[0])
	b.atMost("time to Ready, many over few", all[1].seconds.over(all[0].seconds), growth, times)
	b.atMost("operator memory, many over few", all[1].peak.over(all[0].peak), growth, times)
	return nil
}

// applyCubes starts an operator for a new namespace, and times cubes from their creation until all are Ready.
func (k *kubernetes) applyCubes(ctx context.Context, count int) (result outcome, _ error) {
	namespace := uniqueName()
	create := func(group, kind, name, spec string) error {
		object := &unstructured.Unstructured{}
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}", group, kind, namespace, name, spec)
		return errors.Join(yaml.Unmarshal([]byte(text), object), k.Create(ctx, object))
	}
	group := v1alpha1.GroupVersion.String()
	err := errors.Join(create("v1", "Namespace", namespace, ""), create(group, "EventStream", "events", ""),
		create(group, "Backend", "default", fmt.Sprintf("cassandra: {hosts: [%q]}, kafka: {brokers: [%q]}", k.cassandra, k.kafka)))
	if err != nil {
		return result, err
	}
	defer k.dropTopic(names.Topic(namespace, "events"))
	defer k.dropTopic(names.RejectsTopic(namespace, "events"))
	cmd := exec.CommandContext(ctx, k.binary, "operator", "--image=none", "--leader-elect=false", "--metrics-listen=0", "--health-listen=0", "--watch-namespaces="+namespace)
	cmd.Env = []string{"KUBECONFIG=" + k.kubeconfig}
	operator, err := k.start(ctx, cmd)
	if err != nil {
		return result, err
	}
	stopPods := k.standInForPods(ctx, namespace)
	defer func() {
		operator.stop()
		stopPods()
		for n := range count {
			tidy(k.store.Drop(context.Background(), names.Keyspace(namespace, "cube", fmt.Sprint("cube", n))))
		}
	}()
	ctx, cancel := operator.whileAlive(ctx)
	defer cancel()
	time.Sleep(5 * time.Second) // for the operator to start
	began := settle()
	for n := range count {
		if err := create(group, "CubeDefinition", fmt.Sprint("cube", n), "input: {streamRef: {name: events}}, dimensions: [{name: page}], metrics: [{name: views, type: count}]"); err != nil {
			return result, err
		}
	}
	if err := k.awaitCubes(ctx, namespace); err != nil {
		return result, operator.blame(err)
	}
	result.seconds = time.Since(began).Seconds()
	time.Sleep(20 * time.Second) // for a resync
	result.peakMiB, err = operator.peakMiB()
	return result, err
}

// awaitCubes returns once each cube lacks nothing but the API's answer, which no pod is there to give.
func (k *kubernetes) awaitCubes(ctx context.Context, namespace string) error {
	for ; ; time.Sleep(250 * time.Millisecond) {
		var cubes v1alpha1.CubeDefinitionList
		if err := k.List(ctx, &cubes, client.InNamespace(namespace)); err != nil {
			return err
		}
		pending := 0
		for _, cube := range cubes.Items {
			if ready := meta.FindStatusCondition(cube.Status.Conditions, v1alpha1.ConditionReady); ready == nil || !strings.HasSuffix(ready.Reason, "API") {
				pending++
			}
		}
		if pending == 0 {
			return nil
		}
	}
}
