package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/server"
	"github.com/widerow/widerow/internal/storage/store"
	embeddedstore "github.com/widerow/widerow/internal/storage/store/embedded"
	"github.com/widerow/widerow/internal/storage/stream"
	embeddedstream "github.com/widerow/widerow/internal/storage/stream/embedded"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads"
)

// Two streams, each with a cube of its name: "views" keeps tenants apart, and "plain" has none.
const manifests = `
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: views, namespace: NS},
 spec: {tenantField: site, keyField: user, idField: id, partitions: 3}}
---
{apiVersion: widerow.dev/v1alpha1, kind: CubeDefinition, metadata: {name: views, namespace: NS},
 spec: {input: {streamRef: {name: views}}, metrics: [{name: events, type: count}]}}
---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: plain, namespace: NS},
 spec: {partitions: 3, fieldTypes: [{name: amount, type: number}]}}
---
{apiVersion: widerow.dev/v1alpha1, kind: CubeDefinition, metadata: {name: plain, namespace: NS},
 spec: {input: {streamRef: {name: plain}}, dimensions: [{name: page}], metrics: [{name: events, type: count}, {name: amount, type: sum}]}}
`

const when = `"timestamp":"2024-03-09T10:00:00Z"`

type fixture struct {
	*testing.T
	store   store.Store
	log     stream.Log
	catalog workload.Catalog
	server  *server.Server
	url     string
	trigger worker.FlushTrigger
	built   []workload.Workload
}

// embedded is for what does not depend on the store or the log.
func embedded(t *testing.T, open bool, more ...string) *fixture {
	s, err := embeddedstore.OpenFS("store", vfs.NewMem())
	must(t, err)
	l, err := embeddedstream.OpenFS("stream", vfs.NewMem())
	must(t, err)
	t.Cleanup(func() { _, _ = s.Close(), l.Close() })
	return start(t, s, l, open, more...)
}

func start(t *testing.T, s store.Store, l stream.Log, open bool, more ...string) *fixture {
	f := &fixture{T: t, store: s, log: l}
	set, err := manifest.Parse("fixture", []byte(strings.ReplaceAll(manifests+strings.Join(more, ""), "NS", testbed.Name(t))))
	must(t, err)
	f.catalog, err = set.Catalog(workloads.Kinds())
	must(t, err)
	for _, declared := range f.catalog.Streams {
		must(t, provision.Stream(t.Context(), l, declared))
	}
	for i, definition := range f.catalog.Workloads {
		definition, built, err := provision.Workload(t.Context(), workloads.Kinds(), s, l, definition)
		must(t, err)
		f.catalog.Workloads[i], f.built = definition, append(f.built, built)
	}
	f.serve(s, l, open)
	return f
}

func (f *fixture) serve(s store.Store, l stream.Log, open bool) {
	f.server = server.New(server.Options{Kinds: workloads.Served(), Store: s, Log: l, Open: open, TriggerFlush: f.trigger.Fire})
	must(f.T, f.server.Load(f.catalog))
	listening := httptest.NewServer(f.server)
	f.Cleanup(listening.Close)
	f.url = listening.URL
}

func (f *fixture) runWorkers() *fixture {
	ctx, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for i, definition := range f.catalog.Workloads {
		workers.Go(func() {
			if err := worker.Run(ctx, worker.Config{
				Kinds: workloads.Kinds(), Definition: definition, Workload: f.built[i], Store: f.store, Log: f.log, Trigger: &f.trigger, Logger: slog.New(slog.DiscardHandler),
			}); err != nil {
				f.Error(err)
			}
		})
	}
	f.Cleanup(func() { stop(); workers.Wait() })
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// call sends "METHOD /path", with headers written "Name: value". It holds every error to be a problem.
func (f *fixture) call(operation, body string, headers ...string) answer {
	f.Helper()
	method, path, _ := strings.Cut(operation, " ")
	request, err := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	must(f.T, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	must(f.T, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(f.T, err)
	var p struct {
		Type, Title, Detail string
		Status              int
	}
	if response.StatusCode >= 400 && (response.Header.Get("Content-Type") != "application/problem+json" ||
		json.Unmarshal(content, &p) != nil || p.Status != response.StatusCode || p.Type == "" || p.Title == "" || p.Detail == "") {
		f.Errorf("%s: %s is not a problem: %s", operation, response.Status, content)
	}
	return answer{response.StatusCode, response.Header, string(content)}
}

func (f *fixture) expect(got answer, status int, text string) {
	f.Helper()
	if got.status != status || !strings.Contains(got.body, text) {
		f.Errorf("got %d %.600s, want %d with %s", got.status, got.body, status, text)
	}
}

func decode[T any](f *fixture, got answer) T {
	f.Helper()
	var decoded T
	if got.status != http.StatusOK || json.Unmarshal([]byte(got.body), &decoded) != nil {
		f.Fatalf("got %d %.600s", got.status, got.body)
	}
	return decoded
}

func (f *fixture) post(path, body string, headers ...string) ingest.Result {
	f.Helper()
	return decode[ingest.Result](f, f.call("POST /v1/streams/"+path, body, headers...))
}

func (f *fixture) list(path string, headers ...string) (items []string, page protocol.Listing) {
	f.Helper()
	page = decode[protocol.Listing](f, f.call("GET /v1/streams/"+path, "", headers...))
	for _, item := range append(page.Events, page.Rejects...) {
		items = append(items, string(item))
	}
	return items, page
}

// held counts the records of the stream "plain", repeats included.
func (f *fixture) held() (records int64) {
	topic, err := f.log.Describe(f.Context(), f.catalog.Streams[1].Topic().Name)
	must(f.T, err)
	for _, bounds := range topic.Partitions {
		records += int64(bounds.End)
	}
	return records
}

// lines returns n events, whose members after the time are a format of their index.
func lines(n int, members string) string {
	var out bytes.Buffer
	for i := range n {
		fmt.Fprintf(&out, "{"+when+","+members+"}\n", i)
	}
	return out.String()
}
