package query

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/problem"
)

// Span holds the Unix seconds from From, included, to To, excluded.
type Span struct{ From, To int64 }

// AllTime holds every time that an event can have, with room to widen to whole buckets.
var AllTime = Span{
	From: time.Date(1699, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
	To:   time.Date(2202, 1, 1, 0, 0, 0, 0, time.UTC).Unix(),
}

// Span reads from and to, widened to whole seconds. An end that is left out is AllTime's.
func (q *Request) Span(zone *time.Location, now time.Time) (Span, error) {
	from, err := readTime("from", q.From.text, zone, now, AllTime.From)
	if err != nil {
		return Span{}, err
	}
	to, err := readTime("to", q.To.text, zone, now, AllTime.To)
	if err != nil {
		return Span{}, err
	}
	if q.From.text != "" && q.To.text != "" && !from.Before(to) {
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

func readTime(name, text string, zone *time.Location, now time.Time, unset int64) (time.Time, error) {
	if text == "" {
		return time.Unix(unset, 0), nil
	}
	if milliseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.UnixMilli(milliseconds), nil
	}
	spelled := text
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == ' ' {
		spelled = strings.Replace(text, " ", "T", 1)
	}
	spelled = strings.ReplaceAll(spelled, " ", "+") // a plus sign that was not percent-encoded arrives as a space
	if shift, relative := strings.CutPrefix(spelled, "now"); relative {
		if shift == "" {
			return now, nil
		}
		length, err := v1alpha1.Duration(shift[1:]).Parse()
		if sign := map[byte]int{'+': 1, '-': -1}[shift[0]]; err == nil && length > 0 && sign != 0 {
			return now.Add(time.Duration(sign) * length), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, spelled, zone); err == nil {
			return t, nil
		}
	}
	if day, err := time.Parse(time.DateOnly, spelled); err == nil {
		return time.Unix(StartOfDay(day, zone), 0), nil
	}
	return time.Time{}, problem.BadRequest("%s is %q; write it like 2024-03-09T15:00:00Z, 2024-03-09, 1709996400000 (epoch milliseconds) or now-7d", name, text)
}

// StartOfDay returns the first second, in a zone, of a date that is given as its midnight in UTC.
// Where clocks change at midnight there may be no 00:00, or two, and time.Date picks either side.
func StartOfDay(date time.Time, zone *time.Location) int64 {
	const day = 24 * 60 * 60
	midnight := date.Unix()
	offsetAt := func(t int64) int64 {
		_, offset := time.Unix(t, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(midnight-day), offsetAt(midnight+day)
	if offsetAt(midnight-before) == before {
		return midnight - before
	}
	if offsetAt(midnight-after) == after {
		return midnight - after
	}
	changed, _ := time.Unix(midnight-before, 0).In(zone).ZoneBounds()
	return changed.Unix()
}
