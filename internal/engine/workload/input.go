package workload

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/layout"
)

// Input compiles an input that is at path in the spec, and says whether the workload keeps its tenants apart.
// A mistake is a *field.Error or a *MissingStream.
func (d Definition) Input(name string, input v1alpha1.Input, path *field.Path) (_ Input, perTenant bool, _ error) {
	s, found := d.Streams[input.StreamRef.Name]
	if !found {
		return Input{}, false, &MissingStream{Name: input.StreamRef.Name}
	}
	if d.Common.Tenancy == v1alpha1.TenancyPerTenant && s.Spec.TenantField == "" {
		return Input{}, false, field.Invalid(field.NewPath("spec", "tenancy"), d.Common.Tenancy,
			"the stream "+s.Name+" has no tenantField; set one there, or remove tenancy")
	}
	schema, err := event.NewInputSchema(s.Spec, input, path)
	compiled := Input{Name: name, Topic: s.Topic().Name, Schema: schema, Rejects: s.Rejects().Name, Retention: s.Topic().Retention}
	compiled.Stream, compiled.Identity = s.Name, identityOf(s.Spec)
	if s.Spec.IDField != "" {
		compiled.Forwards = d.forwards(s)
	}
	return compiled, d.tenantField(s) != "", err
}

func identityOf(spec v1alpha1.EventStreamSpec) string {
	settings := []string{spec.TimeFormat, string(spec.TimeZone)}
	for _, name := range []v1alpha1.FieldPath{spec.TimeField, spec.TenantField} {
		settings = append(settings, string(name)+event.DerivationOf(spec, name, ""))
	}
	return strconv.FormatUint(xxh3.HashString(strings.Join(settings, "\x00")), 36)
}

// KeyedInput is Input for a processor that needs all events of a key, whichever partitions their producers chose.
func (d Definition) KeyedInput(name string, input v1alpha1.Input, path *field.Path) (_ Input, perTenant bool, _ error) {
	compiled, perTenant, err := d.Input(name, input, path)
	compiled.Keyed, compiled.Forwards = true, d.forwards(d.Streams[input.StreamRef.Name])
	return compiled, perTenant, err
}

// Fingerprint returns the settings, by their place in the spec, that decide whose events an input at path gives,
// together with others. Data that is stored under one fingerprint fits no other.
func (d Definition) Fingerprint(input v1alpha1.Input, path *field.Path, others layout.Fingerprint) layout.Fingerprint {
	fingerprint := layout.Fingerprint{path.Child("streamRef").String(): input.StreamRef.Name, "spec.tenancy": d.Tenancy(input.StreamRef)}
	maps.Copy(fingerprint, others)
	return fingerprint
}

// Selection returns the settings that decide which events an input at path gives, and what their fields hold.
// A restatement can follow a change of these.
func (d Definition) Selection(input v1alpha1.Input, path *field.Path) layout.Fingerprint {
	stream := d.Streams[input.StreamRef.Name].Spec
	return layout.Fingerprint{
		path.Child("explode").String():    string(input.Explode) + event.DerivationOf(stream, input.Explode, ""),
		path.Child("filter").String():     event.Canonical(input.Filter) + event.DerivationOf(stream, "", input.Filter),
		path.Child("fieldTypes").String(): fmt.Sprint(stream.FieldTypes, stream.DecimalSeparator),
		path.Child("idField").String():    d.IDs(input.StreamRef),
	}
}

// IDs changes with the settings that decide which events of a stream are the same event.
func (d Definition) IDs(ref v1alpha1.Reference) string {
	stream := d.Streams[ref.Name].Spec
	if stream.IDField == "" {
		return ""
	}
	return fmt.Sprint(stream.IDField, event.DerivationOf(stream, stream.IDField, ""), " of ", stream.KeyField, event.DerivationOf(stream, stream.KeyField, ""))
}

// Tenancy says in words whose the events of a stream are.
func (d Definition) Tenancy(ref v1alpha1.Reference) string {
	if by := d.tenantField(d.Streams[ref.Name]); by != "" {
		return string(v1alpha1.TenancyPerTenant) + " by the stream's tenantField " + string(by) + event.DerivationOf(d.Streams[ref.Name].Spec, by, "")
	}
	return string(v1alpha1.TenancyShared)
}

func (d Definition) tenantField(s Stream) v1alpha1.FieldPath {
	if d.Common.Tenancy == v1alpha1.TenancyShared {
		return ""
	}
	return s.Spec.TenantField
}

// Spell names an input's events for a message.
func Spell(input v1alpha1.Input) string {
	spelled := "stream/" + input.StreamRef.Name
	if input.Explode != "" {
		spelled += ", by " + string(input.Explode)
	}
	if input.Filter != "" {
		spelled += ", where " + event.Canonical(input.Filter)
	}
	return spelled
}
