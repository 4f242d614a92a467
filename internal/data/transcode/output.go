package transcode

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/literal"
)

// The limits of a decimal. The bytes hold over 1,200 digits.
const maxDecimalBytes, maxScale = 512, 1000

const day = 24 * time.Hour

const (
	localLayout   = "2006-01-02T15:04:05"
	instantLayout = localLayout + "Z"
	clockLayout   = time.TimeOnly
)

var errNotUTF8 = errors.New("a string is not valid UTF-8")

// output is the JSON of one value. After the first failure its content means nothing, and loops must end.
type output struct {
	json  []byte
	depth int
	err   error
}

func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// ok also checks the size, since a few bytes of a value can stand for any number of members.
func (o *output) ok() bool {
	if len(o.json) > event.MaxBytes {
		o.fail(errTooLarge)
	}
	return o.err == nil
}

func (o *output) result() ([]byte, error) {
	o.ok()
	return o.json, o.err
}

func (o *output) open(bracket byte) {
	if o.depth++; o.depth > maxDepth {
		o.fail(errTooDeep)
	}
	o.json = append(o.json, bracket)
}

func (o *output) close(bracket byte) {
	o.depth--
	o.json = append(o.json, bracket)
}

// next comes before each member or element.
func (o *output) next() {
	if last := o.json[len(o.json)-1]; last != '{' && last != '[' {
		o.json = append(o.json, ',')
	}
}

func (o *output) member(name string) {
	o.next()
	o.json = append(event.AppendQuoted(o.json, name), ':')
}

func (o *output) raw(json string) { o.json = append(o.json, json...) }

func (o *output) integer(n int64) { o.json = strconv.AppendInt(o.json, n, 10) }

func (o *output) text(text []byte) {
	var err error
	if o.json, err = jsontext.AppendQuote(o.json, text); err != nil {
		o.fail(errNotUTF8)
	}
}

func (o *output) bytes(value []byte) {
	o.json = append(base64.StdEncoding.AppendEncode(append(o.json, '"'), value), '"')
}

func (o *output) float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		o.raw("null")
	} else {
		o.json = literal.AppendFloat(o.json, f, bits)
	}
}

func (o *output) time(t time.Time, layout string) {
	layout, inUTC := strings.CutSuffix(layout, "Z")
	o.json = literal.AppendFraction(t.UTC().AppendFormat(append(o.json, '"'), layout), uint32(t.Nanosecond()))
	if inUTC {
		o.raw("Z")
	}
	o.raw(`"`)
}

// epoch writes a count of units since 1970, or with clockLayout since midnight.
func (o *output) epoch(count int64, unit time.Duration, layout string) {
	if unit == day {
		o.time(time.Unix(count*int64(day/time.Second), 0), layout)
		return
	}
	perSecond := int64(time.Second / unit)
	seconds, nanos := count/perSecond, count%perSecond*int64(unit)
	if layout != clockLayout {
		o.time(time.Unix(seconds, nanos), layout)
		return
	}
	// The hours do not wrap: PostgreSQL has 24:00:00, and MySQL's times run from -838 to 838 hours.
	o.raw(`"`)
	if count < 0 {
		o.raw("-")
		seconds, nanos = -seconds, -nanos
	}
	o.json = literal.AppendFraction(fmt.Appendf(o.json, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), uint32(nanos))
	o.raw(`"`)
}

// decimal writes an integer in big-endian two's complement, divided by ten to the power of scale.
func (o *output) decimal(unscaled []byte, scale int64) {
	if len(unscaled) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		o.fail(fmt.Errorf("%w for a decimal of %d bytes and a scale of %d; round it", ErrLimit, maxDecimalBytes, maxScale))
		return
	}
	o.json = literal.Scale(literal.AppendBigEndian(o.json, unscaled), len(o.json), int(scale))
}

// billionths writes whole units and their billionths as one number.
func (o *output) billionths(units, nanos int64) {
	n, start := big.NewInt(units), len(o.json)
	n.Add(n.Mul(n, big.NewInt(1e9)), big.NewInt(nanos))
	o.json = literal.Scale(n.Append(o.json, 10), start, 9)
	o.json = literal.KeepPoint(bytes.TrimSuffix(bytes.TrimRight(o.json, "0"), []byte{'.'}), start)
}
