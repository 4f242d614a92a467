package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/data/aggregate"
)

const (
	// These stay below what a cube may have, so there is room to add to it.
	maxDimensions, maxMetrics = 24, 48
	// fewValues is the most that a dimension may have and still be combined with others, and groupSlices the most that they may make together.
	fewValues, groupSlices = 100, 10_000
	// proseBytes is the length from which unrepeated text is taken for prose, and not for a name.
	proseBytes = 200
)

var (
	// The last words of the names of numbers that are labels, of ids, and of people.
	labelWords  = []string{"code", "status", "zip", "zipcode", "postcode", "year", "month", "weekday", "hour", "port", "version", "phone", "type", "category", "sku"}
	idWords     = []string{"id", "uuid", "guid", "key", "no", "nr", "number", "ip", "email"}
	personWords = []string{"user", "visitor", "customer", "session", "username"}
)

type dimension struct {
	name string
	*field
}

type metric struct{ name, kind, path string }

type derived struct{ name, expression string }

// cube is what is made of a sample's fields.
type cube struct {
	dimensions []dimension
	metrics    []metric
	// flawed are the columns of numbers that also have other text.
	flawed []*field
	// typed are the columns that must be declared numbers.
	typed   []string
	derived []derived
	// mixed is a column of amounts in several units.
	mixed     *field
	sample    *sample
	notes     []string
	separator separator

	columns columns
}

func designCube(s *sample, times []timing, separator separator) (*cube, error) {
	c := &cube{sample: s, separator: separator, columns: columns{"time": true, "tenant": true, "events": true}, metrics: []metric{{name: "events", kind: "count"}}}
	for _, f := range s.fields {
		switch at := slices.IndexFunc(times, func(t timing) bool { return t.reads(f) }); {
		case at > 0:
			c.leaveOut(f, "it also holds times; --time-field chooses it")
		case at < 0:
			c.add(f)
		}
	}
	// A metric on such a column costs the other metrics its bad rows. That is worth it only if there is no other number.
	hasNumber := slices.ContainsFunc(c.metrics, func(m metric) bool { return m.kind == "sum" })
	if c.mixed != nil && !hasNumber {
		return nil, fmt.Errorf("%q cannot be a metric: %s", c.mixed.path, c.mixed.mixedUnits())
	}
	for _, f := range c.flawed {
		flaw := fmt.Sprintf("it is mostly numbers, but line %d has %.40q", f.firstTextLine, f.firstText)
		if other := c.otherSeparator(f); other != "" {
			flaw = fmt.Sprintf("it has numbers with another decimal separator than the stream, such as %q", other)
		}
		if hasNumber {
			c.leaveOut(f, flaw+", which a metric would reject")
			continue
		}
		c.addNumber(f)
		c.notes = append(c.notes, fmt.Sprintf("%q makes some events rejects: %s", f.path, flaw))
	}
	return c, nil
}

func (c *cube) leaveOut(f *field, why string) {
	c.notes = append(c.notes, fmt.Sprintf("%q is left out: %s", f.path, why))
}

func (f *field) identifies() bool {
	return endsWith(f.path, idWords...) || endsWith(f.path, personWords...) && !slices.Contains(wordsOf(f.path), "per")
}

func (f *field) isQuantity() bool {
	isLabel := endsWith(f.path, labelWords...) || slices.Contains([]string{"day", "dayofmonth", "dayofweek", "minute"}, plainName(f.path))
	return f.numbers+f.typed > 0 && !f.identifies() && f.padded == 0 && (f.fractions > 0 || !isLabel)
}

func (f *field) isMostlyQuantity() bool {
	numbers := f.numbers + f.typed
	return f.isQuantity() && (numbers+f.absences == f.present || 2*numbers > f.present)
}

// otherSeparator returns a number of a field, if any, that the stream's decimal separator cannot read.
func (c *cube) otherSeparator(f *field) string {
	return map[string]string{",": f.point.example, ".": f.comma.example}[c.separator.mark]
}

func (c *cube) add(f *field) {
	numbers := f.numbers + f.typed
	identifies, quantity := f.identifies(), f.isQuantity()
	switch {
	case f.arrays > 0:
		c.leaveOut(f, "it is an array; input.explode would count each element")
	case f.objects > 0 && f.present > 0:
		c.leaveOut(f, "it is an object in some events and a value in others")
	case f.present == 0: // an object, or always null
	case f.all(timeOfDay.MatchString):
		c.leaveOut(f, "it holds times of day, or durations")
	case quantity && len(f.units) > 1 && 2*numbers > f.present:
		c.mixed = f
		c.leaveOut(f, f.mixedUnits())
	case quantity && numbers+f.absences == f.present && c.otherSeparator(f) == "":
		c.addNumber(f)
	case f.isMostlyQuantity():
		c.flawed = append(c.flawed, f)
	case f.longest > aggregate.MaxValueBytes || f.longest > proseBytes && 2*f.distinct() > f.present && !endsWith(f.path, "url", "path", "page", "title"):
		c.leaveOut(f, "it is free text")
	case identifies && f.unique() && f.present > 1:
		c.leaveOut(f, "no value repeats; if it identifies an event, make it the stream's idField, so that a duplicate counts once")
	case identifies && f.distinct() > fewValues:
		c.addMetric(f, f.path, "distinct", "Count")
	case len(c.dimensions) == maxDimensions:
		c.leaveOut(f, "there are many dimensions already")
	default:
		c.dimensions = append(c.dimensions, dimension{c.columns.name(f.path, ""), f})
	}
}

func (c *cube) addNumber(f *field) {
	path := f.path
	if f.unit != "" {
		path = strings.NewReplacer(".", "_", "-", "_").Replace(c.columns.name(f.path, "Number"))
		for c.sample.byPath[path] != nil {
			path += "_"
		}
		c.derived = append(c.derived, derived{path, c.sample.withoutUnit(f)})
	} else if f.numbers < f.present {
		c.typed = append(c.typed, f.path)
	}
	c.addMetric(f, path, "sum", "")
	c.addMetric(f, path, "avg", "Avg")
}

func (c *cube) addMetric(f *field, path, kind, suffix string) {
	if len(c.metrics) < maxMetrics {
		c.metrics = append(c.metrics, metric{c.columns.name(f.path, suffix), kind, path})
	} else if kind != "avg" {
		c.leaveOut(f, "there are many metrics already")
	}
}

// groupings combines the dimensions that have few values, as far as their slices stay few, and keeps each of the others apart.
func (c *cube) groupings() (all [][]string) {
	slicesSoFar := groupSlices + 1
	for _, d := range slices.SortedStableFunc(slices.Values(c.dimensions), func(a, b dimension) int { return cmp.Compare(a.distinct(), b.distinct()) }) {
		if slicesSoFar *= d.distinct(); slicesSoFar > groupSlices || d.distinct() > fewValues {
			all, slicesSoFar = append(all, nil), d.distinct()
		}
		all[len(all)-1] = append(all[len(all)-1], d.name)
	}
	return all
}
