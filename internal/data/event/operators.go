package event

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/widerow/widerow/internal/data/number"
)

// looseOperators replace CEL's, so that values mean what they look like. The cells of a table are text, many producers quote
// their numbers, and JSON writers drop the point from a whole float.
type looseOperators number.Separator

// mixedArithmetic declares to the type checker what calculate does with an integer and a float, and lets an integer be rounded.
func mixedArithmetic(environment *cel.Env) (_ *cel.Env, err error) {
	var declarations []cel.EnvOption
	for _, name := range []string{"math.round", "math.floor", "math.ceil", "math.trunc"} {
		declarations = append(declarations, cel.Function(name, cel.Overload(name+"_int", []*cel.Type{cel.IntType}, cel.DoubleType,
			cel.UnaryBinding(func(v ref.Val) ref.Val { return v.ConvertToType(types.DoubleType) }))))
	}
	for _, name := range []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide} {
		declarations = append(declarations, cel.Function(name,
			cel.Overload(name+"int_double", []*cel.Type{cel.IntType, cel.DoubleType}, cel.DoubleType),
			cel.Overload(name+"double_int", []*cel.Type{cel.DoubleType, cel.IntType}, cel.DoubleType)))
	}
	for _, declare := range declarations {
		if environment, err = declare(environment); err != nil {
			return nil, err
		}
	}
	return environment, nil
}

func (l looseOperators) decorate(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := i.(interpreter.InterpretableCall)
	if !ok {
		return i, nil
	}
	var operate func(args ...ref.Val) ref.Val
	switch name := call.Function(); {
	case name == operators.Equals || name == operators.NotEquals:
		operate = func(args ...ref.Val) ref.Val {
			equal := l.equal(args[0], args[1])
			if name == operators.NotEquals && !types.IsError(equal) {
				return types.Bool(equal == types.False)
			}
			return equal
		}
	case l != "" && conversions[name] != nil:
		operate = func(args ...ref.Val) ref.Val { return l.convert(args[0], conversions[name]) }
	case name == operators.In:
		operate = func(args ...ref.Val) ref.Val { return l.in(args[0], args[1]) }
	case orders[name] != nil:
		operate = func(args ...ref.Val) ref.Val { return l.compare(args[0], args[1], orders[name]) }
	case call.OverloadID() == overloads.AddString:
		operate = func(args ...ref.Val) ref.Val { return arithmetic[name](asText(args[0]), asText(args[1])) }
	case arithmetic[name] != nil:
		exact := name == operators.Divide && call.OverloadID() != overloads.DivideInt64 && !isConstant(call.Args()[1])
		operate = func(args ...ref.Val) ref.Val { return l.calculate(name, args[0], args[1], exact) }
	default:
		return i, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), operate), nil
}

// coercing has fields read as the numbers or the booleans that CEL's other operators and functions demand. It takes the
// function that each field is given to, by the field's id in the expression.
func (l looseOperators) coercing(takers map[int64]string) interpreter.InterpretableDecoratorV2 {
	return func(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		taker, found := takers[i.ID()]
		if !found {
			return i, nil
		}
		coerce := asBoolean
		if demandsNumbers(taker) {
			coerce = l.asNumber
		}
		return interpreter.NewCall(i.ID(), "coerce", "", []interpreter.InterpretableV2{i}, func(args ...ref.Val) ref.Val { return coerce(args[0]) }), nil
	}
}

func demandsNumbers(function string) bool {
	return function == operators.Negate || strings.HasPrefix(function, "math.")
}

func demandsBooleans(function string) bool {
	return slices.Contains([]string{operators.LogicalNot, operators.LogicalAnd, operators.LogicalOr, operators.Conditional}, function)
}

func isConstant(i interpreter.InterpretableV2) bool {
	if call, isCall := i.(interpreter.InterpretableCall); isCall {
		return !slices.ContainsFunc(call.Args(), func(operand interpreter.InterpretableV2) bool { return !isConstant(operand) })
	}
	_, constant := i.(interpreter.InterpretableConst)
	return constant
}

func isNumber(v ref.Val) bool {
	return v.Type() == types.IntType || v.Type() == types.DoubleType || v.Type() == types.UintType
}

// asNumber reads numeric text, and a placeholder as null. Anything else stays as it is.
func (l looseOperators) asNumber(v ref.Val) ref.Val {
	text, isText := v.(types.String)
	if !isText {
		return v
	}
	switch n, ok := readNumber([]byte(text), number.Separator(l)); {
	case !ok:
		return v
	case n.IsNone():
		return types.NullValue
	default:
		return numberToCEL(n.AppendJSON(nil))
	}
}

var conversions = map[string]ref.Type{overloads.TypeConvertDouble: types.DoubleType, overloads.TypeConvertInt: types.IntType}

func (l looseOperators) convert(v ref.Val, to ref.Type) ref.Val {
	if v = l.asNumber(v); v == types.NullValue {
		return v
	}
	return v.ConvertToType(to)
}

// asAmount is asNumber that also reads text such as $5, if that has only one reading.
func (l looseOperators) asAmount(v ref.Val) ref.Val {
	v = l.asNumber(v)
	if text, isText := v.(types.String); isText {
		if n, err := number.Separator(l).Read([]byte(text)); err == nil {
			return numberToCEL(n.AppendJSON(nil))
		}
	}
	return v
}

// isAmount says whether a value is text that a field of type number could hold.
func isAmount(v ref.Val) bool {
	text, isText := v.(types.String)
	_, err := number.Separator("").Read([]byte(text))
	return isText && !errors.Is(err, number.ErrNotNumber)
}

// isPlaceholder leaves out empty text, which joins to the same as it would add.
func isPlaceholder(v ref.Val) bool {
	text, _ := v.(types.String)
	return text != "" && number.IsPlaceholder([]byte(text))
}

func asText(v ref.Val) ref.Val {
	if isNumber(v) {
		return v.ConvertToType(types.StringType)
	}
	return v
}

// asBoolean reads text such as "TRUE", and the numbers 0 and 1. Anything else stays as it is.
func asBoolean(v ref.Val) ref.Val {
	if text, ok := v.ConvertToType(types.StringType).(types.String); ok {
		if truth, ok := readBoolean([]byte(text)); ok {
			return types.Bool(truth)
		}
	}
	return v
}

// equal never takes two texts for numbers, so "007" is not "7".
func (l looseOperators) equal(left, right ref.Val) ref.Val {
	switch {
	case left.Type() == right.Type() || left == types.NullValue || right == types.NullValue:
	case left.Type() == types.BoolType || right.Type() == types.BoolType:
		left, right = asBoolean(left), asBoolean(right)
	case isNumber(left) || isNumber(right):
		left, right = l.asAmount(left), l.asAmount(right)
		if isAmount(left) || isAmount(right) {
			return notPlain(left, right)
		}
	}
	return types.Equal(left, right)
}

func notPlain(left, right ref.Val) ref.Val {
	return types.NewErr("`%v` and `%v` are not both plain numbers; set the stream's decimalSeparator", left, right)
}

func (l looseOperators) in(v, among ref.Val) ref.Val {
	list, isList := among.(traits.Lister)
	if !isList {
		return operator(traits.Container.Contains)(among, v)
	}
	for i := list.Iterator(); i.HasNext() == types.True; {
		if equal := l.equal(v, i.Next()); equal != types.False {
			return equal
		}
	}
	return types.False
}

var orders = map[string]func(sign types.Int) bool{
	operators.Less:          func(sign types.Int) bool { return sign < 0 },
	operators.LessEquals:    func(sign types.Int) bool { return sign <= 0 },
	operators.Greater:       func(sign types.Int) bool { return sign > 0 },
	operators.GreaterEquals: func(sign types.Int) bool { return sign >= 0 },
}

// compare orders two texts as numbers if both are, so "10" is above "9".
func (l looseOperators) compare(left, right ref.Val, holds func(types.Int) bool) ref.Val {
	switch a, b := l.asNumber(left), l.asNumber(right); {
	case isNumber(a) && isNumber(b):
		left, right = a, b
	case isNumber(a) && b == types.NullValue, isNumber(b) && a == types.NullValue:
		return types.NullValue
	case isAmount(left) && isAmount(right):
		return notPlain(left, right)
	}
	result := operator(traits.Comparer.Compare)(left, right)
	if sign, ok := result.(types.Int); ok {
		return types.Bool(holds(sign))
	}
	return result
}

var arithmetic = map[string]func(left, right ref.Val) ref.Val{
	operators.Add:      operator(traits.Adder.Add),
	operators.Subtract: operator(traits.Subtractor.Subtract),
	operators.Multiply: operator(traits.Multiplier.Multiply),
	operators.Divide:   operator(traits.Divider.Divide),
	operators.Modulo:   operator(traits.Modder.Modulo),
}

func operator[Trait any](method func(Trait, ref.Val) ref.Val) func(left, right ref.Val) ref.Val {
	return func(left, right ref.Val) ref.Val {
		if receiver, ok := left.(Trait); ok {
			return method(receiver, right)
		}
		return types.NoSuchOverloadErr()
	}
}

// calculate is for operands that the expression does not show to be text. With keepRemainder it divides integers as floats.
func (l looseOperators) calculate(name string, left, right ref.Val, keepRemainder bool) ref.Val {
	leftText, rightText := left.Type() == types.StringType, right.Type() == types.StringType
	if name == operators.Add && leftText && rightText {
		if isAmount(left) && isPlaceholder(right) || isPlaceholder(left) && isAmount(right) {
			return types.NullValue
		}
		if isAmount(left) && isAmount(right) {
			return types.NewErr("%q + %q could add or join; write double(a) + b to add, or string(a) + b to join", left, right)
		}
		return arithmetic[name](left, right)
	}
	if left, right = l.asNumber(left), l.asNumber(right); left == types.NullValue || right == types.NullValue {
		return types.NullValue
	}
	if name == operators.Divide && (keepRemainder || leftText || rightText) && isNumber(left) {
		left = left.ConvertToType(types.DoubleType)
	}
	if !isNumber(left) || !isNumber(right) || left.Type() != types.DoubleType && right.Type() != types.DoubleType {
		return arithmetic[name](left, right)
	}
	a, b := left.ConvertToType(types.DoubleType).(types.Double), right.ConvertToType(types.DoubleType).(types.Double)
	if result, exact := calculateDecimal(name, float64(a), float64(b)); exact {
		return types.Double(result)
	}
	return arithmetic[name](a, b)
}

// Below maxDigits, doubles hold whole numbers exactly.
const maxDigits, maxScale = 1e15, 1e9

// decimal finds the whole number, and the least power of ten, of which f is the nearest double to the quotient.
func decimal(f float64) (digits, scale float64, found bool) {
	for scale = 1; scale <= maxScale; scale *= 10 {
		if digits = math.Round(f * scale); digits/scale == f {
			return digits, scale, math.Abs(digits) < maxDigits
		}
	}
	return 0, 0, false
}

// calculateDecimal works on the digits that people wrote, and rounds once, so 4.35 * 100 is 435.
func calculateDecimal(name string, left, right float64) (result float64, exact bool) {
	a, aScale, aFound := decimal(left)
	b, bScale, bFound := decimal(right)
	if !aFound || !bFound {
		return 0, false
	}
	if name == operators.Multiply {
		return a * b / (aScale * bScale), math.Abs(a*b) < maxDigits
	}
	scale := max(aScale, bScale)
	a, b = a*(scale/aScale), b*(scale/bScale)
	exact = max(math.Abs(a), math.Abs(b)) < maxDigits
	switch name {
	case operators.Add:
		return (a + b) / scale, exact
	case operators.Subtract:
		return (a - b) / scale, exact
	}
	return a / b, exact && name == operators.Divide
}
