package syntax

import (
	"slices"
	"strings"
)

// Class is an expression's, such as "FUNCTION", and empty for any other node.
func (n *Node) Class() string { return n.Text("class") }

// Type says more of an expression, and tells queries, tables and modifiers apart.
func (n *Node) Type() string { return n.Text("type") }

// Alias is in lower case.
func (n *Node) Alias() string { return Fold(n.Text("alias")) }

// Path is the name of a table, a function or a type, after those of its schema and catalog, in lower case.
func (n *Node) Path() []string { return n.Names("qualified_name", "path") }

// IsQuery says whether the node is a SELECT, or several that are combined.
func (n *Node) IsQuery() bool { return strings.HasSuffix(n.Type(), "_NODE") }

// Function returns the name of the function or the operator that the node calls, in lower case. It is empty for a window.
func (n *Node) Function() string {
	if n.Class() != "FUNCTION" {
		return ""
	}
	return Fold(n.Text("function_name"))
}

// Arguments are those of a function or a window.
func (n *Node) Arguments() (arguments []*Node) {
	for _, argument := range n.List("arguments") {
		arguments = append(arguments, argument.Get("expression"))
	}
	return arguments
}

// keywords look like columns to the parser.
var keywords = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}

// Column returns the parts of the name that a column's reference has, in lower case.
func (n *Node) Column() []string {
	if names := n.Names("column_names"); n.Class() == "COLUMN_REF" && (len(names) != 1 || !slices.Contains(keywords, names[0])) {
		return names
	}
	return nil
}

// IsPlainStar says whether the node is a star that leaves out and changes nothing.
func (n *Node) IsPlainStar() bool {
	return n.Class() == "STAR" && !slices.ContainsFunc(n.names, func(name string) bool {
		return !slices.Contains([]string{"class", "type", "relation_name"}, name) && !strings.HasPrefix(name, "query_location")
	})
}

// CastTo returns the name of the type that the node casts to, in lower case.
func (n *Node) CastTo() string {
	if n.Class() != "CAST" {
		return ""
	}
	return Fold(n.Text("type_expr", "type_name"))
}

// Literal returns a constant's text, if it is of one of some kinds, such as "STRING" or "INTEGER".
func (n *Node) Literal(kinds ...string) (string, bool) {
	return n.Text("literal", "text"), n.Class() == "CONSTANT" && slices.Contains(kinds, n.Text("literal", "kind"))
}

// StringLiteral returns a constant's text, whether or not it is cast to text.
func (n *Node) StringLiteral() (string, bool) {
	if to := n.CastTo(); to == "text" || to == "varchar" {
		n = n.Get("child")
	}
	return n.Literal("STRING")
}

// NumberLiteral returns a constant's text, whether or not it is cast to a type that holds whole numbers.
func (n *Node) NumberLiteral() (string, bool) {
	if slices.Contains([]string{"smallint", "integer", "bigint"}, n.CastTo()) {
		return n.Get("child").Literal("INTEGER")
	}
	return n.Literal("INTEGER", "NUMERIC")
}

// Modifier returns a query's modifier of a type, such as "LIMIT_MODIFIER".
func (n *Node) Modifier(kind string) *Node {
	for _, modifier := range n.List("modifiers") {
		if modifier.Type() == kind {
			return modifier
		}
	}
	return nil
}

// Conjuncts returns the conditions that are joined by AND.
func (n *Node) Conjuncts() (conjuncts []*Node) {
	if n == nil {
		return nil
	}
	if n.Type() != "CONJUNCTION_AND" {
		return []*Node{n}
	}
	for _, child := range n.List("children") {
		conjuncts = append(conjuncts, child.Conjuncts()...)
	}
	return conjuncts
}

// Comparison says that an expression stands to another as an operator says: "<", "<=", "=", "<>", ">=" or ">".
type Comparison struct {
	Left     *Node
	Operator string
	Right    *Node
}

var operators = map[string][2]string{
	"COMPARE_LESSTHAN": {"<", ">"}, "COMPARE_LESSTHANOREQUALTO": {"<=", ">="}, "COMPARE_EQUAL": {"=", "="},
	"COMPARE_NOTEQUAL": {"<>", "<>"}, "COMPARE_GREATERTHANOREQUALTO": {">=", "<="}, "COMPARE_GREATERTHAN": {">", "<"},
}

// Comparisons returns those that the node amounts to, with the expression for which left holds on their left. It returns none for any other node.
func (n *Node) Comparisons(left func(*Node) bool) []Comparison {
	if input := n.Get("input"); n.Type() == "COMPARE_BETWEEN" && left(input) {
		return []Comparison{{input, ">=", n.Get("lower")}, {input, "<=", n.Get("upper")}}
	}
	operator, known := operators[n.Type()]
	switch a, b := n.Get("left"), n.Get("right"); {
	case !known || n.Class() != "COMPARISON":
	case left(a):
		return []Comparison{{a, operator[0], b}}
	case left(b):
		return []Comparison{{b, operator[1], a}}
	}
	return nil
}
