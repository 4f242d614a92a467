package workload

import (
	"encoding/json"
	"fmt"
	"time"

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
	// Path is its segment in URLs, such as "cubes".
	Path string
	// Routed, if set, is the input that reads the kind's internal topic, which is named after it.
	Routed string
	// New returns an empty resource of the kind.
	New func() v1alpha1.Workload
	// Build compiles a definition, without I/O. A mistake in the spec is a *field.Error, and a spec
	// that does not fit the definition's Layout is a *Misfit.
	Build Builder
}

// Builder compiles a definition.
type Builder func(Definition) (Workload, error)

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

// Misfit is a change of spec that would give stored data another meaning.
type Misfit struct {
	// What names the part of the spec, such as `spec.timeZone`.
	What        string
	Stored, Now string
}

func (m *Misfit) Error() string {
	return fmt.Sprintf("%s was %s when the stored data was written and is now %s; change it back, "+
		"or set a new spec.storageName to start afresh from the beginning of the stream", m.What, m.Stored, m.Now)
}
