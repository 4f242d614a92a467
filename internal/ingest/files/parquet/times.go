package parquet

import (
	"time"

	"github.com/widerow/widerow/internal/data/literal"
)

const (
	daySeconds = 24 * 60 * 60
	// julianEpoch is the Julian day of 1 January 1970.
	julianEpoch = 2_440_588
)

// calendar remembers the last date that it wrote, since a file's rows mostly share it.
type calendar struct {
	day  int64
	text []byte
}

// appendDay opens a JSON string with the date of a day since 1970.
func (c *calendar) appendDay(dst []byte, day int64) []byte {
	if day != c.day || c.text == nil {
		// The library has a fast path for RFC 3339, and none for a date alone.
		c.day, c.text = day, time.Unix(day*daySeconds, 0).UTC().AppendFormat(append(c.text[:0], '"'), time.RFC3339)
		c.text = c.text[:len(c.text)-len("T00:00:00Z")]
	}
	return append(dst, c.text...)
}

func (c *calendar) appendDate(dst, raw []byte) ([]byte, flaw) {
	return append(c.appendDay(dst, signed(raw)), '"'), sound
}

// appendTime takes nanoseconds that may be negative, or more than a second. A time that is not in UTC names no zone.
func (c *calendar) appendTime(dst []byte, seconds, nanos int64, inUTC bool) []byte {
	carried, nanos := floorDivide(nanos, int64(time.Second))
	day, seconds := floorDivide(seconds+carried, daySeconds)
	if dst = appendClock(append(c.appendDay(dst, day), 'T'), uint32(seconds), uint32(nanos)); inUTC {
		dst = append(dst, 'Z')
	}
	return append(dst, '"')
}

// appendInt96 reads an instant in UTC, as Spark and Hive write it.
func (c *calendar) appendInt96(dst, raw []byte) ([]byte, flaw) {
	return c.appendTime(dst, (signed(raw[8:])-julianEpoch)*daySeconds, signed(raw[:8]), true), sound
}

func timestamps(unit time.Duration, inUTC bool) renderer {
	c, inSecond := new(calendar), int64(time.Second/unit)
	return func(dst, raw []byte) ([]byte, flaw) {
		n := signed(raw)
		return c.appendTime(dst, n/inSecond, n%inSecond*int64(unit), inUTC), sound
	}
}

func timesOfDay(unit time.Duration) renderer {
	inSecond := int64(time.Second / unit)
	return func(dst, raw []byte) ([]byte, flaw) {
		n := signed(raw)
		if n < 0 || n > daySeconds*inSecond {
			return dst, notTimeOfDay
		}
		return append(appendClock(append(dst, '"'), uint32(n/inSecond), uint32(n%inSecond*int64(unit))), '"'), sound
	}
}

func appendClock(dst []byte, seconds, nanos uint32) []byte {
	h, m, s := byte(seconds/3600), byte(seconds/60%60), byte(seconds%60)
	dst = append(dst, '0'+h/10, '0'+h%10, ':', '0'+m/10, '0'+m%10, ':', '0'+s/10, '0'+s%10)
	return literal.AppendFraction(dst, nanos)
}

func floorDivide(n, by int64) (quotient, remainder int64) {
	if n%by < 0 {
		return n/by - 1, n%by + by
	}
	return n / by, n % by
}
