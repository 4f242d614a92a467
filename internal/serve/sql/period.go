package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// period is how finely an expression looks at the time. The zero period is the time itself.
type period struct {
	// unit is a period of the statement's calendar, such as "day". If it is empty, seconds is one that starts at 1970 in UTC.
	unit    string
	seconds unix.Seconds
	// truncates says that the expression is the period's start, and distinct that no two periods give it the same value.
	truncates, distinct bool
}

const minute, hour unix.Seconds = 60, 60 * 60

// units has the most that each can last, without any change of the clocks.
var units = map[string]unix.Seconds{"second": 1, "minute": minute, "hour": hour, "day": unix.Day, "week": 7 * unix.Day, "month": 31 * unix.Day, "quarter": 92 * unix.Day, "year": 366 * unix.Day}

// partUnits has the unit on which each further field of date_part depends.
var partUnits = map[string]string{"dow": "day", "isodow": "day", "doy": "day", "isoyear": "week"}

// around returns the period that holds a time, for one that truncates.
func (p period) around(t unix.Micros, zone *time.Location) timeRange {
	second := unix.Seconds(unix.Floor(t, 1e6) / 1e6)
	span := calendar.Span{From: second, To: second + 1}
	switch c, local := calendar.ISO(zone), second.Time().In(zone); p.unit {
	case "":
		return timeRange{t, t + 1}
	case "second", "minute":
		span = span.Align(units[p.unit])
	case "quarter", "year":
		months := time.Month(units[p.unit] / (30 * unix.Day))
		start := func(month time.Month) unix.Seconds {
			return c.Floor(calendar.Month, unix.SecondsOf(time.Date(local.Year(), month, 15, 0, 0, 0, 0, zone)))
		}
		first := local.Month() - (local.Month()-1)%months
		span = calendar.Span{From: start(first), To: start(first + months)}
	default:
		g, _ := calendar.ParseGrain(p.unit)
		span = c.Bucket(g, second)
	}
	return timeRange{unix.Micros(span.From) * 1e6, unix.Micros(span.To) * 1e6}
}

// periodOf recognizes the table's time, and the usual ways to cut it.
func (r *reference) periodOf(n *syntax.Node) (period, bool) { return periodOf(n, r.is(timeColumn)) }

func periodOf(n *syntax.Node, isTime func(*syntax.Node) bool) (_ period, found bool) {
	arguments := n.Arguments()
	field := func(call *syntax.Node) string {
		if arguments := call.Arguments(); len(arguments) == 2 && isTime(arguments[1]) {
			text, _ := arguments[0].StringLiteral()
			return strings.TrimSuffix(strings.ToLower(text), "s")
		}
		return ""
	}
	switch function := n.Function(); {
	case isTime(n):
		return period{truncates: true, distinct: true}, true
	case n.CastTo() == "date" && isTime(n.Get("child")), function == "date" && len(arguments) == 1 && isTime(arguments[0]):
		return period{unit: "day", truncates: true, distinct: true}, true
	case function == "date_trunc":
		return period{unit: field(n), truncates: true, distinct: true}, units[field(n)] > 0
	case function == "date_part" && units[field(n)] > 1:
		return period{unit: field(n)}, true
	case function == "date_part":
		return period{unit: partUnits[field(n)]}, partUnits[field(n)] != ""
	case function == "strftime" && len(arguments) == 2 && isTime(arguments[0]):
		return periodOfLayout(arguments[1])
	case function == "time_bucket" && len(arguments) == 2 && isTime(arguments[1]):
		step := secondsOf(arguments[0])
		return period{seconds: step, distinct: true}, step > 0 && step < unix.Day && unix.Day%step == 0 // any other starts elsewhere than at 1970
	case function == "floor" && len(arguments) == 1 && arguments[0].Function() == "/": // as Grafana writes it
		quotient := arguments[0].Arguments()
		step, known := wholeNumber(quotient[1])
		return period{seconds: unix.Seconds(step), distinct: true}, known && step > 0 && quotient[0].Function() == "date_part" && field(quotient[0]) == "epoch"
	}
	return period{}, false
}

// layoutUnits has the unit on which each letter of strftime depends.
var layoutUnits = map[string]string{"Yy": "year", "mbB": "month", "daAjuw": "day", "HIp": "hour", "M": "minute"}

func periodOfLayout(layout *syntax.Node) (period, bool) {
	text, known := layout.StringLiteral()
	finest := period{unit: "year"}
	for _, verb := range formatVerb.FindAllString(text, -1) {
		unit := ""
		for letters, each := range layoutUnits {
			if strings.Contains(letters, verb[1:]) {
				unit = each
			}
		}
		if known = known && unit != ""; units[unit] < units[finest.unit] {
			finest.unit = unit
		}
	}
	return finest, known
}

// secondsOf reads an interval such as '15 minutes', and gives zero for any other.
func secondsOf(interval *syntax.Node) unix.Seconds {
	if interval.CastTo() == "interval" {
		interval = interval.Get("child")
	}
	text, _ := interval.StringLiteral()
	count, unit, _ := strings.Cut(strings.ToLower(text), " ")
	number, _ := strconv.ParseUint(count, 10, 16)
	return unix.Seconds(number) * units[strings.TrimSuffix(unit, "s")]
}

// grain is a report's buckets of one length.
type grain struct {
	// name is as a request has it.
	name   string
	bucket func(unix.Seconds) calendar.Span
	// horizon is the time before which they have expired.
	horizon unix.Seconds
	// matches says whether a period tells any two of the buckets apart.
	matches func(period) bool
}

func (g grain) ceil(t unix.Seconds) unix.Seconds { return g.bucket(t - 1).To }

// grainFor returns the coarsest whose buckets each lie within one of every period. The time itself needs the finest.
func grainFor(report *query.Report, zone *time.Location, periods []period) grain {
	if report.Calendar != nil {
		return calendarGrain(report, zone, periods)
	}
	var step unix.Seconds
	for _, p := range periods {
		for length := p.stepIn(zone); length != 0; { // their greatest common divisor
			step, length = length, step%length
		}
	}
	const maxStep = 366 * unix.Day
	if step == 0 || step > maxStep || !slices.ContainsFunc(report.Steps, func(stored unix.Seconds) bool { return step%stored == 0 }) {
		step = report.Steps[0]
	}
	return grain{
		name: fmt.Sprint(step, "s"), horizon: report.Horizon(0, step),
		bucket: func(t unix.Seconds) calendar.Span { return calendar.Span{From: t, To: t + 1}.Align(step) },
		matches: func(p period) bool {
			return p.distinct && max(p.seconds, units[p.unit]) <= step && (p.unit == "" || zone.String() == "UTC")
		},
	}
}

// stepIn returns the longest step from 1970 in UTC that never spans two periods.
func (p period) stepIn(zone *time.Location) unix.Seconds {
	const quarterHour = hour / 4
	_, offset := time.Now().In(zone).Zone()
	switch length := min(units[p.unit], unix.Day); {
	case p.unit == "":
		return max(p.seconds, 1)
	case zone.String() == "UTC" || length < hour:
		return length
	case unix.Seconds(offset)%hour == 0:
		return hour
	}
	return quarterHour
}

func calendarGrain(report *query.Report, zone *time.Location, periods []period) grain {
	c := *report.Calendar
	own := zone.String() == c.Zone.String()
	fitting := func(p period) calendar.Grain {
		switch {
		case p.seconds > 0 && p.seconds%unix.Day == 0 && c.Zone.String() == "UTC":
			return calendar.Day
		case !own || units[p.unit] <= hour:
			return calendar.Hour
		case p.unit == "week" && c.Bucket(calendar.Week, 0).From.Time().In(zone).Weekday() == time.Monday:
			return calendar.Week
		case p.unit == "week" || p.unit == "day":
			return calendar.Day
		}
		return calendar.Month
	}
	chosen := fitting(periods[0])
	for _, p := range periods {
		if g := fitting(p); g != chosen {
			chosen = min(g, chosen, calendar.Day)
		}
	}
	return grain{
		name: chosen.String(), horizon: report.Horizon(chosen, 0),
		bucket: func(t unix.Seconds) calendar.Span { return c.Bucket(chosen, t) },
		matches: func(p period) bool {
			return p.distinct && (p.unit == "" && p.seconds <= min(units[chosen.String()], unix.Day) || own && p.unit != "" && units[p.unit] <= units[chosen.String()])
		},
	}
}
