package aggregate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/workload"
)

const defaultGrouping = "default"

// Spec is a compiled input and aggregation. It is safe for concurrent use.
type Spec struct {
	Input     workload.Input
	PerTenant bool

	Dimensions []*Dimension
	// Lookups are dimensions that are not stored. A kind that has them adds them.
	Lookups []*Dimension
	// Metrics are all the metrics, and Stored those that are not ratios.
	Metrics, Stored []*Metric
	Groupings       []*Grouping

	Layout   json.RawMessage
	Revision Revision
	// Incarnation differs between a keyspace and a later one of the same name.
	Incarnation string
	// Extras are the kind's own items, by name.
	Extras map[string]Extra
}

// Own is what a kind adds to the layout of its data.
type Own struct {
	// Fixed are the settings that can never change, by their place in the spec.
	Fixed map[string]string
	// Extras can be added and removed like metrics. Each name, such as "resolution 1m", gives a meaning.
	Extras map[string]string
}

// Extra is an item of a kind's own.
type Extra struct {
	ID ID
	// Added says that it was not in the first layout, so some events may be missing from it.
	Added bool
}

// Dimension is a compiled dimension.
type Dimension struct {
	ID       ID
	Name     string
	Required bool
	// Of is the stored dimension that a lookup's values follow from. A lookup has no ID.
	Of *Dimension

	index     int // in Spec.Dimensions
	maxValues int
	source    *event.Source // nil if no grouping has it
}

// Metric is a compiled metric. A ratio has no ID.
type Metric struct {
	ID                     ID
	Name                   string
	Type                   v1alpha1.MetricType
	Quantile               float64
	Numerator, Denominator *Metric

	source, filter *event.Source
}

// Grouping is a compiled grouping.
type Grouping struct {
	ID         ID
	Name       string
	Dimensions []*Dimension
}

// Compile compiles a workload's input and aggregation, and fits them to its stored layout.
// A mistake is a *field.Error or a *workload.Misfit.
func Compile(definition workload.Definition, input v1alpha1.Input, aggregation v1alpha1.Aggregation, own Own) (*Spec, error) {
	path := field.NewPath("spec")
	s := &Spec{}
	var err error
	if s.Input, s.PerTenant, err = definition.Input("events", input, path.Child("input")); err != nil {
		return nil, err
	}
	e, err := evolve(definition.Layout, definition.Meaning(input, path.Child("input"), own.Fixed))
	if err != nil {
		return nil, err
	}
	for i, dimension := range aggregation.Dimensions {
		if err := s.addDimension(dimension, e, path.Child("dimensions").Index(i)); err != nil {
			return nil, err
		}
	}
	for i, metric := range aggregation.Metrics {
		if err := s.addMetric(metric, e, path.Child("metrics").Index(i)); err != nil {
			return nil, err
		}
	}
	if err := s.linkRatios(aggregation.Metrics, path.Child("metrics")); err != nil {
		return nil, err
	}
	if err := s.addGroupings(aggregation, e, path); err != nil {
		return nil, err
	}
	if s.Extras, err = e.keepExtras(own.Extras); err != nil {
		return nil, err
	}
	s.Revision, s.Incarnation = e.next.Revision, e.next.Incarnation
	s.Layout, err = json.Marshal(e.next)
	return s, err
}

// source declares a field or an expression, and says in words what it reads.
func (s *Spec) source(name v1alpha1.FieldPath, expression v1alpha1.Expression, path *field.Path) (*event.Source, string, error) {
	if expression == "" {
		return s.Input.Schema.Field(name), fmt.Sprintf("field %q", name), nil
	}
	source, err := s.Input.Schema.Expression(expression, path.Child("expression"))
	return source, "expression `" + event.Canonical(expression) + "`", err
}

func (s *Spec) addDimension(declared v1alpha1.Dimension, e *evolution, path *field.Path) error {
	d := &Dimension{Name: string(declared.Name), Required: declared.Required, index: len(s.Dimensions), maxValues: int(declared.MaxValues)}
	source, meaning, err := s.source(cmp.Or(declared.Field, v1alpha1.FieldPath(d.Name)), declared.Expression, path)
	if err != nil {
		return err
	}
	d.source, s.Dimensions = source, append(s.Dimensions, d)
	d.ID, err = e.keep(fmt.Sprintf("the dimension %q", d.Name), e.stored.Dimensions, e.next.Dimensions, d.Name, meaning)
	return err
}

func (s *Spec) addMetric(declared v1alpha1.Metric, e *evolution, path *field.Path) (err error) {
	m := &Metric{Name: string(declared.Name), Type: declared.Type}
	s.Metrics = append(s.Metrics, m)
	if m.Type == v1alpha1.MetricRatio {
		return nil
	}
	if newColumn(m.Type) == nil {
		return field.Invalid(path.Child("type"), m.Type, "is not a metric type of this release")
	}
	if m.Type == v1alpha1.MetricQuantile {
		if m.Quantile, err = strconv.ParseFloat(declared.Quantile, 64); err != nil {
			return field.Invalid(path.Child("quantile"), declared.Quantile, `must be between "0" and "1"`)
		}
	}
	meaning := "events"
	if m.Type != v1alpha1.MetricCount || declared.Field != "" || declared.Expression != "" {
		if m.source, meaning, err = s.source(cmp.Or(declared.Field, v1alpha1.FieldPath(m.Name)), declared.Expression, path); err != nil {
			return err
		}
	}
	if m.filter, err = s.Input.Schema.Filter(declared.Filter, path.Child("filter")); err != nil {
		return err
	}
	if m.filter != nil {
		meaning += " where `" + event.Canonical(declared.Filter) + "`"
	}
	s.Stored = append(s.Stored, m)
	m.ID, err = e.keep(fmt.Sprintf("the metric %q", m.Name), e.stored.Metrics, e.next.Metrics, m.Name, "the "+string(m.Type)+" of "+meaning)
	return err
}

func (s *Spec) linkRatios(declared []v1alpha1.Metric, path *field.Path) error {
	for i, m := range s.Metrics {
		if m.Type != v1alpha1.MetricRatio {
			continue
		}
		m.Numerator, m.Denominator = s.Metric(string(declared[i].Numerator)), s.Metric(string(declared[i].Denominator))
		if !slices.Contains(s.Stored, m.Numerator) || !slices.Contains(s.Stored, m.Denominator) {
			return field.Invalid(path.Index(i), m.Name, "numerator and denominator must name other metrics, which are not ratios")
		}
	}
	return nil
}

func (s *Spec) addGroupings(aggregation v1alpha1.Aggregation, e *evolution, path *field.Path) error {
	groupings := aggregation.Groupings
	if len(groupings) == 0 {
		groupings = []v1alpha1.Grouping{{Name: defaultGrouping}}
		for _, d := range aggregation.Dimensions {
			groupings[0].Dimensions = append(groupings[0].Dimensions, d.Name)
		}
	}
	var names []string
	for _, declared := range groupings {
		names = append(names, string(declared.Name))
	}
	for i, declared := range groupings {
		g := &Grouping{Name: names[i]}
		for j, name := range declared.Dimensions {
			d := s.Dimension(string(name))
			if d == nil {
				return field.Invalid(path.Child("groupings").Index(i).Child("dimensions").Index(j), name, "is not in spec.dimensions; declare it there")
			}
			g.Dimensions = append(g.Dimensions, d)
		}
		g.ID = e.keepGrouping(g.Name, fmt.Sprint(slices.Sorted(slices.Values(declared.Dimensions))), names)
		s.Groupings = append(s.Groupings, g)
	}
	for _, d := range s.Dimensions {
		if !slices.ContainsFunc(s.Groupings, func(g *Grouping) bool { return slices.Contains(g.Dimensions, d) }) {
			d.source = nil
		}
	}
	return nil
}

// Stored returns the dimension itself or, for a lookup, the one that it follows from.
func (d *Dimension) Stored() *Dimension { return cmp.Or(d.Of, d) }

// Dimension finds a dimension or a lookup by name, or gives nil.
func (s *Spec) Dimension(name string) *Dimension {
	for _, d := range slices.Concat(s.Dimensions, s.Lookups) {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// Metric finds a metric by name, or gives nil.
func (s *Spec) Metric(name string) *Metric {
	for _, m := range s.Metrics {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Removed says whether a stored metric or grouping has been removed from the spec. One that a later spec added has not.
func (s *Spec) Removed(id ID) bool {
	return id < s.Revision && !slices.ContainsFunc(s.Stored, func(m *Metric) bool { return m.ID == id }) &&
		!slices.ContainsFunc(s.Groupings, func(g *Grouping) bool { return g.ID == id })
}
