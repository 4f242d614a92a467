package query

import (
	"bytes"
	"slices"

	"github.com/widerow/widerow/internal/data/aggregate"
)

// maxPrefixes bounds the combinations of filter values that are looked for one by one.
const maxPrefixes = 16 << 10

// Access is how a plan reads one grouping, whose stored slices are sorted by tenant and then by its dimensions.
type Access struct {
	// Prefixes, in order, are the starts of all the slices that can match.
	Prefixes []string
	// Ordered says that the result's rows come in the order of the stored slices, so that each is
	// complete once the reading has passed it.
	Ordered bool

	plan     *Plan
	grouping *aggregate.Grouping
	// keys are the dimensions in a row's key: those of by and, if Ordered, fixed ones before them.
	keys []*aggregate.Dimension
}

// Access plans the reading of one of the plan's Groupings.
func (p *Plan) Access(g *aggregate.Grouping) *Access {
	a := &Access{plan: p, grouping: g, Prefixes: p.prefixes(g), keys: p.by}
	leading := len(g.Dimensions)
	for leading > 0 && !slices.Contains(p.by, g.Dimensions[leading-1]) {
		leading--
	}
	summed := func(d *aggregate.Dimension) bool { return !slices.Contains(p.by, d) && !p.fixes(d) }
	if leading > 0 && !slices.ContainsFunc(g.Dimensions[:leading], summed) && !slices.ContainsFunc(p.by, isLookup) {
		a.Ordered, a.keys = true, g.Dimensions[:leading]
	}
	return a
}

// Projector returns a function that appends the part of a stored slice that identifies its rows, and says whether
// the query wants it. A dimension that the slice was stored without is null.
func (a *Access) Projector(stored []aggregate.ID) func(dst, slice []byte) (_ []byte, wanted bool) {
	return a.plan.projector(a.keys, a.plan.filters, stored)
}

// operand says where a dimension's value is among those of a slice, counting from 1.
type operand struct {
	at int
	// join is nil unless the value is looked up.
	join *join
}

func (p operand) in(values [][]byte) []byte {
	if p.join != nil {
		return p.join.valueFor(values[p.at])
	}
	return values[p.at]
}

func (p *Plan) projector(keys []*aggregate.Dimension, filters []filter, stored []aggregate.ID) func(dst, slice []byte) ([]byte, bool) {
	var keyAt, filterAt []operand
	last := 0
	locate := func(d *aggregate.Dimension) operand {
		at := 1 + slices.Index(stored, d.Stored().ID)
		last = max(last, at)
		return operand{at, p.joins[d]}
	}
	for _, d := range keys {
		keyAt = append(keyAt, locate(d))
	}
	for _, f := range filters {
		filterAt = append(filterAt, locate(f.dimension))
	}
	values := make([][]byte, 1+last)
	values[0] = []byte(aggregate.Null) // for the dimensions whose index is -1
	return func(dst, slice []byte) ([]byte, bool) {
		rest, found := bytes.CutPrefix(slice, p.tenant)
		if !found {
			return dst, false
		}
		for i := 1; i < len(values); i++ {
			values[i], rest = aggregate.CutValue(rest)
		}
		for i, at := range filterAt {
			if !filters[i].holds(at.in(values)) {
				return dst, false
			}
		}
		dst = append(dst, p.tenant...)
		for _, at := range keyAt {
			dst = append(dst, at.in(values)...)
		}
		return dst, true
	}
}

// In returns the encoded values that the query confines a dimension to, or false if it leaves the dimension open.
func (p *Plan) In(id aggregate.ID) ([]string, bool) {
	for _, f := range p.filters {
		if f.dimension.ID == id && f.condition.In != nil {
			return f.condition.encodedValues(), true
		}
	}
	return nil, false
}

// Tenant returns the start of all the tenant's slices, whatever dimensions they were stored with.
func (p *Plan) Tenant() string { return string(p.tenant) }

func (p *Plan) conditionOn(d *aggregate.Dimension) Condition {
	for _, f := range p.filters {
		if f.dimension == d {
			return f.condition
		}
	}
	return Condition{}
}

// fixes says whether the query asks for exactly one value of a dimension.
func (p *Plan) fixes(d *aggregate.Dimension) bool {
	c := p.conditionOn(d)
	return len(c.In) == 1 && !c.Not.Set && !c.Prefix.Present
}

func (p *Plan) prefixes(g *aggregate.Grouping) []string {
	prefixes := []string{p.Tenant()}
	for _, d := range g.Dimensions {
		c := p.conditionOn(d)
		values, last := c.encodedValues(), false
		if c.In == nil || len(values)*len(prefixes) > maxPrefixes {
			values, last = []string{string(c.encodedPrefix())}, true
		}
		if prefixes = Combine(prefixes, values); last {
			break
		}
	}
	return prefixes
}

// Combine returns each prefix followed by each value, in order.
func Combine(prefixes, values []string) (longer []string) {
	for _, prefix := range prefixes {
		for _, value := range values {
			longer = append(longer, prefix+value)
		}
	}
	return longer
}

// Leader is a query that can be ranked from one stored metric without the slices' names.
type Leader struct {
	Metric     *aggregate.Metric
	Descending bool
	// TiesInOrder says that rows with equal values rank in the order of their slices.
	TiesInOrder bool
}

// Leader says whether, within one bucket, every slice that starts with the only prefix is a row of the result,
// and one stored metric ranks them first.
func (a *Access) Leader() (Leader, bool) {
	p, dimensions := a.plan, a.grouping.Dimensions
	fixed := 0
	for fixed < len(dimensions) && p.fixes(dimensions[fixed]) {
		fixed++
	}
	if !a.Ordered || len(a.keys) < len(dimensions) || len(p.filters) > fixed || len(p.having) > 0 ||
		p.order[0].metric == nil || p.order[0].metric.Numerator != nil {
		return Leader{}, false
	}
	ties := slices.DeleteFunc(slices.Clone(p.order[1:]), func(t term) bool {
		return t.metric == nil && (t.dimension == nil || slices.Contains(dimensions[:fixed], t.dimension))
	})
	inOrder := slices.EqualFunc(ties, dimensions[fixed:], func(t term, d *aggregate.Dimension) bool { return t.dimension == d && !t.descending })
	return Leader{Metric: p.order[0].metric, Descending: p.order[0].descending, TiesInOrder: inOrder}, true
}
