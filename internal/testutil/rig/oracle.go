package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Aggregation is the YAML of the dimensions and metrics that the oracle knows how to work out.
const Aggregation = `
  dimensions: [{name: a}, {name: b}, {name: page}]
  metrics:
  - {name: events, type: count}
  - {name: big, type: count, filter: "event.value > 50"}
  - {name: share, type: ratio, numerator: big, denominator: events}
  - {name: total, type: sum, field: value}
  - {name: least, type: min, field: value}
  - {name: most, type: max, field: value}
  - {name: mean, type: avg, field: value}
  - {name: opening, type: first, field: value}
  - {name: closing, type: last, field: value}
  - {name: people, type: distinct, field: person}
  - {name: median, type: quantile, field: value, quantile: "0.5"}
`

// Event is what the oracle counts.
type Event struct {
	Time   time.Time    `json:"timestamp"`
	Site   string       `json:"site"`
	A      *string      `json:"a,omitempty"`
	B      *string      `json:"b"`
	Page   *string      `json:"page"`
	Value  *json.Number `json:"value,omitempty"`
	Person string       `json:"person"`
}

var awkward = []*string{nil, new(""), new("x"), new("x\x00"), new("x\x01y"), new("xy"), new("*"), new("å\"\\\n"), new("null")}

// Sites are the tenants of random events. One's name starts another's.
var Sites = []string{"s", "s1", "t"}

// RandomEvent returns an event within some time after start. Its page is one of many, padded to fill blocks quickly.
func RandomEvent(random *rand.Rand, start time.Time, within time.Duration, pages, padding int) Event {
	page := random.IntN(random.IntN(pages) + 1)
	e := Event{
		Time: start.Add(time.Duration(random.Int64N(int64(within)))).Truncate(time.Minute), Site: pick(random, Sites),
		A: pick(random, awkward), B: pick(random, awkward[:3]), Page: new(fmt.Sprint("/", page, strings.Repeat("p", padding))),
		Person: strconv.Itoa(random.IntN(40)),
	}
	if random.IntN(5) > 0 {
		e.Value = new(json.Number(strconv.FormatFloat(float64(random.IntN(12000)-2000)/100, 'f', -1, 64)))
	}
	return e
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// JSON returns the event as it is sent.
func (e Event) JSON() string {
	encoded, _ := json.Marshal(e)
	return string(encoded)
}

func (e Event) dimension(name string) *string {
	return map[string]*string{"a": e.A, "b": e.B, "page": e.Page}[name]
}

// Query is a query that the oracle can answer.
type Query struct {
	By      []string             `json:"by,omitempty"`
	Metrics []string             `json:"metrics"`
	Where   map[string][]*string `json:"where,omitempty"`
	From    *time.Time           `json:"from,omitempty"`
	To      *time.Time           `json:"to,omitempty"`
	Grain   string               `json:"grain,omitempty"`
	Order   []string             `json:"order,omitempty"`
	Limit   int                  `json:"limit"`

	// Site is the tenant, if the data has tenants.
	Site string `json:"-"`
	// Bucket gives the start of the bucket of a grain that holds a time. With no grain, it gives what the range widens to.
	Bucket func(grain string, t time.Time) time.Time `json:"-"`
}

// RandomQuery returns a query about some dimensions and the times of some events.
func RandomQuery(random *rand.Rand, dimensions, grains []string, events []Event) Query {
	q := Query{Grain: pick(random, append([]string{"", "", ""}, grains...)), Limit: pick(random, []int{1, 3, 20, 10000}), Where: map[string][]*string{}}
	for _, i := range random.Perm(len(dimensions)) {
		if random.IntN(3) > 0 {
			q.By = append(q.By, dimensions[i])
		}
		for range max(random.IntN(8)-5, 0) {
			q.Where[dimensions[i]] = append(q.Where[dimensions[i]], pick(random, events).dimension(dimensions[i]))
		}
	}
	all := []string{"events", "big", "share", "total", "least", "most", "mean", "opening", "closing", "people", "median"}
	for _, i := range random.Perm(len(all))[:1+random.IntN(len(all))] {
		q.Metrics = append(q.Metrics, all[i])
	}
	for range random.IntN(3) {
		q.Order = append(q.Order, pick(random, []string{"", "-"})+pick(random, append([]string{"events", "total", "most", "share"}, q.By...)))
	}
	if x, y := pick(random, events).Time, pick(random, events).Time; random.IntN(2) == 0 && x.Before(y) {
		q.From, q.To = &x, &y
	}
	return q
}

// JSON returns the body of the query's POST.
func (q Query) JSON() string {
	encoded, _ := json.Marshal(q)
	return string(encoded)
}

type group struct {
	time   time.Time
	events []Event
	values map[string]float64
}

func (q Query) wants(e Event) bool {
	for name, values := range q.Where {
		if !slices.ContainsFunc(values, func(v *string) bool { return compareText(v, e.dimension(name)) == 0 }) {
			return false
		}
	}
	bucket := q.Bucket(q.Grain, e.Time)
	return (q.Site == "" || e.Site == q.Site) && (q.From == nil || !bucket.Before(q.Bucket(q.Grain, *q.From)) && bucket.Before(*q.To))
}

func (q Query) groups(events []Event) []*group {
	groups := map[string]*group{}
	if len(q.By) == 0 && q.Grain == "" {
		groups[fmt.Sprint(time.Time{}.Unix())] = &group{}
	}
	for _, e := range events {
		if !q.wants(e) {
			continue
		}
		var bucket time.Time
		if q.Grain != "" {
			bucket = q.Bucket(q.Grain, e.Time)
		}
		key := fmt.Sprint(bucket.Unix())
		for _, name := range q.By {
			encoded, _ := json.Marshal(e.dimension(name))
			key += string(encoded)
		}
		groups[key] = cmp.Or(groups[key], &group{time: bucket})
		groups[key].events = append(groups[key].events, e)
	}
	for _, g := range groups {
		g.values = metricsOf(g.events)
	}
	return slices.SortedFunc(maps.Values(groups), q.compare)
}

func (q Query) compare(x, y *group) int {
	for _, term := range slices.Concat(q.Order, []string{"time"}, q.By) {
		name, descending := strings.CutPrefix(term, "-")
		order := x.time.Compare(y.time)
		if slices.Contains(q.By, name) {
			order = compareText(x.events[0].dimension(name), y.events[0].dimension(name))
		} else if name != "time" {
			order = cmp.Compare(x.values[name], y.values[name])
			descending = descending || math.IsNaN(x.values[name]+y.values[name]) // null is last both ways
		}
		if descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func compareText(x, y *string) int {
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return " " + *s
	}
	return strings.Compare(text(x), text(y))
}

// metricsOf gives NaN for null.
func metricsOf(events []Event) map[string]float64 {
	type reading struct {
		time  time.Time
		value float64
	}
	var readings []reading
	var values []float64
	total, people, large := new(big.Rat), map[string]bool{}, 0.0
	for _, e := range events {
		if people[e.Person] = true; e.Value == nil {
			continue
		}
		addend, _ := new(big.Rat).SetString(e.Value.String())
		total.Add(total, addend)
		value, _ := e.Value.Float64()
		readings, values = append(readings, reading{e.Time, value}), append(values, value)
		if value > 50 {
			large++
		}
	}
	sum, _ := total.Float64()
	count := float64(len(events))
	m := map[string]float64{"events": count, "big": large, "share": large / count, "total": sum, "people": float64(len(people)), "mean": sum / float64(len(values))}
	if len(values) == 0 {
		readings, values = []reading{{value: math.NaN()}}, []float64{math.NaN()}
	}
	slices.Sort(values)
	slices.SortFunc(readings, func(x, y reading) int { return cmp.Or(x.time.Compare(y.time), cmp.Compare(x.value, y.value)) })
	m["least"], m["median"], m["most"] = values[0], values[(len(values)-1)/2], values[len(values)-1]
	m["opening"], m["closing"] = readings[0].value, readings[len(readings)-1].value
	return m
}

// Check compares an answer with what a plain count of the events gives.
func (q Query) Check(events []Event, answer Answer) error {
	groups := q.groups(events)
	if len(answer.Rows) != min(len(groups), q.Limit) || answer.Truncated != (len(groups) > q.Limit) {
		return fmt.Errorf("%s gave %d rows, truncated %v, of %d", q.JSON(), len(answer.Rows), answer.Truncated, len(groups))
	}
	for i, row := range answer.Rows {
		g := groups[i]
		wrong := func(name string, wanted any) error {
			return fmt.Errorf("%s: row %d has %s %.80s, and should have %.80v", q.JSON(), i, name, row[name], wanted)
		}
		if wanted := `"` + g.time.Format(time.RFC3339) + `"`; q.Grain != "" && string(row["time"]) != wanted {
			return wrong("time", wanted)
		}
		for _, name := range q.By {
			var got *string
			if err := json.Unmarshal(row[name], &got); err != nil || compareText(got, g.events[0].dimension(name)) != 0 {
				return wrong(name, g.events[0].JSON())
			}
		}
		for _, name := range q.Metrics {
			got, err := strconv.ParseFloat(strings.Replace(string(row[name]), "null", "NaN", 1), 64)
			wanted, tolerance := g.values[name], map[string]float64{"median": 0.01}[name]
			if err != nil || math.IsNaN(got) != math.IsNaN(wanted) || math.Abs(got-wanted) > tolerance*math.Abs(wanted) {
				return wrong(name, wanted)
			}
		}
	}
	return nil
}
