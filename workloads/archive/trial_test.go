package archive_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads/archive"
)

const day = 24 * time.Hour

var (
	always = calendar.Spans{calendar.AllTime}
	epoch  = time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC)
)

func manifests(spec string) string {
	return `kind: EventStream
metadata: {name: events}
spec: {partitions: 2, timeField: at, idField: id, tenantField: site}
---
kind: EventStream
metadata: {name: others}
spec: {partitions: 1, tenantField: site}
---
kind: EventArchive
metadata: {name: all}
spec: {input: {streamRef: {name: events}}, workers: {flushInterval: 10ms}, ` + spec + "}"
}

// trial is an archive, whose oracle is its stream's topic.
type trial struct {
	*rig.Rig
	t      *testing.T
	random *rand.Rand
	ids    int
}

func newTrial(t *testing.T, s store.Store, l stream.Log, seed uint64) *trial {
	return &trial{Rig: rig.New(t, s, l), t: t, random: rand.New(rand.NewPCG(seed, 1))}
}

// send sends events at random times within some time after start, and waits for them. A few have the id of an earlier one.
func (tr *trial) send(count int, start time.Time, within time.Duration) {
	tr.t.Helper()
	events := make([]string, count)
	for i := range events {
		tr.ids++
		id := tr.ids
		if tr.random.IntN(10) == 0 {
			id = 1 + tr.random.IntN(tr.ids)
		}
		at := start.Add(time.Duration(tr.random.Int64N(int64(within))))
		varying := []string{``, `,"v":null`, `,"v":1.50`, `,"v":"1.50"`, `,"v":{"b": 1,"a":[]}`, `,"v":1,"v":18446744073709551617`}[tr.random.IntN(6)]
		events[i] = fmt.Sprintf(`{"at":%q,"id":"%d","site":"s%d","n":%d%s}`, at.Format(time.RFC3339Nano), id, id%3, tr.ids, varying)
	}
	tr.Send("events", events...)
}

type place struct {
	partition int32
	offset    stream.Offset
}

// kept is a record in a form that can be compared.
type kept struct {
	arrival         unix.Millis
	time            unix.Nanos
	topicID, tenant string
	token, members  string
	duplicate       bool
}

func (tr *trial) members(value []byte) string {
	var members map[string]json.RawMessage
	rig.Must(tr.t, json.Unmarshal(value, &members))
	return fmt.Sprintf("%s", members)
}

// oracle reads the topic.
func (tr *trial) oracle(spans calendar.Spans) map[place]kept {
	tr.t.Helper()
	name, records, seen := tr.Catalog.Workloads[0].Streams["events"].Topic().Name, map[place]kept{}, map[string]bool{}
	topic, err := tr.Log.Describe(tr.t.Context(), name)
	rig.Must(tr.t, err)
	for partition, bounds := range topic.Partitions {
		rig.Must(tr.t, stream.Scan(tr.t.Context(), tr.Log, name, int32(partition), bounds, func(record stream.Record) error {
			var event struct {
				At       time.Time
				ID, Site string
			}
			err := json.Unmarshal(record.Value, &event)
			if spans.Contains(unix.SecondsOf(event.At)) {
				records[place{int32(partition), record.Offset}] = kept{
					record.Arrival, unix.Nanos(event.At.UnixNano()), topic.ID, event.Site, "", tr.members(record.Value), seen[event.ID],
				}
			}
			seen[event.ID] = true
			return err
		}))
	}
	return records
}

// read fails the test at a record that comes twice.
func (tr *trial) read(backend workload.Backend, spans calendar.Spans) (map[place]kept, error) {
	built, _ := tr.Build(0)
	records := map[place]kept{}
	return records, built.(workload.Archive).Read(tr.t.Context(), backend, workload.Selection{Spans: spans}, func(r *workload.Archived) error {
		at := place{r.Partition, r.Offset}
		if _, twice := records[at]; twice {
			tr.t.Errorf("%v came twice", at)
		}
		records[at] = kept{r.Arrival, r.Time, r.TopicID, string(r.Tenant), string(r.Token), tr.members(r.Value), r.Duplicate}
		return nil
	})
}

func (tr *trial) backend() workload.Backend { return tr.Catalog.Workloads[0].Backend(tr.Store, tr.Log) }

// intercepted is the backend with something in the way of its keyspace.
func (tr *trial) intercepted(by rig.Interceptor) workload.Backend {
	backend := tr.backend()
	backend.Keyspace = by.Keyspace(backend.Keyspace)
	return backend
}

func (tr *trial) compare(got, wanted map[place]kept) {
	tr.t.Helper()
	for at, record := range wanted {
		if got[at] != record {
			tr.t.Fatalf("at %v, got %+v, and wanted %+v", at, got[at], record)
		}
	}
	if len(got) != len(wanted) {
		tr.t.Fatalf("got %d records, and wanted %d", len(got), len(wanted))
	}
}

func (tr *trial) check(spans calendar.Spans) {
	tr.t.Helper()
	got, err := tr.read(tr.backend(), spans)
	rig.Must(tr.t, err)
	tr.compare(got, tr.oracle(spans))
}

func (tr *trial) merge(backend workload.Backend) error {
	built, _ := tr.Build(0)
	return archive.Merge(tr.t.Context(), built, backend)
}

func (tr *trial) inventory(query string) (inventory archive.Inventory) {
	tr.t.Helper()
	rig.Must(tr.t, json.Unmarshal([]byte(tr.OK(http.MethodGet, "/v1/archives/all/days"+query, "")), &inventory))
	return inventory
}

// checkDays compares the route's counts with the oracle's.
func (tr *trial) checkDays() {
	tr.t.Helper()
	got, wanted := map[string]int{}, map[string]int{}
	for record := range maps.Values(tr.oracle(always)) {
		wanted[record.time.Time().Format(time.DateOnly)]++
	}
	for _, d := range tr.inventory("").Days {
		got[d.Day] = d.Records
	}
	if !reflect.DeepEqual(got, wanted) {
		tr.t.Fatalf("the days are %v, and should be %v", got, wanted)
	}
}

// partitions returns the bytes of each partition of a table, but the one that provisioning puts in each.
func (tr *trial) partitions(name string) map[string]int {
	tr.t.Helper()
	built, backend := tr.Build(0)
	sizes := map[string]int{}
	for _, table := range built.Describe().Tables {
		for cursor, more := []byte(nil), table.Name == name; more; more = len(cursor) > 0 {
			rows, next, err := backend.Keyspace.Scan(tr.t.Context(), table, cursor)
			rig.Must(tr.t, err)
			for _, row := range rows {
				if len(row.Value) > 1 {
					sizes[fmt.Sprint(row.Partition)] += len(row.Value)
				}
			}
			cursor = next
		}
	}
	return sizes
}

// checkSwept merges with no grace period, and requires that the store then holds nothing but the catalog and so many files.
func (tr *trial) checkSwept(files func() int) {
	tr.t.Helper()
	for range 2 {
		rig.Must(tr.t, tr.merge(tr.backend()))
	}
	pages, windows, err := archive.Stored(tr.t.Context(), tr.backend())
	rig.Must(tr.t, err)
	if stored := tr.partitions("files"); len(stored) != files()+pages {
		tr.t.Errorf("%d files and %d pages are in %d partitions: %v", files(), pages, len(stored), stored)
	}
	if open, ledgers := tr.partitions("flushes"), tr.partitions("ledger"); len(open) > windows || len(ledgers) > 0 {
		tr.t.Errorf("there are still the windows %v and the ledgers %v", open, ledgers)
	}
}

func (tr *trial) files() int { return tr.inventory("").Files }

func spanOf(from time.Time, length time.Duration) calendar.Span {
	return calendar.Span{From: unix.SecondsOf(from), To: unix.SecondsOf(from.Add(length))}
}
