package sql

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

const timeColumn, tenantColumn = "time", "tenant"

// bound is a comparison of the time, or of the period that holds it, with a constant.
type bound struct {
	syntax.Comparison
	period
}

// boundsOf returns those that a condition amounts to, and none for any other.
func (r *reference) boundsOf(condition *syntax.Node) (bounds []bound) {
	for _, c := range condition.Comparisons(func(n *syntax.Node) bool { p, found := r.periodOf(n); return found && p.truncates }) {
		if c.Operator == "<>" || !r.dependsOnly(c.Right, "") {
			return nil
		}
		p, _ := r.periodOf(c.Left)
		if _, isText := c.Right.Literal("STRING"); isText && c.Left.Function() != "date_trunc" && p.unit != "" { // it is compared as a date
			c.Right = syntax.Cast(c.Right, typeNode(datatype.Date))
		}
		bounds = append(bounds, bound{c, p})
	}
	return bounds
}

// timeRange is from one moment up to another.
type timeRange struct{ from, to unix.Micros }

// span returns the whole seconds that it touches.
func (t timeRange) span() calendar.Span {
	return calendar.Span{From: unix.Seconds(unix.Floor(t.from, 1e6) / 1e6), To: ceilSeconds(t.to)}
}

func ceilSeconds(t unix.Micros) unix.Seconds { return unix.Seconds(unix.Floor(t+1e6-1, 1e6) / 1e6) }

// rangeOf returns the times that meet the bounds among the table's conditions.
func (r *reference) rangeOf(ctx context.Context) (timeRange, error) {
	all := timeRange{calendar.AllTime.From.Nanos().Micros(), calendar.AllTime.To.Nanos().Micros()}
	var bounds []bound
	for _, condition := range r.conjuncts() {
		bounds = append(bounds, r.boundsOf(condition)...)
	}
	for _, b := range bounds {
		moment, present, err := r.momentOf(ctx, b.Right)
		if err != nil || !present {
			return timeRange{all.from, all.from}, err
		}
		// The times from first up to after are those whose period starts at the constant.
		holding := b.around(moment, r.zone)
		first, after := holding.to, holding.to
		if holding.from == moment {
			first = holding.from
		}
		switch b.Operator {
		case "<":
			all.to = min(all.to, first)
		case "<=":
			all.to = min(all.to, after)
		case "=":
			all.from, all.to = max(all.from, first), min(all.to, after)
		case ">=":
			all.from = max(all.from, first)
		case ">":
			all.from = max(all.from, after)
		}
	}
	return all, nil
}

// momentOf works out a constant, which may be null. DuckDB does all but a plain date or instant, such as now() - INTERVAL '7 days'.
func (s *statement) momentOf(ctx context.Context, constant *syntax.Node) (_ unix.Micros, present bool, _ error) {
	text, _ := constant.Literal("STRING")
	if t, err := time.Parse(time.RFC3339, text); err == nil && t.Nanosecond()%1000 == 0 {
		return unix.Micros(t.UnixMicro()), true, nil
	}
	if noon, err := time.ParseInLocation(time.DateTime, text+" 12:00:00", s.zone); err == nil {
		return unix.Micros(calendar.ISO(s.zone).Floor(calendar.Day, unix.SecondsOf(noon))) * 1e6, true, nil
	}
	moment := syntax.Cast(constant, typeNode(datatype.TimestampTZ))
	// An infinite moment has no number.
	limited := syntax.Call("least", syntax.Call("greatest", moment, constantOf([]byte("1000-01-01"), datatype.TimestampTZ)), constantOf([]byte("9000-01-01"), datatype.TimestampTZ))
	values, err := s.evaluate(ctx, syntax.Select(nil, syntax.If(syntax.Compare(moment, "COMPARE_EQUAL", moment), syntax.Call("epoch_us", limited), syntax.Null())))
	if err != nil || values[0][0] == nil {
		return 0, false, err
	}
	number, err := strconv.ParseInt(string(values[0][0]), 10, 64)
	return unix.Micros(number), true, err
}

// valuesOf returns the texts that a condition allows a column, if it is a list of them.
func (r *reference) valuesOf(condition *syntax.Node, column string) (values []string, isList bool) {
	if condition.Type() == "CONJUNCTION_OR" {
		for _, child := range condition.List("children") {
			some, isList := r.valuesOf(child, column)
			if values = append(values, some...); !isList {
				return nil, false
			}
		}
		return values, true
	}
	var constants []*syntax.Node
	if c := condition.Comparisons(r.is(column)); len(c) == 1 && c[0].Operator == "=" {
		constants = []*syntax.Node{c[0].Right}
	} else if children := condition.List("children"); condition.Type() == "COMPARE_IN" && r.is(column)(children[0]) {
		constants = children[1:]
	}
	for _, constant := range constants {
		text, isText := constant.StringLiteral()
		if !isText {
			return nil, false
		}
		values = append(values, text)
	}
	return values, len(values) > 0
}

// admits says that a condition is a list of tenants that has one.
func (r *reference) admits(condition *syntax.Node, tenant string) bool {
	tenants, isList := r.valuesOf(condition, tenantColumn)
	return isList && tenant != "" && slices.Contains(tenants, tenant)
}

// tenantOf returns the tenant that the token or the session names, for a table that keeps them apart.
func (s *statement) tenantOf(t Table) string {
	if t.PerTenant {
		return s.tenant
	}
	return ""
}

// maxTenants bounds those that one statement may name.
const maxTenants = 1000

// tenants returns those whose rows the statement may see and needs. It is one that is empty for a table that is shared, and
// where the statement does not tell. A table's rows are read for these alone, whatever else the statement says.
func (r *reference) tenants() ([]string, error) {
	if !r.table.PerTenant || r.tenant != "" {
		return []string{r.tenantOf(r.table)}, nil
	}
	for _, condition := range r.conjuncts() {
		if named, isList := r.valuesOf(condition, tenantColumn); len(named) > maxTenants {
			return nil, failure(limitExceeded, "the statement names more than %d tenants; name fewer", maxTenants)
		} else if isList {
			return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(named))), func(name string) bool { return name == "" }), nil
		}
	}
	return []string{""}, nil
}

// namedTenants is tenants for a table that cannot be read for all at once.
func (r *reference) namedTenants() ([]string, error) {
	tenants, err := r.tenants()
	if r.table.PerTenant && slices.Contains(tenants, "") && !r.describing {
		return nil, failure(invalidValue, "%s keeps tenants apart; add WHERE tenant = 'NAME' to the SELECT that reads it, run SET tenant = 'NAME' first, or give the command --tenant", r.table)
	}
	return tenants, err
}
