package query

import (
	"fmt"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/data/calendar"
)

// Span is calendar.ParseSpan of the request's from and to.
func (q *Request) Span(zone *time.Location, now time.Time) (calendar.Span, error) {
	return calendar.ParseSpan(q.From.Text, q.To.Text, zone, now)
}

// suspectTimes warns of a year, a date or epoch seconds that was read as epoch milliseconds.
func (q *Request) suspectTimes() (warnings []Warning) {
	const march1973 = 1e11
	for _, bound := range [][2]string{{"from", q.From.Text}, {"to", q.To.Text}} {
		if n, err := strconv.ParseInt(bound[1], 10, 64); err == nil && n > 0 && n < march1973 {
			warnings = append(warnings, Warning{Code: "suspectTime", Message: fmt.Sprintf("%s is %d, which as epoch milliseconds is %s; "+
				"for epoch seconds add 000, and write a date like 2024-03-09", bound[0], n, time.UnixMilli(n).UTC().Format(time.RFC3339))})
		}
	}
	return warnings
}
