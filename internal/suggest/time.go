package suggest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/event"
)

// readShare is how much of a field a format must read. The other events are rejected, each with its reason.
const readShare = 0.6

// timeWords are in the names of fields that hold an event's time, the likeliest first.
var timeWords = []string{"timestamp", "time", "datetime", "ts", "created", "date", "at", "epoch", "when", "day"}

// formats are those that are tried, in order of preference.
var formats = func() []string {
	all := []string{"auto", "02/Jan/2006:15:04:05 -0700", time.RFC1123Z, time.RubyDate, time.ANSIC, "2006-01-02 15:04:05 -0700 MST", "2006-01", "20060102", "20060102150405"}
	for _, date := range []string{"2/1/2006", "1/2/2006", "2/1/06", "1/2/06", "2.1.2006", "2.1.06", "2-1-2006", "1-2-2006", "2006/1/2", "2006-1-2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM", ", 15:04:05", ", 3:04:05 PM"} {
			all = append(all, date+clock)
		}
	}
	return all
}()

// streamSpec is a stream's defaults. With no time field, it takes any event.
func streamSpec(timeField, format string) v1alpha1.EventStreamSpec {
	return v1alpha1.EventStreamSpec{
		TimeField: v1alpha1.FieldPath(cmp.Or(timeField, "\x00")), TimeFormat: format, UseArrivalTime: timeField == "",
		TimeZone: "UTC", MaxClockSkew: "1d", DedupWindow: "10m",
	}
}

// timing is a way to read a field as times.
type timing struct {
	field  *field
	format string
	// read and all count events, among those of the field's sample.
	read, all int
	// rival is another format that reads as many, as other times.
	rival string
}

// readWith returns the times that a stream would read from a field's sample, by their hash.
func readWith(f *field, format string) (times map[uint64]int64, events int, _ error) {
	schema, err := event.NewSchema(streamSpec("time", format))
	if err != nil {
		return nil, 0, err
	}
	times, decoder, now := map[uint64]int64{}, schema.NewDecoder(), time.Now().UnixMilli()
	for hash, v := range f.values {
		raw, _ := json.Marshal(map[string]string{"time": v.text})
		if ev, err := decoder.Decode(raw, now); err == nil {
			times[hash], events = ev.Time, events+v.count
		}
	}
	return times, events, nil
}

func isTime(text, format string) bool {
	_, read, _ := readWith(&field{values: map[uint64]value{0: {text, 1}}}, format) // the format has been tried
	return read > 0
}

func bestTiming(f *field, tried []string) (timing, error) {
	best := timing{field: f}
	for _, v := range f.values {
		best.all += v.count
	}
	var bestTimes map[uint64]int64
	for _, format := range tried {
		times, read, err := readWith(f, format)
		if err != nil {
			return best, err
		}
		if read > best.read {
			best.format, best.read, best.rival, bestTimes = format, read, "", times
		} else if read == best.read && read > 0 && best.format != "auto" && !maps.Equal(times, bestTimes) {
			best.rival = format
		}
		if best.read == best.all && best.format == "auto" {
			break
		}
	}
	return best, nil
}

func (t timing) works() bool { return t.read > 0 && float64(t.read) >= readShare*float64(t.all) }

// timeRank is lower for a name that is likelier to be an event's time.
func timeRank(path string) int {
	words := wordsOf(path)
	if at := slices.IndexFunc(timeWords, func(word string) bool { return slices.Contains(words, word) }); at >= 0 {
		return 2*at + min(len(words)-1, 1)
	}
	return 2 * len(timeWords)
}

func namedLikeTime(f *field) bool { return timeRank(f.path) < 2*len(timeWords) }

// findTimes returns the fields that hold times, with the events' own first.
func (s *sample) findTimes(options Options) ([]timing, error) {
	if options.ArrivalTime {
		return nil, nil
	}
	if options.TimeField != "" && s.byPath[options.TimeField] == nil {
		return nil, fmt.Errorf("no event has the field %q; give --time-field one of %.300q", options.TimeField, slices.Sorted(maps.Keys(s.byPath)))
	}
	var found []timing
	for _, f := range s.fields {
		// Any large number reads as an epoch, so there only the name can tell.
		if f.path != options.TimeField && (!f.scalar() || f.longest > keptBytes || f.numbers == f.present && !namedLikeTime(f)) {
			continue
		}
		tried := formats
		if options.TimeFormat != "" {
			tried = []string{options.TimeFormat, "auto"}
		}
		t, err := bestTiming(f, tried)
		if err != nil {
			return nil, err
		}
		if t.works() && (options.TimeFormat == "" || t.format == options.TimeFormat) {
			found = append(found, t)
		}
	}
	rank := func(t timing) (rank int) {
		if t.field.path == options.TimeField {
			return -1
		} else if float64(t.field.present) < 0.95*float64(s.events) {
			rank = 100
		}
		return rank + timeRank(t.field.path)
	}
	slices.SortStableFunc(found, func(a, b timing) int { return rank(a) - rank(b) })
	return found, s.doubt(found, options)
}

// doubt is the reason, if any, not to go by the first of some timings.
func (s *sample) doubt(found []timing, options Options) error {
	const remedy = "give --time-format a Go layout, which shows how 2 January 2006 at 15:04:05 is written, or unix, unixMilli, unixMicro or unixNano"
	named := slices.IndexFunc(s.fields, func(f *field) bool {
		return f.scalar() && endsWith(f.path, "timestamp", "datetime", "date") || f.path == "time" && f.firstText != ""
	})
	switch {
	case options.TimeField != "" && (len(found) == 0 || found[0].field.path != options.TimeField):
		return fmt.Errorf("%q has values such as %s, which are not times in the past in a known format; %s", options.TimeField, s.byPath[options.TimeField].example(), remedy)
	case len(found) == 0 && options.TimeFormat != "":
		return fmt.Errorf("no field has times in the format %q; %s", options.TimeFormat, remedy)
	case len(found) == 0 && named >= 0:
		f := s.fields[named]
		return fmt.Errorf("%q has values such as %s, which are not times in the past in a known format; %s, or do without times by --arrival-time", f.path, f.example(), remedy)
	case len(found) > 0 && s.reader.Header() != nil && isTime(found[0].field.path, found[0].format):
		return fmt.Errorf("the table seems to have no header, as its first row has the time %q; add a row of names", found[0].field.path)
	case len(found) > 0 && found[0].rival != "":
		t := found[0]
		return fmt.Errorf("%q has values such as %s, and none shows whether the day or the month is first; give --time-format %q (day first) or %q (month first)",
			t.field.path, t.field.example(), t.format, t.rival)
	}
	return nil
}

func (f *field) example() string {
	var least string
	for _, v := range f.values {
		least = min(cmp.Or(least, v.text), v.text)
	}
	return fmt.Sprintf("%q", strings.ToValidUTF8(least, ""))
}
