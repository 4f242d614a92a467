package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/number"
	"github.com/widerow/widerow/internal/problem"
)

// scalar is a JSON value as a dimension would hold it: text, or null.
type scalar struct {
	text    string
	present bool
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	*s = scalar{text: string(data), present: true}
	switch data[0] {
	case '"':
		return json.Unmarshal(data, &s.text)
	case 'n':
		*s = scalar{}
	case '[', '{':
		return errors.New("an array or an object stands where one value is needed")
	}
	if n, ok := number.Parse(data); ok && bytes.ContainsAny(data, ".eE") {
		s.text = string(n.AppendJSON(nil))
	}
	return nil
}

// scalars is a list of values, or one alone. It is nil only where it was left out.
type scalars []scalar

func (s *scalars) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]scalar)(s))
}

// test holds if all that it sets does.
type test struct {
	In     scalars `json:"in"`
	Prefix scalar  `json:"prefix"`
	GT     scalar  `json:"gt"`
	GTE    scalar  `json:"gte"`
	LT     scalar  `json:"lt"`
	LTE    scalar  `json:"lte"`
}

// negation is a test that must fail. Like a condition, it is an object, or else the values of In.
type negation struct {
	test
	set bool
}

func (n *negation) UnmarshalJSON(data []byte) error {
	if n.set = true; data[0] == '{' {
		return decodeStrictly(data, &n.test)
	}
	return n.In.UnmarshalJSON(data)
}

// condition is what `where` says of one dimension or metric.
type condition struct {
	test
	Not negation `json:"not"`
}

func (c *condition) UnmarshalJSON(data []byte) error {
	type plain condition
	if data[0] == '{' {
		return decodeStrictly(data, (*plain)(c))
	}
	return c.In.UnmarshalJSON(data)
}

// compile joins the two tests of a condition.
func compile[T any](name string, c condition, each func(string, test) (func(T) bool, error)) (func(T) bool, error) {
	wanted, err := each(name, c.test)
	if err != nil || !c.Not.set {
		return wanted, err
	}
	unwanted, err := each(name, c.Not.test)
	return func(value T) bool { return wanted(value) && !unwanted(value) }, err
}

// encodedValues returns the values of In as they stand in keys, in order and once each.
func (t test) encodedValues() []string {
	encoded := make([]string, len(t.In))
	for i, value := range t.In {
		if encoded[i] = aggregate.Null; value.present {
			encoded[i] = string(aggregate.AppendValue(nil, []byte(value.text)))
		}
	}
	slices.Sort(encoded)
	return slices.Compact(encoded)
}

func (t test) encodedPrefix() []byte {
	if !t.Prefix.present {
		return nil
	}
	return aggregate.AppendPrefix(nil, []byte(t.Prefix.text))
}

func dimensionTest(name string, t test) (func(encoded []byte) bool, error) {
	if t.GT.present || t.GTE.present || t.LT.present || t.LTE.present {
		return nil, problem.BadRequest("%s is a dimension, whose values are text; filter it with in, prefix or not", name)
	}
	prefix, among := t.encodedPrefix(), map[string]bool{}
	for _, value := range t.encodedValues() {
		among[value] = true
	}
	return func(encoded []byte) bool {
		return bytes.HasPrefix(encoded, prefix) && (t.In == nil || among[string(encoded)])
	}, nil
}

func metricTest(name string, t test) (func(number.Number) bool, error) {
	if t.Prefix.present {
		return nil, problem.BadRequest("%s is a metric, which has no prefix; filter it with gt, gte, lt, lte, in or not", name)
	}
	numbers := make([]number.Number, 0, 4+len(t.In))
	for _, value := range append(scalars{t.GT, t.GTE, t.LT, t.LTE}, t.In...) {
		n, ok := number.Parse([]byte(value.text))
		if !value.present {
			n = number.None()
		} else if !ok {
			return nil, problem.BadRequest("%s is a metric, and %q is not a number; compare it with a number", name, value.text)
		}
		numbers = append(numbers, n)
	}
	among := numbers[4:]
	slices.SortFunc(among, number.Number.Compare)
	return func(n number.Number) bool {
		within := func(bound number.Number, least, most int) bool {
			return bound.IsNone() || !n.IsNone() && n.Compare(bound) >= least && n.Compare(bound) <= most
		}
		_, listed := slices.BinarySearchFunc(among, n, number.Number.Compare)
		return within(numbers[0], 1, 1) && within(numbers[1], 0, 1) && within(numbers[2], -1, -1) && within(numbers[3], -1, 0) &&
			(t.In == nil || listed)
	}, nil
}
