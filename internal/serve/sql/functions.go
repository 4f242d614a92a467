package sql

import (
	"regexp"
	"strings"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// functionNames has DuckDB's for some of PostgreSQL's.
var functionNames = map[string]string{"json_build_object": "json_object", "json_build_array": "json_array", "json_agg": "json_group_array"}

// adaptCall spells for DuckDB those of PostgreSQL's functions that clients write by themselves.
func adaptCall(n *syntax.Node) error {
	switch name, arguments := strings.Replace(n.Function(), "jsonb_", "json_", 1), n.Arguments(); {
	case functionNames[name] != "":
		n.Rename(functionNames[name])
	case name == "~" && len(arguments) == 2: // from OPERATOR(pg_catalog.~)
		n.Replace(syntax.Call("regexp_matches", arguments...))
	case name == "format" && len(arguments) > 0:
		adaptFormat(n, arguments)
	case (name == "to_timestamp" || name == "to_date" || name == "to_char") && len(arguments) == 2:
		return adaptTimeLayout(n, arguments[0], arguments[1])
	}
	return nil
}

var formatVerb = regexp.MustCompile(`%.`)

func adaptFormat(n *syntax.Node, arguments []*syntax.Node) {
	layout, isLiteral := arguments[0].StringLiteral()
	if !isLiteral || strings.Contains(layout, "{") {
		return
	}
	next := 0
	layout = formatVerb.ReplaceAllStringFunc(layout, func(verb string) string {
		if verb == "%%" || next+1 >= len(arguments) {
			return verb
		}
		next++
		arguments[next] = syntax.Cast(arguments[next], typeNode(datatype.Text))
		if quote := map[string]string{"%I": "quote_ident", "%L": "quote_literal"}[verb]; quote != "" {
			arguments[next] = syntax.Call(quote, arguments[next])
		}
		return "%s"
	})
	arguments[0] = syntax.Constant("STRING", layout)
	n.Replace(syntax.Call("printf", arguments...))
}

// timeLayouts turns PostgreSQL's patterns into those of strftime.
var timeLayouts = strings.NewReplacer("YYYY", "%Y", "MM", "%m", "DD", "%d", "HH24", "%H", "MI", "%M", "SS", "%S", "US", "%f", "MS", "%g", `"T"`, "T")

var knownTimeLayout = regexp.MustCompile(`^(?:(?:YYYY|MM|DD|HH24|MI|SS|US|MS)(?:[-/:. ]|"T")?)+$`)

func adaptTimeLayout(n, value, pattern *syntax.Node) error {
	text, isLiteral := pattern.StringLiteral()
	if text = strings.ToUpper(text); !isLiteral || !knownTimeLayout.MatchString(text) {
		return failure(unsupported, "%s takes a constant pattern of YYYY, MM, DD, HH24, MI, SS, MS and US; for any other, use strftime or strptime", n.Function())
	}
	layout := syntax.Constant("STRING", timeLayouts.Replace(text))
	switch n.Function() {
	case "to_char":
		n.Replace(syntax.Call("strftime", value, layout))
	case "to_date":
		n.Replace(syntax.Cast(syntax.Call("strptime", value, layout), typeNode(datatype.Date)))
	default:
		n.Replace(syntax.Cast(syntax.Call("strptime", value, layout), typeNode(datatype.TimestampTZ)))
	}
	return nil
}

// hourMacro truncates by subtracting. DuckDB's date_trunc gives one value to the two hours that have the same name when clocks go back.
const hourMacro = "CREATE OR REPLACE TEMP MACRO _hour(t) AS date_trunc('minute', t) - to_minutes(minute(t))"

func truncatesToHour(n *syntax.Node) bool {
	if n.Function() != "date_trunc" || len(n.Arguments()) != 2 {
		return false
	}
	unit, _ := n.Arguments()[0].StringLiteral()
	return strings.TrimSuffix(strings.ToLower(unit), "s") == "hour"
}

func keepHoursApart(tree *syntax.Node) {
	for n := range tree.All() {
		if truncatesToHour(n) {
			n.Replace(syntax.Call("_hour", n.Arguments()[1]))
		}
	}
}
