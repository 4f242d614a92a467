package attribution_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const (
	ads  = "attribution/ads"
	base = "/v1/attribution/ads"

	manifests = `kind: EventStream
metadata: {name: views}
spec: {partitions: 2, idField: id}
---
kind: EventStream
metadata: {name: orders}
spec: {partitions: 2, idField: id}
---
kind: EventStream
metadata: {name: credits}
spec: {partitions: 1}
---
kind: AttributionModel
metadata: {name: ads}
spec:
  touches: {streamRef: {name: views}, visitorField: visitor, fields: [{name: ad}, {name: seconds}]}
  conversions: {streamRef: {name: orders}, visitorField: visitor, valueField: revenue}
  outputRef: {name: credits}
  workers: {flushInterval: 20ms}
  lookback: 30d
  settleDelay: 0s
  models: [{name: m, type: linear}]
`
	graph = `---
kind: EventStream
metadata: {name: logins}
spec: {partitions: 2}
---
kind: IdentityGraph
metadata: {name: people}
spec:
  input: {streamRef: {name: logins}}
  left: {name: cookie, field: visitor}
  right: {name: customer}
  workers: {flushInterval: 20ms}
`
	joined = "  identity: {graphRef: {name: people}, side: cookie}\n"
)

// with returns the manifests with some texts, each followed by its replacement, changed.
func with(changes ...string) string { return change(manifests, changes...) }

func change(text string, changes ...string) string {
	for pair := range slices.Chunk(changes, 2) {
		if !strings.Contains(text, pair[0]) {
			panic("the manifests have no " + pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func withModels(models string, changes ...string) string {
	return change(with("{name: m, type: linear}", models), changes...)
}

var noon = time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func ago(age time.Duration) string { return noon.Add(-age).Format(time.RFC3339Nano) }

func view(visitor, ad string, age time.Duration) string {
	return fmt.Sprintf(`{"timestamp":%q,"visitor":%q,"ad":%q}`, ago(age), visitor, ad)
}

func order(id, visitor, revenue string) string {
	return fmt.Sprintf(`{"timestamp":%q,"id":%q,"visitor":%q,"revenue":%s}`, ago(0), id, visitor, revenue)
}

// adding puts more members in an event.
func adding(event, members string) string {
	return strings.TrimSuffix(event, "}") + "," + members + "}"
}

type touch struct {
	Visitor, TouchTime string
	Touch              struct{ Ad, Channel string }
}

type credit struct {
	touch
	ID, Timestamp, Tenant, Model, ConversionID string
	Attributed                                 bool
	Credit, Value                              json.Number
}

type explanation struct {
	Conversion struct {
		ID, Visitor, WaitingFor string
		Settled                 bool
		Event                   json.RawMessage
	}
	Touches   []touch
	Credits   []credit
	Matches   int
	Truncated bool
	Warnings  []struct{ Code, Message string }
}

// path gives the touches' ads.
func (e explanation) path() string {
	var seen []string
	for _, t := range e.Touches {
		seen = append(seen, t.Touch.Ad+t.Touch.Channel)
	}
	return strings.Join(seen, " > ")
}

// String gives the credits, and then the warnings' codes.
func (e explanation) String() string {
	var lines []string
	for _, c := range e.Credits {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(c.Model, c.Touch.Ad, c.Credit, c.Value)), " "))
	}
	for _, w := range e.Warnings {
		lines = append(lines, w.Code)
	}
	return strings.Join(lines, "; ")
}

type fixture struct {
	*rig.Rig
	t *testing.T
}

// on runs no restatement, which would credit conversions again at a moment that the test does not choose.
func on(t *testing.T, s store.Store, l stream.Log) fixture {
	r := rig.New(t, s, l)
	r.Unrestated = true
	return fixture{r, t}
}

// embedded runs manifests on the embedded store, beside other tests.
func embedded(t *testing.T, manifests string) fixture {
	t.Parallel()
	s, l := rig.Embedded(t)
	f := on(t, s, l)
	f.Apply(manifests)
	return f
}

// post sends events without waiting for any worker.
func (f fixture) post(stream string, events ...string) {
	f.t.Helper()
	f.OK(http.MethodPost, "/v1/streams/"+stream+"/events", strings.Join(events, "\n"))
}

func (f fixture) ask(method, path, body string) (e explanation) {
	f.t.Helper()
	rig.Must(f.t, json.Unmarshal([]byte(f.OK(method, base+path, body)), &e))
	return e
}

func (f fixture) get(path string) explanation {
	f.t.Helper()
	return f.ask(http.MethodGet, path, "")
}

// await asks about a conversion until the answer is as wanted.
func (f fixture) await(id, what string, wanted func(explanation) bool) (e explanation) {
	f.t.Helper()
	f.Eventually("conversion "+id+" "+what, func() bool {
		status, body := f.Do(http.MethodGet, base+"/conversions/"+id, "")
		e = explanation{}
		return status == http.StatusOK && json.Unmarshal([]byte(body), &e) == nil && wanted(e)
	})
	return e
}

func (f fixture) settled(id string) explanation {
	f.t.Helper()
	return f.await(id, "is settled", func(e explanation) bool { return e.Conversion.Settled })
}

// credits returns what has been emitted, once that is so many credits or more.
func (f fixture) credits(count int) (credits []credit) {
	f.t.Helper()
	var events []string
	f.Eventually(fmt.Sprint(count, " credits are emitted"), func() bool { events = f.Emitted("credits"); return len(events) >= count })
	rig.Must(f.t, json.Unmarshal([]byte("["+strings.Join(events, ",")+"]"), &credits))
	return credits
}

// rows reads a partition of one of the workload's tables, as it is stored.
func (f fixture) rows(table string, partition ...store.Value) (rows []store.Row) {
	f.t.Helper()
	built, backend := f.Build(f.Index(ads))
	tables := built.Describe().Tables
	query := store.Query{Table: tables[slices.IndexFunc(tables, func(t *store.Table) bool { return t.Name == table })], Partition: partition}
	rig.Must(f.t, backend.Keyspace.Read(f.t.Context(), query, func(row store.Row) error { rows = append(rows, row); return nil }))
	return rows
}

// storedBytes measures all of a visitor's history, as it is stored.
func (f fixture) storedBytes(visitor string) (bytes int) {
	f.t.Helper()
	for _, bucket := range f.rows("buckets", store.Int(0)) {
		for _, row := range f.rows("touches", store.Text(""), store.Text(visitor), bucket.Clustering[0]) {
			bytes += len(row.Value)
		}
	}
	return bytes
}

func (f fixture) refuses(method, path, body string, status int, reason string) {
	f.t.Helper()
	if got, answer := f.Do(method, base+path, body); got != status || !strings.Contains(answer, reason) {
		f.t.Errorf("%s %s %s: got %d %s, want %d with %q", method, path, body, got, answer, status, reason)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
