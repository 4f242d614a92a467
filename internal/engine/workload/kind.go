package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
)

const minFlushInterval = 10 * time.Millisecond

// Kind is one sort of workload.
type Kind struct {
	// Name is the Kubernetes kind, such as "CubeDefinition".
	Name string
	// Short is its name in tokens, commands and keyspaces, such as "cube".
	Short string
	// InternalTopics names those that a workload of the kind may own. See Definition.InternalTopic.
	InternalTopics []string
	// New returns an empty resource of the kind.
	New func() v1alpha1.Workload
	// Build is set by Declare.
	Build Builder[Workload]

	// A kind sets these if its workloads can serve others in that role.
	Graph     Builder[Graph]
	Documents Builder[Documents]
	Archive   Builder[Archive]
}

// Builder compiles a definition, without I/O. Kinds compile the workloads that it is related to. A mistake in the spec
// is a *field.Error, and a spec that does not fit the definition's Layout is a *layout.Misfit.
type Builder[W Workload] func(Definition, Kinds) (W, error)

// Typed is a Kind whose workloads are a W, for those who call its own operations.
type Typed[W Workload] struct {
	Kind
	Compile Builder[W]
}

// Declare joins a kind with its builder.
func Declare[W Workload](kind Kind, build Builder[W]) Typed[W] {
	compile := func(definition Definition, kinds Kinds) (W, error) {
		built, err := build(definition, kinds)
		if err != nil {
			return built, err
		}
		return built, kind.checkTopics(built)
	}
	kind.Build = func(definition Definition, kinds Kinds) (Workload, error) { return compile(definition, kinds) }
	return Typed[W]{kind, compile}
}

// Kinds are the kinds that a process knows. Only commands and tests have the list; the rest are given it.
type Kinds []Kind

// Find returns the kind that has a short name.
func (kinds Kinds) Find(short string) (Kind, error) {
	at := slices.IndexFunc(kinds, func(k Kind) bool { return k.Short == short })
	if at < 0 {
		return Kind{}, fmt.Errorf("this release has no kind %q; upgrade it to the operator's", short)
	}
	return kinds[at], nil
}

// Build compiles a definition of any of the kinds.
func (kinds Kinds) Build(definition Definition) (Workload, error) {
	kind, err := kinds.Find(definition.Kind)
	if err != nil {
		return nil, err
	}
	return kind.Build(definition, kinds)
}

// Define joins a resource, with its defaults filled in, and the streams of its namespace.
// A mistake is a *field.Error, or a *MissingStream. Topology.Relate adds the other workloads that it needs.
func (k Kind) Define(resource v1alpha1.Workload, streams []Stream) (Definition, error) {
	resource = resource.DeepCopyObject().(v1alpha1.Workload)
	common := resource.CommonSpec()
	if scaling := common.Workers.Autoscaling; scaling != nil && scaling.ScaleDownDelay != "" {
		if _, err := scaling.ScaleDownDelay.Parse(); err != nil {
			return Definition{}, field.Invalid(field.NewPath("spec", "workers", "autoscaling", "scaleDownDelay"), scaling.ScaleDownDelay, err.Error())
		}
	}
	common.Workers = v1alpha1.Workers{FlushInterval: common.Workers.FlushInterval}
	if interval, err := common.Workers.FlushInterval.Parse(); err != nil || interval < minFlushInterval {
		return Definition{}, field.Invalid(field.NewPath("spec", "workers", "flushInterval"),
			common.Workers.FlushInterval, fmt.Sprintf("must be a duration of %v or more", minFlushInterval))
	}
	definition := k.Identify(resource)
	definition.Streams = map[string]Stream{}
	if dependent, ok := resource.(v1alpha1.Dependent); ok {
		definition.Dependencies = dependent.Dependencies()
	}
	for _, ref := range resource.StreamRefs() {
		for _, s := range streams {
			if s.Name == ref.Name && s.Namespace == definition.Namespace {
				s.Spec.AllowedOrigins = nil // only the API reads them, so a change restarts no worker
				definition.Streams[s.Name] = s
			}
		}
		s, found := definition.Streams[ref.Name]
		if !found {
			return Definition{}, &MissingStream{Name: ref.Name}
		}
		if err := CheckBackend(resource, s.Name, s.Spec); err != nil {
			return Definition{}, err
		}
	}
	encoded, err := json.Marshal(resource)
	if err != nil {
		return Definition{}, err
	}
	var parts struct{ Spec json.RawMessage }
	err = json.Unmarshal(encoded, &parts)
	definition.Spec = parts.Spec
	return definition, err
}

// Identify returns as much of a definition as names a resource's keyspace, consumer group and Backend.
func (k Kind) Identify(resource v1alpha1.Workload) Definition {
	return Definition{Kind: k.Short, Namespace: resource.GetNamespace(), Name: resource.GetName(), Common: *resource.CommonSpec()}
}

// CheckBackend returns a *field.Error if a stream that a resource refers to is on another Backend.
func CheckBackend(resource v1alpha1.Workload, name string, stream v1alpha1.EventStreamSpec) error {
	if own := resource.CommonSpec().BackendRef; own != stream.BackendRef {
		return field.Invalid(field.NewPath("spec", "backendRef"), own.Name, fmt.Sprintf("that of EventStream %q is %q; make them the same", name, stream.BackendRef.Name))
	}
	return nil
}

// MissingStream is a reference to a stream that is not there.
type MissingStream struct{ Name string }

func (m *MissingStream) Error() string {
	return fmt.Sprintf("there is no EventStream %q in this namespace; declare it, or correct the reference", m.Name)
}
