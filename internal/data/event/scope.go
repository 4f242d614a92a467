package event

import (
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/number"
)

// inSeconds ends the name under which a duration is a number.
const inSeconds = "Seconds"

// Scope is what an expression can read: JSON objects, by the rules for events, and durations.
// Declare every expression before the first NewBindings; from then on it is safe for concurrent use.
type Scope struct {
	// usage completes "must be CEL over".
	usage     string
	names     []string
	schemas   []*Schema
	durations []string
}

// NewScope names one or more objects, and durations. A duration "age" is also the number "ageSeconds".
// Usage tells people what there is.
func NewScope(usage string, objects, durations []string) *Scope {
	s := &Scope{usage: usage, names: objects, durations: durations}
	for range objects {
		s.schemas = append(s.schemas, &Schema{root: &node{}, spans: 1})
	}
	return s
}

// Filter is as for a Schema.
func (s *Scope) Filter(text v1alpha1.Expression, path *field.Path) (*Source, error) {
	return s.compile(text, path, "true or false", cel.BoolType)
}

// Number compiles an expression for Bindings.Number, which also reads a number from text.
func (s *Scope) Number(text v1alpha1.Expression, path *field.Path) (*Source, error) {
	return s.compile(text, path, "a number", cel.IntType, cel.UintType, cel.DoubleType, cel.StringType)
}

// Fields returns the paths that the expressions so far read in one of the objects.
func (s *Scope) Fields(object int) []string { return s.schemas[object].Fields() }

// declare adds to fields the objects themselves, and returns the declarations of all that is in scope.
func (s *Scope) declare(fields map[string]variable) (declarations []cel.EnvOption) {
	for i, name := range s.names {
		root := s.schemas[i].root
		fields[name] = variable{i, &Source{flat: root, nested: root}}
		declarations = append(declarations, cel.Variable(name, cel.DynType))
	}
	for _, name := range s.durations {
		// Like a field, the number is dynamic so that it mixes with integers.
		declarations = append(declarations, cel.Variable(name, cel.DurationType), cel.Variable(name+inSeconds, cel.DynType))
	}
	return declarations
}

// Bindings give values to what is in a scope, and evaluate its expressions. They are not safe for concurrent use.
type Bindings struct {
	scope     *Scope
	objects   []*Event
	durations []time.Duration
}

// NewBindings returns bindings in which every field is null.
func (s *Scope) NewBindings() *Bindings {
	b := &Bindings{scope: s, durations: make([]time.Duration, len(s.durations))}
	for _, schema := range s.schemas {
		b.objects = append(b.objects, &schema.NewDecoder().event)
	}
	b.objects[0].activation.bindings = b
	return b
}

// SetObject binds an object, by its place in the scope, to JSON that must stay as it is while it is bound.
func (b *Bindings) SetObject(object int, raw []byte) error {
	e := b.objects[object]
	e.Raw, e.scratch = raw, e.scratch[:0]
	return e.scan()
}

// SetDuration binds a duration, by its place in the scope.
func (b *Bindings) SetDuration(duration int, length time.Duration) { b.durations[duration] = length }

// Holds is as for an Event.
func (b *Bindings) Holds(filter *Source) (bool, error) { return b.evaluator().Holds(filter) }

// Number is as for an Event.
func (b *Bindings) Number(expression *Source) (number.Number, error) {
	return b.evaluator().Number(expression)
}

// evaluator frees what the last evaluation unescaped.
func (b *Bindings) evaluator() *Event {
	for _, e := range b.objects {
		e.scratch = e.scratch[:0]
	}
	return b.objects[0]
}

func (b *Bindings) duration(name string) (ref.Val, bool) {
	if b == nil {
		return nil, false
	}
	name, seconds := strings.CutSuffix(name, inSeconds)
	switch at := slices.Index(b.scope.durations, name); {
	case at < 0:
		return nil, false
	case seconds:
		return types.Double(b.durations[at].Seconds()), true
	default:
		return types.Duration{Duration: b.durations[at]}, true
	}
}
