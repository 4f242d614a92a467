package sql

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// countParameters returns the highest number among a tree's.
func countParameters(tree *syntax.Node) (count int, _ error) {
	for n := range tree.All() {
		if n.Class() != "PARAMETER" {
			continue
		}
		number, err := strconv.Atoi(n.Text("identifier"))
		if err != nil || number < 1 || number > math.MaxUint16 {
			return 0, failure(undefinedArgument, "there is no parameter $%.40s; write $1, $2 and so on", n.Text("identifier"))
		}
		count = max(count, number)
	}
	return count, nil
}

const maxBoundBytes = 8 * MaxStatementBytes

// boundBytes is what bind adds to a tree whose parameters have been counted.
func boundBytes(tree *syntax.Node, parameters []Parameter) (bytes int) {
	for n := range tree.All() {
		if number, err := strconv.Atoi(n.Text("identifier")); n.Class() == "PARAMETER" && err == nil {
			bytes += len(parameters[number-1].Value)
		}
	}
	return bytes
}

// bind puts constants in the place of some parameters, so that filters can be pushed down with their values.
// It numbers the others without gaps, as DuckDB needs, and returns their indexes.
func bind(tree *syntax.Node, parameters []Parameter, wanted func(Parameter) bool) (left []int) {
	for n := range tree.All() {
		if n.Class() != "PARAMETER" {
			continue
		}
		number, _ := strconv.Atoi(n.Text("identifier")) // countParameters has checked it
		if p := parameters[number-1]; wanted(p) {
			n.Replace(p.constant())
			continue
		}
		if !slices.Contains(left, number-1) {
			left = append(left, number-1)
		}
		n.Set("identifier", syntax.String(strconv.Itoa(slices.Index(left, number-1)+1)))
	}
	return left
}

func (p Parameter) constant() *syntax.Node {
	if !p.Array {
		return constantOf(p.Value, p.Type)
	}
	return syntax.Cast(constantOf(p.Value, datatype.Unknown), syntax.Type("list", typeNode(p.Type)))
}

func constantOf(value []byte, t datatype.Type) *syntax.Node {
	constant := syntax.Constant("STRING", string(value))
	switch _, notWhole := strconv.ParseUint(string(value), 10, 63); {
	case value == nil:
		constant = syntax.Null()
	case t.IsNumber() && notWhole == nil:
		constant = syntax.Constant("INTEGER", string(value))
	case t == datatype.Numeric && !datatype.FitsNumeric(value):
		t = datatype.Double
	case t == datatype.Bytes:
		digits, isHex := strings.CutPrefix(string(value), `\x`)
		if !isHex {
			digits = hex.EncodeToString(value)
		}
		constant = syntax.Call("unhex", syntax.Constant("STRING", digits))
	}
	if t == datatype.Unknown {
		return constant
	}
	return syntax.Cast(constant, typeNode(t))
}

func typeNode(t datatype.Type) *syntax.Node {
	if t == datatype.Numeric {
		return syntax.Type("DECIMAL", syntax.Constant("INTEGER", strconv.Itoa(datatype.Precision)), syntax.Constant("INTEGER", strconv.Itoa(datatype.Scale)))
	}
	return syntax.Type(typeName(t))
}

// ParameterOf reads a value of JSON. A string takes its type from where it stands.
func ParameterOf(value jsontext.Value) (p Parameter, err error) {
	switch p.Value = value; value.Kind() {
	case 'n':
		p.Value = nil
	case '"':
		p.Value, err = jsontext.AppendUnquote([]byte{}, value)
	case 't', 'f':
		p.Type = datatype.Boolean
	case '0':
		if p.Type = datatype.KindOf(value).Type(); !p.Type.IsNumber() {
			p.Type = datatype.Double
		}
	default:
		err = failure(invalidValue, "a parameter is an array or an object; give text, a number, a boolean or null")
	}
	return p, err
}
