package event

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/literal"
	"github.com/widerow/widerow/internal/data/number"
)

// A typed or a derived field is added to a copy of the event as its last member, which wins over any other of that name.
// So all that reads events reads these too, and the topic keeps what was sent.

// addedField is such a member, and the source of its value.
type addedField struct {
	name   string
	node   *node
	source *Source
}

type typedField struct {
	addedField
	holds v1alpha1.CellType
}

func (s *Schema) declareAdded(spec v1alpha1.EventStreamSpec) error {
	s.separator = number.Separator(spec.DecimalSeparator)
	for _, typed := range spec.FieldTypes {
		source := s.Field(typed.Name)
		s.typed = append(s.typed, typedField{addedField{source.name, source.flat, source}, typed.Type})
	}
	// JSON text is opened before the fields inside it are read.
	slices.SortFunc(s.typed, func(a, b typedField) int { return strings.Compare(a.name, b.name) })
	typed := len(s.fields)
	for i, derived := range spec.Derive {
		path := field.NewPath("spec", "derive").Index(i)
		source, err := s.Expression(derived.Expression, path.Child("expression"))
		if err != nil {
			return err
		}
		if source == nil {
			return field.Required(path.Child("expression"), "")
		}
		source.derives = derived.Name
		isAbout := func(name string) bool { return strings.HasPrefix(name+".", derived.Name+".") }
		if slices.ContainsFunc(s.fields[:typed], isAbout) && !slices.ContainsFunc(s.fields[typed:], isAbout) {
			return field.Invalid(path.Child("name"), derived.Name, "is in fieldTypes, which is for fields as they are sent; "+
				"remove it there, and convert in the expression, as with double() or parseJSON()")
		}
		s.derived = append(s.derived, addedField{derived.Name, s.descend([]string{derived.Name}), source})
	}
	return nil
}

// reach returns the sources from which some others are computed, those included, in the order in which they are first read.
func reach(sources ...*Source) (reached []*Source) {
	var visit func(*Source)
	visit = func(source *Source) {
		if source == nil || slices.Contains(reached, source) {
			return
		}
		reached = append(reached, source)
		for _, input := range source.inputs {
			visit(input)
		}
	}
	for _, source := range sources {
		visit(source)
	}
	return reached
}

// Derivation completes the stored meaning of sources with the derived fields that they read. It is empty if they read none.
func Derivation(sources ...*Source) string {
	var definitions []string
	for _, source := range reach(sources...) {
		if source.derives != "" {
			definitions = append(definitions, fmt.Sprintf(", with %s derived as `%s`", source.derives, Canonical(v1alpha1.Expression(source.name))))
		}
	}
	slices.Sort(definitions)
	return strings.Join(definitions, "")
}

// DerivationOf is Derivation for a field and an expression, either of which may be empty, over a stream's events.
func DerivationOf(spec v1alpha1.EventStreamSpec, name v1alpha1.FieldPath, expression v1alpha1.Expression) string {
	if len(spec.Derive) == 0 {
		return ""
	}
	s := &Schema{root: &node{}, spans: 1}
	_ = s.declareAdded(spec) // NewInputSchema reports mistakes
	source, _ := s.Expression(expression, nil)
	return Derivation(s.Field(name), source)
}

// SentFields returns the fields that a stream itself reads from events as they are sent.
func SentFields(spec v1alpha1.EventStreamSpec) []string {
	s := &Schema{root: &node{}, spans: 1}
	_ = s.declareAdded(spec) // NewSchema reports a mistake
	for _, path := range []v1alpha1.FieldPath{spec.TimeField, spec.TenantField, spec.KeyField, spec.IDField} {
		s.Field(path)
	}
	return s.Fields()
}

// extend goes on after a field fails, so that the reject has its tenant also where that is derived.
func (e *Event) extend() (failure error) {
	for _, typed := range e.schema.typed {
		value, err := e.convert(typed)
		if failure = cmp.Or(failure, err); value == nil {
			continue
		}
		if err := e.add(typed.addedField, value); err != nil {
			return err
		}
	}
	for _, derived := range e.schema.derived {
		value, err := e.derive(derived.source)
		failure = cmp.Or(failure, err)
		if value == nil {
			value = []byte("null")
		}
		if err := e.add(derived, value); err != nil {
			return err
		}
	}
	return failure
}

// derive keeps a float from becoming an integer for the expressions that read it.
func (e *Event) derive(source *Source) ([]byte, error) {
	result, err := e.run(source)
	if err != nil {
		return nil, err
	}
	value, err := toJSON(result, source)
	if err == nil && result.Type() == types.DoubleType {
		value = literal.KeepPoint(value, 0)
	}
	return value, err
}

// convert returns what a typed field's text stands for, or nil if there is nothing to convert.
func (e *Event) convert(typed typedField) ([]byte, error) {
	v := e.field(typed.source)
	if v.kind != kindText && (v.kind != kindNumber || typed.holds != v1alpha1.CellBoolean) {
		return nil, nil
	}
	value, err := AppendTyped(nil, v.bytes, typed.holds, e.schema.separator)
	if err != nil && typed.holds == v1alpha1.CellJSON && len(v.bytes) > 0 && !strings.ContainsRune("{[", rune(v.bytes[0])) {
		return nil, nil // text is a JSON value already
	} else if err != nil {
		return nil, Reject("%q is %s, which %v", typed.source, excerpt(v.bytes), err)
	}
	e.spans[e.locate(typed.source).span] = span{} // so that a null hides it
	return value, nil
}

// convertElement converts the typed fields inside an exploded element. Their values follow the event's end.
func (e *Event) convertElement() error {
	for _, typed := range e.schema.typed {
		if !strings.HasPrefix(typed.name, e.schema.explode.name+".") {
			continue
		}
		value, err := e.convert(typed)
		if value != nil {
			err = e.put(typed.name, typed.source.nested, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Event) add(added addedField, value []byte) error {
	e.copyRaw()
	root := &e.spans[0]
	isEmpty := skipSpace(e.raw, int(root.start)+1) == int(root.end)-1
	if e.raw = e.raw[:root.end-1]; !isEmpty {
		e.raw = append(e.raw, ',')
	}
	e.raw = append(AppendQuoted(e.raw, added.name), ':')
	if err := e.put(added.name, added.node, value); err != nil {
		return err
	}
	e.raw = append(e.raw, '}')
	e.extended, root.end = e.raw, uint32(len(e.raw))
	return nil
}

// put appends a value, and scans it as that of a node.
func (e *Event) put(name string, at *node, value []byte) error {
	e.copyRaw()
	if len(e.raw)+len(value) >= MaxBytes {
		return Reject("with %q the event has more than %d bytes, which is the limit; derive less of it, or send less", name, MaxBytes)
	}
	start := len(e.raw)
	e.raw = append(e.raw, value...)
	e.forget(at)
	if e.value(start, at, 1) == failed {
		return Reject("%q is not valid UTF-8, or is nested more than %d levels deep; correct it, or flatten it", name, maxDepth)
	}
	return nil
}

func (e *Event) copyRaw() {
	if !e.isExtended {
		e.extended = append(e.extended[:0], e.raw...)
		e.raw, e.isExtended = e.extended, true
	}
}
