package transcode

import (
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
)

// The limits of a decimal. The bytes hold over 1,200 digits.
const maxDecimalBytes, maxScale = 512, 1000

const day = 24 * time.Hour

const (
	localLayout = "2006-01-02T15:04:05.999999999"
	clockLayout = "15:04:05.999999999"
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

// float writes the shortest number that is the same float of that many bits, so 0.1 in 32 bits stays 0.1.
func (o *output) float(f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		o.raw("null")
	case size != 0 && (size < 1e-6 || size >= 1e21):
		o.json = strconv.AppendFloat(o.json, f, 'e', -1, bits)
	default:
		o.json = strconv.AppendFloat(o.json, f, 'f', -1, bits)
	}
}

func (o *output) time(t time.Time, layout string) {
	o.json = append(t.UTC().AppendFormat(append(o.json, '"'), layout), '"')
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
	o.json = time.Unix(seconds, nanos).UTC().AppendFormat(fmt.Appendf(o.json, "%02d", seconds/3600), clockLayout[len("15"):])
	o.raw(`"`)
}

// decimal writes an integer in big-endian two's complement, divided by ten to the power of scale.
func (o *output) decimal(unscaled []byte, scale int64) {
	if len(unscaled) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		o.fail(fmt.Errorf("%w for a decimal of %d bytes and a scale of %d; round it", ErrLimit, maxDecimalBytes, maxScale))
		return
	}
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	o.scaled(n, int(scale))
}

// billionths writes whole units and their billionths as one number.
func (o *output) billionths(units, nanos int64) {
	n := big.NewInt(units)
	n.Add(n.Mul(n, big.NewInt(1e9)), big.NewInt(nanos))
	o.scaled(n, 9)
}

func (o *output) scaled(n *big.Int, scale int) {
	if n.Sign() == 0 {
		o.raw("0")
		return
	}
	digits, negative := strings.CutPrefix(n.String(), "-")
	if negative {
		o.raw("-")
	}
	if scale <= 0 {
		o.raw(digits + strings.Repeat("0", -scale))
		return
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	o.raw(digits[:point])
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		o.raw("." + fraction)
	}
}
