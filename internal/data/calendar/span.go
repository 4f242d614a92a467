package calendar

import (
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
)

// Span holds the seconds from From, included, to To, excluded.
type Span struct{ From, To unix.Seconds }

// AllTime holds every time that an event can have, with room to widen to whole buckets.
var AllTime = Span{
	From: unix.SecondsOf(time.Date(1699, 1, 1, 0, 0, 0, 0, time.UTC)),
	To:   unix.SecondsOf(time.Date(2202, 1, 1, 0, 0, 0, 0, time.UTC)),
}

// ParseSpan reads a range, widened to whole seconds. An end that is empty is AllTime's.
func ParseSpan(fromText, toText string, zone *time.Location, now time.Time) (Span, error) {
	from, err := ParseTime("from", fromText, zone, now, AllTime.From.Time())
	if err != nil {
		return Span{}, err
	}
	to, err := ParseTime("to", toText, zone, now, AllTime.To.Time())
	if err != nil {
		return Span{}, err
	}
	if fromText != "" && toText != "" && !from.Before(to) {
		return Span{}, problem.Invalid.Errorf("from (%s) is not before to (%s); to is excluded, so for one day give the next day as to",
			from.In(zone).Format(time.RFC3339), to.In(zone).Format(time.RFC3339))
	}
	within := func(t time.Time) unix.Seconds { return min(max(unix.SecondsOf(t), AllTime.From), AllTime.To) }
	return Span{From: within(from), To: within(to.Add(time.Second - 1))}, nil
}

// Contains says whether a second is within the span.
func (s Span) Contains(t unix.Seconds) bool { return s.From <= t && t < s.To }
