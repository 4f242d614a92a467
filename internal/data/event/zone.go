package event

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
)

// zoneHours has the abbreviations that data uses for only one zone. Others, such as CST, IST and BST, need the stream's timeZone.
var zoneHours = map[string]float64{
	"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "WAT": 1, "EAT": 3,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3,
	"JST": 9, "KST": 9, "HKT": 8, "SGT": 8, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

var (
	abbreviation = regexp.MustCompile(`\b[A-Z]{2,4}T\b`)
	offset       = regexp.MustCompile(`^(?:GMT|UTC)?([-+])(\d\d?):?(\d\d)?$`)
	ianaName     = regexp.MustCompile(`^[A-Z][a-z]+(/[A-Z][-+\w]+)+$`)
	// ianaZones holds those that events have named.
	ianaZones sync.Map
)

// doubtfulZone returns an abbreviation in a time that only a timeZone can settle.
func doubtfulZone(text []byte) string {
	for _, name := range abbreviation.FindAllString(string(text), -1) {
		if _, known := zoneHours[name]; !known && name != "OCT" && name != "SAT" && name != "SEPT" {
			return name
		}
	}
	return ""
}

// zoneNamed returns the zone of an abbreviation, an offset or an IANA name, or nil. The stream's own abbreviations come first,
// in the meaning that they had at about a time.
func (c *clock) zoneNamed(name string, about time.Time) *time.Location {
	for _, months := range []int{0, -6, 6, -3, 3} {
		if own, seconds := about.AddDate(0, months, 0).In(c.zone).Zone(); own == name {
			return time.FixedZone(name, seconds)
		}
	}
	if hours, known := zoneHours[name]; known {
		return time.FixedZone(name, int(hours*3600))
	}
	if parts := offset.FindStringSubmatch(name); parts != nil {
		if ahead, err := time.ParseDuration(parts[1] + parts[2] + "h0" + parts[3] + "m"); err == nil && ahead.Abs() <= 14*time.Hour {
			return time.FixedZone(name, int(ahead.Seconds()))
		}
	}
	known, _ := ianaZones.Load(name)
	zone, _ := known.(*time.Location)
	if zone == nil && ianaName.MatchString(name) {
		if zone, _ = time.LoadLocation(name); zone != nil {
			ianaZones.Store(strings.Clone(name), zone)
		}
	}
	return zone
}

// parseAbbreviated mends Go's parser, which takes any abbreviation that it does not know for UTC.
func (c *clock) parseAbbreviated(text string) (unix.Nanos, bool) {
	t, err := time.ParseInLocation(c.layout, text, time.UTC)
	name, _ := t.Zone()
	zone, wall := c.zoneNamed(name, t), t.UTC()
	if err != nil || zone == nil {
		return 0, false
	}
	return nanoseconds(time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone), nil)
}

// parseBeforeZone reads a time in the stream's format that is followed by a space and its zone.
func (c *clock) parseBeforeZone(text []byte) (unix.Nanos, bool) {
	space := bytes.LastIndexByte(text, ' ')
	if space < 0 {
		return 0, false
	}
	about, ok := c.parseIn(text[:space], time.UTC)
	if !ok {
		return 0, false
	}
	zone := c.zoneNamed(string(text[space+1:]), about.Time())
	if zone == nil {
		return 0, false
	}
	return c.parseIn(text[:space], zone)
}
