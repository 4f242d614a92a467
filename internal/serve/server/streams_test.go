package server_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/reject"
	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestStreams(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, true).runWorkers()
		for _, step := range []struct {
			name string
			run  func(*fixture)
		}{{"formats", formats}, {"rejects", rejects}, {"repeats", repeats}, {"partitions", partitions}, {"listing", listing}} {
			t.Run(step.name, func(t *testing.T) { f.T = t; step.run(f) })
		}
	})
}

func formats(f *fixture) {
	const stored = `{` + when + `,"page":"a, <b>","amount":2}`
	pretty := "{\n  " + when + ",\n\t\"page\" : \"a, <b>\",\r\n  \"amount\": 2\n}"
	bodies := [][]string{
		{stored + "\n", "Content-Type: application/x-ndjson"},
		{pretty, "Content-Type: application/x-www-form-urlencoded"},
		{"[\n" + pretty + "\n]", "Content-Type: application/json; charset=utf-8"},
		{zipped(stored), "Content-Encoding: gzip"},
		{"Timestamp,Page,amount\n2024-03-09T10:00:00Z,\"a, <b>\",2\n", "Content-Type: text/csv"},
		{"timestamp\tpage\tamount\n2024-03-09T10:00:00Z\ta, <b>\t2\n", "Content-Type: text/tab-separated-values"},
	}
	for _, body := range bodies {
		f.expect(f.call("POST /v1/streams/plain/events", body[0], body[1]), http.StatusOK, `{"accepted":1,"rejected":0,"errors":[]`)
	}
	f.expect(f.call("POST /v1/streams/plain/events?wait=true", ""), http.StatusOK, `"accepted":0`)
	f.expect(f.call("GET /v1/cubes/plain/query?by=page", ""), http.StatusOK, `"events":6,"amount":12`)
	if events, _ := f.list("plain/events"); !slices.Equal(events, slices.Repeat([]string{stored}, len(bodies))) {
		f.Errorf("the stream holds %q", events)
	}
}

func rejects(f *fixture) {
	body := `{` + when + `,"page":"r"}` + "\n{oops\n\n" + `{"page":"r"}` + "\n" + `{` + when + `,"page":["r"]}` + "\n" + `{` + when + `,"page":"r"}`
	for range 2 {
		got := f.post("plain/events?wait=true", body, "Idempotency-Key: rejects")
		if got.Accepted != 3 || got.Rejected != 2 || got.Errors[0].Line != 2 || got.Errors[1].Line != 4 || !strings.Contains(got.Errors[1].Reason, "timestamp") {
			f.Errorf("got %+v", got)
		}
	}
	f.expect(f.call("GET /v1/cubes/plain/query?where.page=r&metrics=events", ""), http.StatusOK, `"events":2`)
	f.expect(f.call("GET /v1/resources", ""), http.StatusOK, `"rejectedEvents":1`)

	twice := stream.Record{Value: reject.Reject{Workload: "cube/gone"}.Encode([]byte("twice")), Token: dedup.NewOrigin("k", "w").AppendToken(nil, 1, 0)}
	must(f.T, f.log.Append(f.Context(), f.catalog.Streams[1].Rejects().Name, []stream.Record{twice}))
	_, page := f.list("plain/rejects")
	must(f.T, f.log.Append(f.Context(), f.catalog.Streams[1].Rejects().Name, []stream.Record{twice}))
	if again, _ := f.list("plain/rejects?cursor=" + page.Cursor); len(again) > 0 {
		f.Errorf("a follower is shown %q again", again)
	}
	var got []string
	for _, r := range decode[struct{ Rejects []reject.Reject }](f, f.call("GET /v1/streams/plain/rejects", "")).Rejects {
		got = append(got, r.Workload+" "+r.Event)
	}
	if want := []string{" {oops", ` {"page":"r"}`, `cube/plain {` + when + `,"page":["r"]}`, "cube/gone twice"}; !slices.Equal(got, want) {
		f.Errorf("the rejects are %q, want %q", got, want)
	}
}

func repeats(f *fixture) {
	info := decode[protocol.StreamInfo](f, f.call("GET /v1/streams/plain", ""))
	body := lines(5000, `"page":"k","amount":%d`)
	for _, key := range []string{"one", "one", "two"} {
		f.post("plain/events?wait=true", body, "Idempotency-Key: "+key)
	}
	f.expect(f.call("GET /v1/cubes/plain/query?where.page=k", ""), http.StatusOK, fmt.Sprintf(`"events":10000,"amount":%d`, 5000*4999))

	before := f.held()
	got := f.post("plain/events?since="+info.Cursor, body+lines(3, `"page":"k","amount":%d`), "Idempotency-Key: one")
	if added := f.held() - before; got.Accepted != 5003 || added != 3 {
		f.Errorf("a try with since= accepted %d events and stored %d; want 5003 and the 3 that were missing", got.Accepted, added)
	}
}

func partitions(f *fixture) {
	f.post("views/events", lines(20, `"site":"p","user":"u%[1]d","id":"x%[1]d"`)+lines(20, `"site":"p","id":"i%d"`))
	seen := 0
	for partition := range int32(3) {
		reader, err := f.log.Open(f.Context(), f.catalog.Streams[0].Topic().Name, partition, 0)
		must(f.T, err)
		batch, err := reader.Next(f.Context(), 10*time.Second)
		must(f.T, err)
		for _, record := range batch.Records {
			var event struct{ User, ID string }
			must(f.T, json.Unmarshal(record.Value, &event))
			if key := []byte(cmp.Or(event.User, event.ID)); stream.PartitionOf(key, 3) != partition || !bytes.Equal(record.Key, key) {
				f.Errorf("%s is in partition %d, with key %q", record.Value, partition, record.Key)
			}
			seen++
		}
		reader.Close()
	}
	if seen != 40 {
		f.Errorf("read %d events, want 40", seen)
	}
}

func listing(f *fixture) {
	f.post("views/events", lines(5, `"site":"small","user":"u","n":%d`)+lines(3000, `"site":"large","user":"u","n":%d`))
	events, page := f.list("views/events?tenant=small&limit=2")
	if want := strings.Fields(lines(5, `"site":"small","user":"u","n":%d`))[3:]; !slices.Equal(events, want) || page.Truncated {
		f.Errorf("the latest are %q, want %q", events, want)
	}
	more := lines(25, `"site":"small","user":"%d"`)
	f.post("views/events", more+lines(25, `"site":"large","user":"%d"`))
	var followed []string
	for page.Truncated = true; page.Truncated; followed = append(followed, events...) {
		events, page = f.list("views/events?tenant=small&limit=10&cursor=" + page.Cursor)
	}
	if slices.Sort(followed); !slices.Equal(followed, slices.Sorted(slices.Values(strings.Fields(more)))) {
		f.Errorf("followed %q", followed)
	}
}

func TestARefusedRequestStoresNothing(t *testing.T) {
	f, good := embedded(t, true), lines(10, `"n":%d`)
	whole := zipped(good)
	for _, c := range []struct {
		query, body, header string
		status              int
		text                string
	}{
		{"", whole + strings.Repeat(zipped(strings.Repeat("x", 1<<20)), 101), "Content-Encoding: gzip", 413, "100 MiB"},
		{"", whole[:len(whole)-4], "Content-Encoding: gzip", 400, "cut short"},
		{"", good + strings.Repeat("x\n", ingest.MaxRejected+1), "A: b", 400, "line 11"},
		{"", good, "Content-Encoding: br", 415, "gzip"},
		{"", good, "Content-Type: multipart/form-data; boundary=x", 415, "text/csv"},
		{"", "when,page\n1,a\n", "Content-Type: text/csv", 400, "timeField"},
		{"?wait=perhaps", good, "A: b", 400, "wait=true"},
		{"?wiat=true", good, "A: b", 400, "wait, since"},
		{"?since=nonsense", good, "Idempotency-Key: k", 400, "not a cursor"},
		{"?tenant=a", good, "A: b", 400, "does not keep tenants apart"},
	} {
		f.expect(f.call("POST /v1/streams/plain/events"+c.query, c.body, c.header), c.status, c.text)
	}
	f.catalog.Streams[1].Spec.Suspend = true
	must(t, f.server.Load(f.catalog))
	f.expect(f.call("POST /v1/streams/plain/events", good), http.StatusServiceUnavailable, "suspended")
	if f.held() != 0 {
		t.Errorf("the stream holds %d events", f.held())
	}
}

func TestRequestsShareTheirMemory(t *testing.T) {
	f := embedded(t, true)
	large := []byte(lines(1, `"n":%d,"pad":"`+strings.Repeat("x", 900<<10)+`"`))
	statuses, bodies := make(chan int, 3), []*io.PipeWriter{}
	for range cap(statuses) {
		body, w := io.Pipe()
		bodies = append(bodies, w)
		go func() {
			recorder := httptest.NewRecorder()
			f.server.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/v1/streams/plain/events", body))
			_ = body.Close()
			statuses <- recorder.Code
		}()
		for range ingest.MemoryBytes * 2 / 5 / len(large) {
			_, _ = w.Write(large) // it fails once the request is refused
		}
	}
	if status := <-statuses; status != http.StatusServiceUnavailable {
		t.Errorf("the request that did not fit got %d", status)
	}
	for _, w := range bodies {
		_ = w.CloseWithError(io.ErrUnexpectedEOF)
	}
	_, _ = <-statuses, <-statuses
	if got := f.post("plain/events", strings.Repeat(string(large), 60)); got.Accepted != 60 {
		t.Errorf("once the memory was free: %+v", got)
	}
}

func TestEventsAllocateNothing(t *testing.T) {
	f := embedded(t, true)
	const events = 10_000
	body := lines(events, `"site":"a","user":"u%d","page":"one two"`)
	allocations := testing.AllocsPerRun(5, func() { f.post("views/events", body, "Idempotency-Key: k") })
	if allocations > events/10 {
		t.Errorf("%v allocations for %d events", allocations, events)
	}
}
