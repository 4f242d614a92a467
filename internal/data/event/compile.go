package event

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/number"
)

// maxCost bounds one evaluation of an expression that loops. CEL counts about one for each operation.
const maxCost = 100_000

// program is a compiled expression. Each path that it reads, such as event.ad.id, is declared to CEL as
// a variable of that name, so the scanner finds it and no map of the event is built.
type program struct {
	fields map[string]variable
	// takers are the functions that demand a number or a boolean of a field, by the field's id.
	takers map[int64]string
	fast   cel.Program
	// traced records the value of each part, to tell what caused an error.
	traced cel.Program
	tree   *ast.AST
}

// variable is a field of one of a scope's objects.
type variable struct {
	object int
	source *Source
}

var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	// A missing field is null, so to have a field is for it not to be null.
	has := cel.GlobalMacro(operators.Has, 1, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return f.NewCall(operators.NotEquals, args[0], f.NewLiteral(types.NullValue)), nil
	})
	return cel.NewEnv(cel.Macros(has), cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(), ext.Math(), cel.OptionalTypes(), ext.Regex(), cel.Lib(functions{}), mixedArithmetic)
})

// Filter declares an expression that is true or false, and is at path in a spec. An empty one gives nil.
// A mistake is a *field.Error.
func (s *Schema) Filter(text v1alpha1.Expression, path *field.Path) (*Source, error) {
	return s.scope().Filter(text, path)
}

// Expression is like Filter, for an expression that gives a value.
func (s *Schema) Expression(text v1alpha1.Expression, path *field.Path) (*Source, error) {
	return s.scope().compile(text, path, "anything")
}

func (s *Schema) scope() *Scope {
	return &Scope{usage: "`event`, such as event.type == \"view\"", names: []string{"event"}, schemas: []*Schema{s}}
}

// compile refuses an expression whose type is known, and is not among those allowed, if any are named.
func (s *Scope) compile(text v1alpha1.Expression, path *field.Path, wanted string, allowed ...*cel.Type) (*Source, error) {
	if text == "" {
		return nil, nil
	}
	invalid := func(err error) error {
		return field.Invalid(path, text, "must be CEL over "+s.usage+": "+err.Error())
	}
	environment, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	parsed, issues := environment.Parse(string(text))
	if issues.Err() != nil {
		return nil, invalid(issues.Err())
	}
	p := &program{fields: map[string]variable{}, takers: map[int64]string{}}
	source := &Source{name: string(text), program: p}
	if environment, err = environment.Extend(slices.Concat(s.declare(p.fields), s.declarePaths(parsed.NativeRep(), source))...); err != nil {
		return nil, invalid(err)
	}
	checked, issues := environment.Check(parsed)
	if err := issues.Err(); err != nil {
		if strings.Contains(err.Error(), "invalid duration") {
			err = fmt.Errorf("%w\nCEL's largest unit is the hour, so a week is duration(\"168h\")", err)
		}
		return nil, invalid(err)
	}
	if output := checked.OutputType(); len(allowed) > 0 && output != cel.DynType && !slices.Contains(allowed, output) {
		return nil, field.Invalid(path, text, "must be "+wanted+", but is of type "+output.String())
	}
	if err := p.plan(environment, checked, s.schemas[0].separator); err != nil {
		return nil, invalid(err)
	}
	return source, nil
}

// declarePaths adds to an expression the longest chains of selections on an object, and returns their declarations.
// A constant index of an object, as in event["user-agent"], is noted as a field that is read, and needs none.
func (s *Scope) declarePaths(tree *ast.AST, expression *Source) (declarations []cel.EnvOption) {
	for _, part := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		if parent, found := part.Parent(); found && parent.Kind() == ast.SelectKind && (part.Kind() == ast.SelectKind || part.Kind() == ast.IdentKind) {
			continue
		}
		root, path := pathOf(part)
		object := slices.Index(s.names, root)
		if object < 0 {
			continue
		}
		if path == "" {
			s.schemas[object].ReadWhole()
			continue
		}
		source := s.schemas[object].Field(v1alpha1.FieldPath(path))
		if name := root + "." + path; part.Kind() == ast.SelectKind && expression.program.fields[name].source == nil {
			expression.program.fields[name] = variable{object, source}
			declarations = append(declarations, cel.Variable(name, cel.DynType))
		}
		expression.inputs = append(expression.inputs, source)
		user := userOf(part)
		if user == nil {
			expression.origins = append(expression.origins, source)
			continue
		}
		taker := functionOf(user.AsCall())
		if demandsNumbers(taker) || takesNumbers(user.AsCall()) {
			s.schemas[object].ReadAsNumber(source)
		}
		if demandsNumbers(taker) || demandsBooleans(taker) {
			expression.program.takers[part.ID()] = taker
		}
	}
	return declarations
}

// pathOf takes apart a chain of selections, or a constant index.
func pathOf(part ast.Expr) (root, path string) {
	if call := part.AsCall(); call.FunctionName() == operators.Index {
		key, _ := call.Args()[1].AsLiteral().(types.String)
		return call.Args()[0].AsIdent(), string(key)
	}
	for ; part.Kind() == ast.SelectKind; part = part.AsSelect().Operand() {
		path = "." + part.AsSelect().FieldName() + path
	}
	return part.AsIdent(), strings.TrimPrefix(path, ".")
}

// userOf returns the part of an expression that takes a value, or nil if the value is the result.
func userOf(value ast.NavigableExpr) ast.NavigableExpr {
	parent, found := value.Parent()
	if !found {
		return nil
	}
	if call := parent.AsCall(); call.FunctionName() == operators.Conditional && call.Args()[0].ID() != value.ID() || parent.Kind() == ast.ListKind {
		return userOf(parent)
	}
	return parent
}

// functionOf includes the namespace, which the parser takes for a receiver.
func functionOf(call ast.CallExpr) string {
	if call.IsMemberFunction() && call.Target().AsIdent() == "math" {
		return "math." + call.FunctionName()
	}
	return call.FunctionName()
}

// takesNumbers says whether a call reads numeric text as numbers.
func takesNumbers(call ast.CallExpr) bool {
	name := call.FunctionName()
	if name == operators.Add || name == operators.Equals || name == operators.NotEquals {
		return slices.ContainsFunc(call.Args(), func(operand ast.Expr) bool {
			if operand.Kind() == ast.LiteralKind {
				return isNumber(operand.AsLiteral())
			}
			return operand.Kind() == ast.CallKind && takesNumbers(operand.AsCall())
		})
	}
	return arithmetic[name] != nil || orders[name] != nil || conversions[name] != nil
}

func (p *program) plan(environment *cel.Env, checked *cel.Ast, separator number.Separator) (err error) {
	p.tree = checked.NativeRep()
	loose := looseOperators(separator)
	options := []cel.ProgramOption{
		cel.CustomDecoratorV2(loose.decorate), cel.CustomDecoratorV2(loose.coercing(p.takers)), cel.OptimizeRegex(interpreter.MatchesRegexOptimization),
	}
	// Counting the cost is slow, so it is left out where no part can run more than once or multiply its input.
	if len(ast.MatchDescendants(ast.NavigateAST(p.tree), canGrow)) > 0 {
		options = append(options, cel.CostLimit(maxCost))
	}
	if p.fast, err = environment.Program(checked, options...); err != nil {
		return err
	}
	p.traced, err = environment.Program(checked, append(options, cel.EvalOptions(cel.OptTrackState))...)
	return err
}

func canGrow(e ast.NavigableExpr) bool {
	name := e.AsCall().FunctionName()
	return e.Kind() == ast.ComprehensionKind || strings.HasSuffix(name, "replace") || name == "join"
}
