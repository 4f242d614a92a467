package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
)

// ParseTime reads a time as people write it, and calls it name in an error. One without an offset is in a zone.
func ParseTime(name, text string, zone *time.Location, now, absent time.Time) (time.Time, error) {
	if text == "" {
		return absent, nil
	}
	if milliseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.UnixMilli(milliseconds), nil
	}
	spelled := text
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == ' ' {
		spelled = strings.Replace(text, " ", "T", 1)
	}
	spelled = strings.ReplaceAll(spelled, " ", "+") // a plus sign that was not percent-encoded arrives as a space
	if ago := slices.Index([]string{"today", "yesterday"}, text); ago >= 0 {
		year, month, day := now.In(zone).Date()
		return startOfDay(time.Date(year, month, day-ago, 0, 0, 0, 0, time.UTC), zone).Time(), nil
	}
	if shift, relative := strings.CutPrefix(spelled, "now"); relative {
		if shift == "" {
			return now, nil
		}
		if weeks, err := strconv.ParseUint(strings.TrimSuffix(shift[1:], "w"), 10, 16); err == nil && strings.HasSuffix(shift, "w") {
			shift = fmt.Sprint(shift[:1], 7*weeks, "d")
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
		return startOfDay(day, zone).Time(), nil
	}
	return time.Time{}, problem.Invalid.Errorf("%s is %q; write it like 2024-03-09T15:00:00Z, 2024-03-09, 1709996400000 (epoch milliseconds), yesterday or now-7d", name, text)
}

// startOfDay returns the first second, in a zone, of a date that is given as its midnight in UTC.
// Where clocks change at midnight there may be no 00:00, or two, and time.Date picks either side.
func startOfDay(date time.Time, zone *time.Location) unix.Seconds {
	const day = 24 * 60 * 60
	midnight := unix.SecondsOf(date)
	offsetAt := func(t unix.Seconds) unix.Seconds {
		_, offset := t.Time().In(zone).Zone()
		return unix.Seconds(offset)
	}
	before, after := offsetAt(midnight-day), offsetAt(midnight+day)
	if offsetAt(midnight-before) == before {
		return midnight - before
	}
	if offsetAt(midnight-after) == after {
		return midnight - after
	}
	changed, _ := (midnight - before).Time().In(zone).ZoneBounds()
	return unix.SecondsOf(changed)
}
