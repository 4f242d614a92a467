// Package demo makes up events that fit a catalog's streams and workloads.
package demo

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/engine/workload"
)

// traffic makes up the events of one stream. It is not safe for concurrent use.
type traffic struct {
	Stream workload.Stream

	random *rand.Rand
	zone   *time.Location
	fields map[string]role
	// order keeps the events of one seed the same. Arrays are the fields that some workload explodes.
	order, arrays []string
	// literals are the texts that expressions compare a field with, and closing is what ends a session.
	literals map[string][]string
	closing  map[string]string
	// pause is the longest time between a visit's events. It is zero where a visit is one event.
	pause time.Duration
	// rare says that the events are conversions.
	rare bool
	// owed is the fraction of a visit that the next call adds.
	owed float64
	// pending are the later events of the visits that have begun.
	pending []timed
}

type timed struct {
	at   time.Time
	line []byte
}

// visit is what some events have in common.
type visit struct {
	page, person int
	steady       object
}

const (
	// A visit to a stream of fragments has from two to mostFragments.
	mostFragments = 6
	// rarity is how many other events there are for each conversion.
	rarity = 25
)

// Append adds up to about n events to dst as JSON Lines, fewer at night or if they are conversions, in order of time from one instant to another.
func (t *traffic) Append(dst []byte, n int, from, to time.Time) []byte {
	visits := float64(n)
	if t.pause > 0 {
		visits /= (2 + mostFragments) / 2
	} else if t.rare {
		visits /= rarity
	}
	t.owed += visits
	n, t.owed = int(t.owed), math.Mod(t.owed, 1)
	leaves := slices.DeleteFunc(slices.Clone(t.order), func(name string) bool {
		return slices.ContainsFunc(t.order, func(other string) bool { return strings.HasPrefix(other, name+".") })
	})
	// Those that missed their turn by long would be late.
	t.pending = slices.DeleteFunc(t.pending, func(e timed) bool { return e.at.Before(from.Add(-time.Second)) })
	for i := range n {
		if at := from.Add(to.Sub(from) / time.Duration(n) * time.Duration(i)); to.Sub(from) < time.Hour || t.random.Float64() < liveliness(at) {
			t.begin(leaves, at)
		}
	}
	slices.SortStableFunc(t.pending, func(a, b timed) int { return a.at.Compare(b.at) })
	for ; len(t.pending) > 0 && t.pending[0].at.Before(to); t.pending = t.pending[1:] {
		dst = append(append(dst, t.pending[0].line...), '\n')
	}
	t.pending = slices.Clone(t.pending)
	return dst
}

// liveliness is the share of the evening's traffic that a time of day has.
func liveliness(at time.Time) float64 {
	const evening, day = 18 * 3600, 24 * 3600
	return 0.62 + 0.38*math.Cos(2*math.Pi*float64((at.Unix()-evening)%day)/day)
}

// begin adds the events of a visit to those that are pending.
func (t *traffic) begin(leaves []string, at time.Time) {
	v, left := visit{page: t.skewed(pages), person: t.random.IntN(people), steady: object{}}, 1
	if t.rare {
		v.person %= buyers
	}
	if t.pause > 0 {
		left = 2 + t.random.IntN(mostFragments-1)
	}
	for ; left > 0; left-- {
		event := object{}
		for _, name := range leaves {
			if text, closes := t.closing[name]; closes && left == 1 {
				t.put(event, "", name, text)
			} else {
				t.put(event, "", name, t.valueIn(v, name, at))
			}
		}
		line, _ := json.Marshal(event) // it holds only text, numbers and booleans
		t.pending, at = append(t.pending, timed{at, line}), at.Add(time.Duration(t.random.Float64()*float64(t.pause)))
	}
}

type object map[string]any

// put sets a dotted path below parent, wrapping what is exploded in an array.
func (t *traffic) put(into object, parent, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		inner, found := into[name].(object)
		if array, isArray := into[name].([]any); isArray {
			inner, found = array[0].(object)
		}
		if !found {
			inner = object{}
		}
		t.put(inner, parent+name+".", rest, value)
		value = inner
	}
	if into[name] = value; slices.Contains(t.arrays, parent+name) {
		into[name] = []any{value}
	}
}

func (t *traffic) formatTime(at time.Time) any {
	switch format := t.Stream.Spec.TimeFormat; format {
	case "auto":
		return at.UTC().Format("2006-01-02T15:04:05.000Z")
	case "unix":
		return at.Unix()
	case "unixMilli":
		return at.UnixMilli()
	case "unixMicro":
		return at.UnixMicro()
	case "unixNano":
		return at.UnixNano()
	default:
		return at.In(t.zone).Format(format)
	}
}
