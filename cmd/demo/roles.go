package demo

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

// role is what the workloads take a field for. A later one wins over an earlier.
type role int

const (
	roleUnknown role = iota
	rolePerson
	roleAccount // of a few persons
	roleVisit
	roleLabel
	roleDetail // a label that differs between a visit's events
	roleNumber
	roleBoolean
	roleID
	roleTenant
	roleTime
)

// streams has the traffic of each stream, by its name.
type streams map[string]*traffic

// newTraffic returns the traffic of each stream that is open and that no workload emits to.
func newTraffic(catalog workload.Catalog, seed uint64) ([]*traffic, error) {
	byName, byTopic := streams{}, map[string]*traffic{}
	var all []*traffic
	for _, s := range catalog.Streams {
		zone, err := time.LoadLocation(string(s.Spec.TimeZone))
		if err != nil {
			return nil, err
		}
		for _, derived := range s.Spec.Derive {
			if name := v1alpha1.FieldPath(derived.Name); name == s.Spec.TimeField || name == s.Spec.TenantField {
				return nil, fmt.Errorf("no events can be made up for the stream %q, which derives their time or tenant; "+
					"run `widerow dev`, and send it events of your own", s.Name)
			}
		}
		t := &traffic{
			Stream: s, random: rand.New(rand.NewPCG(seed, uint64(len(all)))), zone: zone,
			fields: map[string]role{}, literals: map[string][]string{}, closing: map[string]string{},
		}
		t.declareStream(s.Spec)
		byName[s.Name], byTopic[s.Topic().Name], all = t, t, append(all, t)
	}
	var emitted []string
	for _, definition := range catalog.Workloads {
		built, err := workloads.Kinds().Build(definition)
		if err != nil {
			return nil, err
		}
		emitted = append(emitted, built.Describe().Outputs...)
		for _, input := range built.Describe().Inputs {
			if t := byTopic[input.Topic]; t != nil {
				t.declareFields(input.Schema.Fields(), string(definition.Spec))
			}
		}
	}
	if err := byName.declareWorkloads(catalog.Workloads); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(t *traffic) bool {
		return t.Stream.Spec.Suspend || slices.Contains(emitted, t.Stream.Topic().Name)
	}), nil
}

// declareWorkloads takes the assemblers last, since a session's field is whatever its readers take it for.
func (s streams) declareWorkloads(definitions []workload.Definition) error {
	return cmp.Or(
		eachSpec(definitions, "cube", func(spec v1alpha1.CubeDefinitionSpec) { s.input(spec.Input).declareAggregation(spec.Aggregation) }),
		eachSpec(definitions, "series", func(spec v1alpha1.TimeSeriesStoreSpec) { s.input(spec.Input).declareAggregation(spec.Aggregation) }),
		eachSpec(definitions, "graph", s.declareGraph),
		eachSpec(definitions, "attribution", s.declareAttribution),
		eachSpec(definitions, "session", s.declareAssembler),
	)
}

func eachSpec[Spec any](definitions []workload.Definition, kind string, declare func(Spec)) error {
	for _, definition := range definitions {
		if definition.Kind != kind {
			continue
		}
		var spec Spec
		if err := json.Unmarshal(definition.Spec, &spec); err != nil {
			return err
		}
		declare(spec)
	}
	return nil
}

// input declares what an input explodes, and returns the traffic of its stream.
func (s streams) input(input v1alpha1.Input) *traffic {
	t := s[input.StreamRef.Name]
	if input.Explode != "" {
		t.arrays = append(t.arrays, string(input.Explode))
	}
	return t
}

func (t *traffic) declare(path v1alpha1.FieldPath, as role) {
	name := string(path)
	if name == "" {
		return
	}
	if _, known := t.fields[name]; !known {
		t.order = append(t.order, name)
	}
	t.fields[name] = max(t.fields[name], as)
}

// declareRead declares an item's field, which defaults to its name unless it has an expression.
func (t *traffic) declareRead(field v1alpha1.FieldPath, name v1alpha1.Name, as role) {
	if _, read := t.fields[string(name)]; field == "" && read {
		field = v1alpha1.FieldPath(name)
	}
	t.declare(field, as)
}

func (t *traffic) declareStream(spec v1alpha1.EventStreamSpec) {
	t.declare(spec.TimeField, roleTime)
	t.declare(spec.TenantField, roleTenant)
	t.declare(spec.IDField, roleID)
	t.declare(spec.KeyField, rolePerson)
	for _, typed := range spec.FieldTypes {
		t.declare(typed.Name, map[v1alpha1.CellType]role{v1alpha1.CellNumber: roleNumber, v1alpha1.CellBoolean: roleBoolean}[typed.Type])
	}
}

// comparison finds a field and the text that it is compared with, in an expression that may be inside JSON.
var comparison = regexp.MustCompile(`event\.([\w.]+) *[!=]= *\\?["']([^"'\\]*)`)

// declareFields declares the fields that a workload reads, and the texts that its spec compares them with.
func (t *traffic) declareFields(fields []string, spec string) {
	for _, name := range fields {
		t.declare(v1alpha1.FieldPath(name), roleUnknown)
	}
	for _, match := range comparison.FindAllStringSubmatch(spec, -1) {
		if slices.Contains(fields, match[1]) {
			t.declare(v1alpha1.FieldPath(match[1]), roleDetail)
			t.literals[match[1]] = append(t.literals[match[1]], match[2])
		}
	}
}

func (t *traffic) declareAggregation(spec v1alpha1.Aggregation) {
	for _, d := range spec.Dimensions {
		t.declareRead(d.Field, d.Name, roleLabel)
	}
	for _, m := range spec.Metrics {
		if m.Type == v1alpha1.MetricDistinct {
			t.declareRead(m.Field, m.Name, rolePerson)
		} else if m.Type != v1alpha1.MetricCount {
			t.declareRead(m.Field, m.Name, roleNumber)
		}
	}
}

func (s streams) declareGraph(spec v1alpha1.IdentityGraphSpec) {
	t := s.input(spec.Input)
	t.declareRead(spec.Left.Field, spec.Left.Name, rolePerson)
	t.declareRead(spec.Right.Field, spec.Right.Name, roleAccount)
}

func (s streams) declareAttribution(spec v1alpha1.AttributionModelSpec) {
	touches, conversions := s.input(spec.Touches.Input), s.input(spec.Conversions.Input)
	touches.declare(spec.Touches.VisitorField, rolePerson)
	touches.declare(spec.Touches.TimeField, roleTime)
	conversions.declare(spec.Conversions.VisitorField, rolePerson)
	conversions.declare(spec.Conversions.ValueField, roleNumber)
	conversions.rare = conversions != touches
	for _, f := range spec.Touches.Fields {
		touches.declareRead(f.Field, f.Name, s[spec.OutputRef.Name].fields["touch."+string(f.Name)])
	}
}

func (s streams) declareAssembler(spec v1alpha1.SessionAssemblerSpec) {
	t, sessions := s.input(spec.Input), s[spec.OutputRef.Name]
	gap, _ := spec.InactivityGap.Parse() // checked when the workload was built
	t.pause = min(gap/2, 20*time.Second)
	// A key that the sessions also report is a visitor's, who comes back.
	key := roleVisit
	for _, f := range spec.Fields {
		if t.declareValue(f.SessionValue, sessions.fields[string(f.Name)]); cmp.Or(f.Field, v1alpha1.FieldPath(f.Name)) == t.Stream.Spec.KeyField {
			key = rolePerson
		}
		for _, inner := range f.Fields {
			as := sessions.fields[string(f.Name+"."+inner.Name)]
			t.declareValue(inner, cmp.Or(map[role]role{roleLabel: roleDetail}[as], as))
		}
	}
	t.declare(t.Stream.Spec.KeyField, key)
	for _, match := range comparison.FindAllStringSubmatch(string(spec.CloseWhen), 1) {
		t.closing[match[1]] = match[2]
		t.literals[match[1]] = slices.DeleteFunc(t.literals[match[1]], func(text string) bool { return text == match[2] })
	}
}

func (t *traffic) declareValue(value v1alpha1.SessionValue, readAs role) {
	switch value.Type {
	case v1alpha1.SessionFirst, v1alpha1.SessionLast, v1alpha1.SessionCollect:
		t.declareRead(value.Field, value.Name, readAs)
	case v1alpha1.SessionMin, v1alpha1.SessionMax, v1alpha1.SessionSum:
		t.declareRead(value.Field, value.Name, roleNumber)
	case v1alpha1.SessionGroup:
		t.declareRead(value.Field, value.Name, roleDetail)
	case v1alpha1.SessionCount, v1alpha1.SessionActiveTime: // any value will do
	}
}
