package controllers_test

import (
	"fmt"
	"os"

	lua "github.com/yuin/gopher-lua"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/workloads"
)

const fromOrders = "input: {streamRef: {name: orders}}"

// everyKind has the spec of a workload of each kind.
var everyKind = map[string]string{
	"CubeDefinition":   cubeSpec,
	"TimeSeriesStore":  fromOrders + ", metrics: [{name: orders, type: count}], resolutions: [{step: 1h}]",
	"SessionAssembler": assembling("orders", "visits"),
	"AttributionModel": "touches: {streamRef: {name: orders}}, conversions: {streamRef: {name: orders}}, outputRef: {name: credits}, models: [{name: m, type: linear}]",
	"IdentityGraph":    graphSpec,
	"EventArchive":     fromOrders,
	"TraceStore":       "partitions: 2",
	"DocumentStore":    "sources: [{name: crm, " + fromOrders + "}]",
}

// argoHealth runs the shipped health check in the interpreter that Argo CD uses.
func (s *shop) argoHealth(object *unstructured.Unstructured) string {
	content, err := os.ReadFile("../config/gitops/argocd/health.yaml")
	must(s.t, err)
	var patch corev1.ConfigMap
	var checks map[string]map[string]string
	must(s.t, yaml.Unmarshal(content, &patch))
	must(s.t, yaml.Unmarshal([]byte(patch.Data["resource.customizations"]), &checks))
	state := lua.NewState()
	defer state.Close()
	state.SetGlobal("obj", toLua(state, object.Object))
	must(s.t, state.DoString(checks["widerow.dev/*"]["health.lua"]))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			table.RawSetString(key, toLua(state, member))
		}
	case []any:
		for _, element := range value {
			table.Append(toLua(state, element))
		}
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LString(fmt.Sprint(value))
	}
	return table
}

// judged checks what kstatus and Argo CD make of an object.
func (s *shop) judged(object *unstructured.Unstructured, want string) {
	s.t.Helper()
	result, err := status.Compute(object)
	must(s.t, err)
	if got := fmt.Sprint(result.Status, " ", s.argoHealth(object)); got != want {
		s.t.Errorf("%s is judged %s, want %s: %v", object.GetKind(), got, want, object.Object["status"])
	}
}

func (s *shop) awaitJudged(resource v1alpha1.Resource, condition, reason, want string) {
	s.t.Helper()
	s.await(resource, condition, reason)
	kind, err := s.GroupVersionKindFor(resource)
	must(s.t, err)
	object := &unstructured.Unstructured{}
	must(s.t, s.Scheme().Convert(resource, object, nil))
	object.SetGroupVersionKind(kind)
	s.judged(object, want)
}

func (s *shop) judgedWhenNew(kind, spec string) {
	s.t.Helper()
	object := s.parse(s.manifest(kind, "new", spec))
	must(s.t, s.Create(s.t.Context(), object, client.DryRunAll))
	s.judged(object, "InProgress Progressing")
}

func judgedRightly(s *shop) {
	s.judgedWhenNew("Backend", s.backendSpec(""))
	s.judgedWhenNew("EventStream", "")
	obstacles := []client.Object{named[corev1.ConfigMap](s.namespace, "orders-stream")}
	must(s.t, s.Create(s.t.Context(), obstacles[0]))
	s.openPipeline("orders", "visits", "credits")
	s.awaitJudged(s.backend, ready, "Ready", "Current Healthy")
	s.awaitJudged(s.orders, stalled, "NameTaken", "Failed Degraded")
	s.remove(obstacles[0])
	s.awaitJudged(s.orders, ready, "Ready", "Current Healthy")

	var resources []v1alpha1.Workload
	for _, kind := range workloads.Kinds() {
		s.judgedWhenNew(kind.Name, everyKind[kind.Name])
		obstacle := named[corev1.ConfigMap](s.namespace, names.Member(kind.Short, "x"))
		must(s.t, s.Create(s.t.Context(), obstacle))
		resources, obstacles = append(resources, s.createWorkload(kind.Name, "x", everyKind[kind.Name])), append(obstacles, obstacle)
	}
	for i, resource := range resources {
		s.awaitJudged(resource, stalled, "NameTaken", "Failed Degraded")
		s.remove(obstacles[i+1])
	}
	for i, resource := range resources {
		s.dropLater(s.internalTopics(resource, obstacles[i+1].GetName())...)
		s.awaitJudged(resource, ready, "Ready", "Current Healthy")
	}

	s.slowPods.Store(true)
	s.change(s.backend, "api: {replicas: 2}")
	s.awaitJudged(s.backend, reconciling, "RollingOut", "InProgress Progressing")
	for _, resource := range resources {
		s.scale(resource, 2)
		s.awaitJudged(resource, reconciling, "RollingOut", "InProgress Progressing")
	}
	s.slowPods.Store(false)
	for _, resource := range resources {
		if s.awaitJudged(resource, ready, "Ready", "Current Healthy"); resource.WorkloadStatus().Replicas != 2 {
			s.t.Errorf("the status of %T is %+v", resource, resource.WorkloadStatus())
		}
	}
	s.change(resources[0], "suspend: true")
	s.awaitJudged(resources[0], ready, "Suspended", "Current Suspended")
	s.change(s.backend, "kafka: {tls: {ca: {value: nonsense}}}")
	s.awaitJudged(s.backend, stalled, "InvalidSpec", "Failed Degraded")
}

// scale reads and writes the subresource, as an autoscaler of pods does.
func (s *shop) scale(resource v1alpha1.Workload, replicas int32) {
	s.t.Helper()
	s.eventually(func() error {
		var scale autoscalingv1.Scale
		must(s.t, s.SubResource("scale").Get(s.t.Context(), resource, &scale))
		if scale.Spec.Replicas != 1 || scale.Status.Replicas != 1 || scale.Status.Selector == "" {
			s.t.Errorf("the scale of %T is %+v", resource, scale)
		}
		scale.Spec.Replicas = replicas
		return s.SubResource("scale").Update(s.t.Context(), resource, client.WithSubResourceBody(&scale))
	})
}
