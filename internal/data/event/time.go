package event

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/relvacode/iso8601"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/number"
)

// An event's time lies in these years, which nanoseconds in 64 bits can hold.
const firstYear, lastYear = 1700, 2200

var (
	earliest   = unix.Nanos(time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())
	epochUnits = map[string]time.Duration{
		"unix": time.Second, "unixMilli": time.Millisecond, "unixMicro": time.Microsecond, "unixNano": time.Nanosecond,
	}
)

// clock is how a stream's times are read: in an epoch unit, by a layout, or else automatically.
type clock struct {
	format string
	unit   time.Duration
	layout string
	isAuto bool
	// abbreviated says that the layout tells a time's zone only by its abbreviation.
	abbreviated bool
	zone        *time.Location
	maxSkew     time.Duration
	useArrival  bool
}

// LoadZone loads an IANA zone that is at path in a spec. A mistake is a *field.Error.
func LoadZone(name v1alpha1.TimeZone, path *field.Path) (*time.Location, error) {
	zone, err := time.LoadLocation(string(name))
	if err != nil || name == "Local" {
		return nil, field.Invalid(path, name, "must be an IANA time zone, such as Europe/Stockholm or UTC")
	}
	return zone, nil
}

func newClock(spec v1alpha1.EventStreamSpec) (clock, error) {
	path := field.NewPath("spec")
	c := clock{format: spec.TimeFormat, unit: epochUnits[spec.TimeFormat], isAuto: spec.TimeFormat == "auto", useArrival: spec.UseArrivalTime}
	var err error
	if c.zone, err = LoadZone(spec.TimeZone, path.Child("timeZone")); err != nil {
		return c, err
	}
	if c.maxSkew, err = spec.MaxClockSkew.Parse(); err != nil {
		return c, field.Invalid(path.Child("maxClockSkew"), spec.MaxClockSkew, err.Error())
	}
	if c.unit == 0 && !c.isAuto && c.format != spreadsheet {
		c.layout = c.format
		c.abbreviated = strings.Contains(c.layout, "MST") && !strings.Contains(c.layout, "-07") && !strings.Contains(c.layout, "Z07")
		sample := time.Date(2031, 11, 1, 0, 0, 0, 0, time.UTC)
		if parsed, err := time.Parse(c.layout, sample.Format(c.layout)); err != nil || parsed.Year() != sample.Year() {
			return c, field.Invalid(path.Child("timeFormat"), c.format, "must be auto, unix, unixMilli, unixMicro, unixNano, spreadsheet, "+
				"or a Go layout, which shows how 2 January 2006 at 15:04:05 is written, such as \"02/01/2006 15:04\"")
		}
	}
	return c, nil
}

func (e *Event) readTime() error {
	c, source := &e.schema.clock, e.schema.time
	v := e.field(source)
	text := bytes.TrimSpace(v.bytes)
	if v.kind == kindNull || len(text) == 0 {
		if !c.useArrival {
			return Reject("the event has no time; add %q, or set the stream's timeField or useArrivalTime", source)
		}
		e.Time = e.Arrival.Nanos()
		return nil
	}
	var ok bool
	if e.Time, ok = c.parse(text, &e.date); !ok || e.Time < earliest {
		if name := doubtfulZone(text); name != "" {
			return Reject("%q is %s, and %s may stand for several zones; set the stream's timeZone to the one that is meant, "+
				"or write the offset, such as +05:30", source, excerpt(text), name)
		}
		return Reject("%q is %s, which timeFormat %s cannot read beyond doubt as a time between the years %d and %d; "+
			"write it like 2024-03-09T15:04:05Z, or set the stream's timeFormat", source, excerpt(text), c.format, firstYear, lastYear)
	}
	if e.Time.Millis() > e.Arrival.Add(c.maxSkew) {
		return Reject("%q is %s, which is more than %v after the event's arrival; correct the sender's clock, "+
			"or the stream's timeFormat, timeZone or maxClockSkew", source, e.Time.Time().Format(time.RFC3339), c.maxSkew)
	}
	return nil
}

func (c *clock) parse(text []byte, last *date) (unix.Nanos, bool) {
	if c.isAuto && len(text) > len(time.DateOnly) {
		if t, ok := last.parseUTC(text); ok {
			return t, true
		}
	}
	if t, ok := c.parseIn(text, c.zone); ok {
		return t, true
	}
	if t, ok := c.parseBeforeZone(text); ok || c.isAuto || !IsISO(text) {
		return t, ok
	}
	return parseISO(text, c.zone)
}

// IsISO says whether text is shaped like 2024-03-09, or starts like 2024-03-09T15:04:05. The dates and times of typed formats,
// such as Parquet, are written so, and are read whatever the timeFormat.
func IsISO(text []byte) bool {
	const date, whole = len(time.DateOnly), len(time.DateTime)
	return (len(text) == date || len(text) >= whole && text[date] == 'T') && text[4] == '-' && text[7] == '-'
}

// parseIn reads a time, which is in a zone unless it names its own.
func (c *clock) parseIn(text []byte, zone *time.Location) (unix.Nanos, bool) {
	switch {
	case c.abbreviated:
		return c.parseAbbreviated(string(text))
	case c.layout != "":
		return nanoseconds(time.ParseInLocation(c.layout, string(text), zone))
	case c.format == spreadsheet:
		return parseDays(text, zone)
	case c.unit == 0 && len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-':
		return parseISO(text, zone)
	}
	if basic := len("20060102T150405"); c.unit == 0 && len(text) >= basic && text[8] == 'T' {
		return parseISO(fmt.Appendf(nil, "%s-%s-%s:%s:%s", text[:4], text[4:6], text[6:11], text[11:13], text[13:]), zone)
	}
	n, ok := number.Parse(text)
	unit := c.unit
	if unit == 0 {
		unit = unitBySize(n.Float())
	}
	if !ok || unit == 0 {
		return 0, false
	}
	t, ok := n.Nanoseconds(int64(unit))
	return unix.Nanos(t), ok
}

// spreadsheet is the format of a count of days, with the time of day as its fraction.
const spreadsheet = "spreadsheet"

// parseDays rounds to the millisecond, which is all that a spreadsheet keeps.
func parseDays(text []byte, zone *time.Location) (unix.Nanos, bool) {
	// Excel counts a 29 February 1900, so programs agree only from the day after.
	const first, last, dayMillis = 61, 200_000, 24 * 60 * 60 * 1000
	n, ok := number.Parse(bytes.Replace(text, []byte(","), []byte("."), 1))
	if !ok || n.Float() < first || n.Float() > last {
		return 0, false
	}
	millis := int(math.Round(n.Float() * dayMillis))
	return nanoseconds(time.Date(1899, 12, 30, 0, 0, millis/1000, millis%1000*int(time.Millisecond), zone), nil)
}

// unitBySize finds the unit in which an epoch number falls after mid-1979. The gaps between the units' ranges
// hold the numbers that are dates in digits, such as 20240309 and 202403091504.
func unitBySize(n float64) time.Duration {
	for unit := time.Second; unit > 0; unit /= 1000 {
		if seconds := n * unit.Seconds(); seconds >= 3e8 && seconds < 1e10 {
			return unit
		}
	}
	return 0
}

// respell turns the forms that RFC 3339 allows and that databases write into the one that the library reads.
var respell = strings.NewReplacer(" UTC", "Z", " +", "+", " -", "-", " ", "T", "-00:00", "Z", "t", "T", "z", "Z")

func parseISO(text []byte, zone *time.Location) (unix.Nanos, bool) {
	if bytes.ContainsAny(text, " tz") || bytes.HasSuffix(text, []byte("-00:00")) {
		text = []byte(respell.Replace(string(text)))
	}
	return nanoseconds(iso8601.ParseInLocation(text, zone))
}

func nanoseconds(t time.Time, err error) (unix.Nanos, bool) {
	if err != nil || t.Year() < firstYear || t.Year() > lastYear {
		return math.MinInt64, false
	}
	return unix.Nanos(t.UnixNano()), true
}

// date remembers the last date that was read, since a stream's events mostly share it.
type date struct {
	text     [len(time.DateOnly)]byte
	midnight int64
}

// parseUTC is the fast path, for times like 2024-03-09T15:04:05.123Z.
func (d *date) parseUTC(text []byte) (unix.Nanos, bool) {
	const whole = len("2006-01-02T15:04:05")
	last := len(text) - 1
	if last < whole || last > whole+10 || text[last] != 'Z' || text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	if day := [len(time.DateOnly)]byte(text); day != d.text {
		midnight, ok := nanoseconds(time.Parse(time.DateOnly, string(text[:len(day)])))
		if !ok {
			return 0, false
		}
		d.text, d.midnight = day, int64(midnight)
	}
	hour, minute, second := twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	if hour > 23 || minute > 59 || second > 59 || last > whole && text[whole] != '.' {
		return 0, false
	}
	t := d.midnight + ((hour*60+minute)*60+second)*int64(time.Second)
	for i, unit := whole+1, int64(1e8); i < last; i, unit = i+1, unit/10 {
		if text[i]-'0' > 9 {
			return 0, false
		}
		t += int64(text[i]-'0') * unit
	}
	return unix.Nanos(t), true
}

func twoDigits(text []byte) int64 {
	if tens, ones := text[0]-'0', text[1]-'0'; tens <= 9 && ones <= 9 {
		return int64(tens*10 + ones)
	}
	return math.MaxInt8
}

// TimeOf reads a field as the stream reads its timeField, and gives Unix nanoseconds.
func (e *Event) TimeOf(field *Source) (unix.Nanos, error) {
	v := e.field(field)
	text := bytes.TrimSpace(v.bytes)
	if v.kind == kindNull || len(text) == 0 {
		return 0, Reject("%q holds no time; add it, or correct the workload's timeField", field)
	}
	c := &e.schema.clock
	t, ok := c.parse(text, &e.date)
	if !ok || t < earliest || t.Millis() > e.Arrival.Add(c.maxSkew) {
		return 0, Reject("%q is %s, which timeFormat %s cannot read as a time between the year %d and %v after the event's arrival; "+
			"write it like the event's own time, or correct the sender's clock", field, excerpt(text), c.format, firstYear, c.maxSkew)
	}
	return t, nil
}

// AppendTime appends Unix nanoseconds as a JSON string in RFC 3339.
func AppendTime(dst []byte, t unix.Nanos) []byte {
	return append(t.Time().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}
