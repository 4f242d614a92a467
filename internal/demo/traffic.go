// Package demo makes up events that fit a catalog's streams and workloads.
package demo

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads"
)

// Traffic makes up the events of one stream. It is not safe for concurrent use.
type Traffic struct {
	Stream workload.Stream

	random *rand.Rand
	zone   *time.Location
	fields map[string]role
	// order keeps the events of one seed the same. Arrays are the fields that some workload explodes.
	order, arrays []string
}

// role is what the workloads take a field for. A later one wins over an earlier.
type role int

const (
	roleUnknown role = iota
	rolePerson
	roleLabel
	roleNumber
	roleBoolean
	roleID
	roleTenant
	roleTime
)

// New returns the traffic of each stream that is open and that no workload emits to.
func New(catalog workload.Catalog, seed uint64) ([]*Traffic, error) {
	byTopic := map[string]*Traffic{}
	var all []*Traffic
	for _, s := range catalog.Streams {
		zone, err := time.LoadLocation(string(s.Spec.TimeZone))
		if err != nil {
			return nil, err
		}
		t := &Traffic{Stream: s, random: rand.New(rand.NewPCG(seed, uint64(len(all)))), zone: zone, fields: map[string]role{}}
		t.declareStream(s.Spec)
		byTopic[s.Topic().Name], all = t, append(all, t)
	}
	var emitted []string
	for _, definition := range catalog.Workloads {
		built, err := workloads.Build(definition)
		if err != nil {
			return nil, err
		}
		emitted = append(emitted, built.Describe().Outputs...)
		for _, input := range built.Describe().Inputs {
			if t := byTopic[input.Topic]; t != nil {
				if err := t.declareWorkload(definition.Spec, input.Schema.Fields()); err != nil {
					return nil, err
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(t *Traffic) bool {
		return t.Stream.Spec.Suspend || slices.Contains(emitted, t.Stream.Topic().Name)
	}), nil
}

func (t *Traffic) declare(path v1alpha1.FieldPath, as role) {
	name := string(path)
	if name == "" {
		return
	}
	if _, known := t.fields[name]; !known {
		t.order = append(t.order, name)
	}
	t.fields[name] = max(t.fields[name], as)
}

func (t *Traffic) declareStream(spec v1alpha1.EventStreamSpec) {
	t.declare(spec.TimeField, roleTime)
	t.declare(spec.TenantField, roleTenant)
	t.declare(spec.IDField, roleID)
	t.declare(spec.KeyField, rolePerson)
	for _, typed := range spec.FieldTypes {
		t.declare(typed.Name, map[v1alpha1.CellType]role{v1alpha1.CellNumber: roleNumber, v1alpha1.CellBoolean: roleBoolean}[typed.Type])
	}
}

func (t *Traffic) declareWorkload(encoded json.RawMessage, fields []string) error {
	var spec struct {
		v1alpha1.Aggregation `json:",inline"`
		Input                v1alpha1.Input `json:"input"`
	}
	if err := json.Unmarshal(encoded, &spec); err != nil {
		return err
	}
	for _, name := range fields {
		t.declare(v1alpha1.FieldPath(name), roleUnknown)
	}
	declareRead := func(field v1alpha1.FieldPath, name v1alpha1.Name, as role) {
		if field == "" && slices.Contains(fields, string(name)) {
			field = v1alpha1.FieldPath(name)
		}
		t.declare(field, as)
	}
	for _, d := range spec.Dimensions {
		declareRead(d.Field, d.Name, roleLabel)
	}
	for _, m := range spec.Metrics {
		if m.Type == v1alpha1.MetricDistinct {
			declareRead(m.Field, m.Name, rolePerson)
		} else if m.Type != v1alpha1.MetricCount {
			declareRead(m.Field, m.Name, roleNumber)
		}
	}
	if spec.Input.Explode != "" {
		t.arrays = append(t.arrays, string(spec.Input.Explode))
	}
	return nil
}

// Append adds n events to dst as JSON Lines, with times from one instant to another.
func (t *Traffic) Append(dst []byte, n int, from, to time.Time) []byte {
	leaves := slices.DeleteFunc(slices.Clone(t.order), func(name string) bool {
		return slices.ContainsFunc(t.order, func(other string) bool { return strings.HasPrefix(other, name+".") })
	})
	for i := range n {
		at := from.Add(to.Sub(from) / time.Duration(n) * time.Duration(i))
		event, page := object{}, t.skewed(pages)
		for _, name := range leaves {
			t.put(event, "", name, t.value(name, at, page))
		}
		encoded, _ := json.Marshal(event) // it holds only text, numbers and booleans
		dst = append(append(dst, encoded...), '\n')
	}
	return dst
}

type object map[string]any

// put sets a dotted path below parent, wrapping what is exploded in an array.
func (t *Traffic) put(into object, parent, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		inner, found := into[name].(object)
		if array, isArray := into[name].([]any); isArray {
			inner, found = array[0].(object)
		}
		if !found {
			inner = object{}
		}
		t.put(inner, parent+name+".", rest, value)
		value = inner
	}
	if into[name] = value; slices.Contains(t.arrays, parent+name) {
		into[name] = []any{value}
	}
}

func (t *Traffic) formatTime(at time.Time) any {
	switch format := t.Stream.Spec.TimeFormat; format {
	case "auto":
		return at.UTC().Format("2006-01-02T15:04:05.000Z")
	case "unix":
		return at.Unix()
	case "unixMilli":
		return at.UnixMilli()
	case "unixMicro":
		return at.UnixMicro()
	case "unixNano":
		return at.UnixNano()
	default:
		return at.In(t.zone).Format(format)
	}
}
