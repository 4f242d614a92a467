package cube

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/query"
)

type grain int

const (
	hour grain = iota
	day
	week
	month
	grains
)

const hourSeconds = 60 * 60

var grainNames = [grains]string{"hour", "day", "week", "month"}

func (g grain) String() string { return grainNames[g] }

// calendar cuts time into buckets. Every bucket of every grain is made of whole hours.
type calendar struct {
	zone      *time.Location
	weekStart time.Weekday
}

func newCalendar(zone v1alpha1.TimeZone, weekStart string, path *field.Path) (c calendar, err error) {
	if c.zone, err = event.LoadZone(zone, path.Child("timeZone")); err != nil {
		return c, err
	}
	for ; c.weekStart <= time.Saturday; c.weekStart++ {
		if c.weekStart.String() == weekStart {
			return c, nil
		}
	}
	return c, field.Invalid(path.Child("weekStart"), weekStart, "must be a day of the week, such as Monday")
}

// bucket returns the bucket of a grain that holds a time in Unix seconds.
func (c calendar) bucket(g grain, t int64) query.Span {
	local := time.Unix(t, 0).In(c.zone)
	if g == hour {
		return c.hour(local)
	}
	date := time.Date(local.Year(), local.Month(), local.Day(), 0, 0, 0, 0, time.UTC)
	months, days := 0, 1
	switch g {
	case week:
		date, days = date.AddDate(0, 0, -int(date.Weekday()-c.weekStart+7)%7), 7
	case month:
		date, months, days = date.AddDate(0, 0, 1-date.Day()), 1, 0
	default:
	}
	for { // where clocks go back across midnight, the repeated time belongs to the new day
		next := date.AddDate(0, months, days)
		if end := httpapi.StartOfDay(next, c.zone); t < end {
			return query.Span{From: httpapi.StartOfDay(date, c.zone), To: end}
		}
		date = next
	}
}

// hour follows the local clock, and is cut short where the zone's offset changes within it.
func (c calendar) hour(local time.Time) query.Span {
	from := local.Unix() - int64(local.Minute()*60+local.Second())
	span := query.Span{From: from, To: from + hourSeconds}
	_, offset := local.Zone()
	began, ends := local.ZoneBounds()
	if _, before := time.Unix(span.From, 0).In(c.zone).Zone(); before != offset {
		span.From = began.Unix()
	}
	if _, after := time.Unix(span.To-1, 0).In(c.zone).Zone(); after != offset {
		span.To = ends.Unix()
	}
	return span
}

func (c calendar) floor(g grain, t int64) int64 { return c.bucket(g, t).From }
func (c calendar) ceil(g grain, t int64) int64  { return c.bucket(g, t-1).To }

// widen returns the whole buckets that a span touches.
func (c calendar) widen(g grain, span query.Span) query.Span {
	return query.Span{From: c.floor(g, span.From), To: c.ceil(g, span.To)}
}

func within(span query.Span, t int64) bool { return span.From <= t && t < span.To }
