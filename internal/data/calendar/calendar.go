// Package calendar reads times and ranges, and cuts time into hours, days, weeks and months in a zone.
package calendar

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
)

// Grain is a length of bucket.
type Grain int

// The grains, finest first. Grains counts them.
const (
	Hour Grain = iota
	Day
	Week
	Month
	Grains
)

const hourSeconds = 60 * 60

var grainNames = [Grains]string{"hour", "day", "week", "month"}

func (g Grain) String() string { return grainNames[g] }

// Calendar cuts time into buckets. Every bucket of every grain is made of whole hours.
type Calendar struct {
	Zone      *time.Location
	weekStart time.Weekday
}

// New reads the settings that are at path in a spec. A mistake is a *field.Error.
func New(zone v1alpha1.TimeZone, weekStart string, path *field.Path) (c Calendar, err error) {
	if c.Zone, err = event.LoadZone(zone, path.Child("timeZone")); err != nil {
		return c, err
	}
	for ; c.weekStart <= time.Saturday; c.weekStart++ {
		if c.weekStart.String() == weekStart {
			return c, nil
		}
	}
	return c, field.Invalid(path.Child("weekStart"), weekStart, "must be a day of the week, such as Monday")
}

// ISO returns the calendar of a zone whose weeks start on Monday.
func ISO(zone *time.Location) Calendar { return Calendar{zone, time.Monday} }

// Bucket returns the bucket of a grain that holds a time.
func (c Calendar) Bucket(g Grain, t unix.Seconds) Span {
	local := t.Time().In(c.Zone)
	if g == Hour {
		return c.hour(local)
	}
	date := time.Date(local.Year(), local.Month(), local.Day(), 0, 0, 0, 0, time.UTC)
	months, days := 0, 1
	switch g {
	case Week:
		date, days = date.AddDate(0, 0, -int(date.Weekday()-c.weekStart+7)%7), 7
	case Month:
		date, months, days = date.AddDate(0, 0, 1-date.Day()), 1, 0
	default:
	}
	for { // where clocks go back across midnight, the repeated time belongs to the new day
		next := date.AddDate(0, months, days)
		if end := startOfDay(next, c.Zone); t < end {
			return Span{From: startOfDay(date, c.Zone), To: end}
		}
		date = next
	}
}

// hour follows the local clock, and is cut short where the zone's offset changes within it.
func (c Calendar) hour(local time.Time) Span {
	from := unix.SecondsOf(local) - unix.Seconds(local.Minute()*60+local.Second())
	span := Span{From: from, To: from + hourSeconds}
	_, offset := local.Zone()
	began, ends := local.ZoneBounds()
	if _, before := span.From.Time().In(c.Zone).Zone(); before != offset {
		span.From = unix.SecondsOf(began)
	}
	if _, after := (span.To - 1).Time().In(c.Zone).Zone(); after != offset {
		span.To = unix.SecondsOf(ends)
	}
	return span
}

// Floor returns the start of the bucket that holds a time.
func (c Calendar) Floor(g Grain, t unix.Seconds) unix.Seconds { return c.Bucket(g, t).From }

// Ceil returns the first start of a bucket that is not before a time.
func (c Calendar) Ceil(g Grain, t unix.Seconds) unix.Seconds { return c.Bucket(g, t-1).To }

// Widen returns the whole buckets that a span touches.
func (c Calendar) Widen(g Grain, span Span) Span {
	return Span{From: c.Floor(g, span.From), To: c.Ceil(g, span.To)}
}

// ParseGrain finds a grain by its name.
func ParseGrain(name string) (_ Grain, found bool) {
	at := slices.Index(grainNames[:], name)
	return Grain(at), at >= 0
}

// GrainNames lists the grains for people.
func GrainNames() string { return strings.Join(grainNames[:], ", ") }
