package query

import (
	"fmt"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
)

// Span holds the Unix seconds from From, included, to To, excluded.
type Span struct{ From, To int64 }

// AllTime holds every time that an event can have, with room to widen to whole buckets.
var AllTime = Span{
	From: time.Date(1699, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
	To:   time.Date(2202, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
}

// Span is ReadSpan of the request's from and to.
func (q *Request) Span(zone *time.Location, now time.Time) (Span, error) {
	return ReadSpan(q.From.text, q.To.text, zone, now)
}

// ReadSpan reads a range, widened to whole seconds. An end that is empty is AllTime's.
func ReadSpan(fromText, toText string, zone *time.Location, now time.Time) (Span, error) {
	from, err := httpapi.Time("from", fromText, zone, now, time.Unix(AllTime.From, 0))
	if err != nil {
		return Span{}, err
	}
	to, err := httpapi.Time("to", toText, zone, now, time.Unix(AllTime.To, 0))
	if err != nil {
		return Span{}, err
	}
	if fromText != "" && toText != "" && !from.Before(to) {
		return Span{}, problem.BadRequest("from (%s) is not before to (%s); to is excluded, so for one day give the next day as to",
			from.In(zone).Format(time.RFC3339), to.In(zone).Format(time.RFC3339))
	}
	within := func(t time.Time) int64 { return min(max(t.Unix(), AllTime.From), AllTime.To) }
	return Span{within(from), within(to.Add(time.Second - 1))}, nil
}

// suspectTimes warns of a year, a date or epoch seconds that was read as epoch milliseconds.
func (q *Request) suspectTimes() (warnings []Warning) {
	const march1973 = 1e11
	for _, bound := range [][2]string{{"from", q.From.text}, {"to", q.To.text}} {
		if n, err := strconv.ParseInt(bound[1], 10, 64); err == nil && n > 0 && n < march1973 {
			warnings = append(warnings, Warning{"suspectTime", fmt.Sprintf("%s is %d, which as epoch milliseconds is %s; "+
				"for epoch seconds add 000, and write a date like 2024-03-09", bound[0], n, time.UnixMilli(n).UTC().Format(time.RFC3339))})
		}
	}
	return warnings
}
