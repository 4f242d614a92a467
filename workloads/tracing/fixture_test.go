package tracing_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads/tracing"
	"github.com/widerow/widerow/workloads/tracing/httpapi"
)

const (
	base   = "/v1/traces/apps"
	zipkin = base + "/api/v2"
)

var (
	noon = time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC).UnixMicro()
	// always covers the times of all the tests' traces.
	always = "endTs=4000000000000&lookback=4000000000000"
)

type span struct {
	TraceID     string            `json:"traceId"`
	ParentID    string            `json:"parentId,omitempty"`
	ID          string            `json:"id"`
	Kind        string            `json:"kind,omitempty"`
	Name        string            `json:"name,omitempty"`
	Timestamp   int64             `json:"timestamp,omitempty"`
	Duration    int64             `json:"duration,omitempty"`
	Local       endpoint          `json:"localEndpoint,omitzero"`
	Remote      endpoint          `json:"remoteEndpoint,omitzero"`
	Annotations []annotation      `json:"annotations,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
	Debug       bool              `json:"debug,omitempty"`
	Shared      bool              `json:"shared,omitempty"`
}

type endpoint struct {
	Service string `json:"serviceName,omitempty"`
	IPv4    string `json:"ipv4,omitempty"`
	IPv6    string `json:"ipv6,omitempty"`
	Port    int    `json:"port,omitempty"`
}

type annotation struct {
	Timestamp int64  `json:"timestamp"`
	Value     string `json:"value"`
}

type link struct {
	Parent, Child         string
	CallCount, ErrorCount int
}

func hex(n int) string { return fmt.Sprintf("%016x", n) }

// root is the only span of the nth trace, n seconds after noon.
func root(n int, tags ...string) span {
	s := span{TraceID: hex(n), ID: hex(1), Name: "get", Timestamp: noon + int64(n)*1e6, Duration: 1000, Local: endpoint{Service: "shop"}, Tags: map[string]string{}}
	for pair := range slices.Chunk(tags, 2) {
		s.Tags[pair[0]] = pair[1]
	}
	return s
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // the tests' types all can be
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return value
}

// canonical gives a line for each distinct span, in an order of its own.
func canonical(spans []span) string {
	var lines []string
	for _, s := range spans {
		lines = append(lines, encode(s))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

func idsOf(traces [][]span) (ids []string) {
	for _, spans := range traces {
		ids = append(ids, spans[0].TraceID)
	}
	return ids
}

type fixture struct {
	*rig.Rig
	t *testing.T
}

func manifest(spec string) string {
	return "kind: TraceStore\nmetadata: {name: apps}\nspec: {workers: {flushInterval: 20ms}, " + spec + "}\n"
}

func on(t *testing.T, s store.Store, l stream.Log) fixture { return fixture{rig.New(t, s, l), t} }

func embedded(t *testing.T) fixture {
	s, l := rig.Embedded(t)
	return on(t, s, l)
}

func (f fixture) start(spec string) fixture {
	f.Apply(manifest(spec))
	return f
}

// post sends a body of spans, and waits until they are committed.
func (f fixture) post(query, body string) {
	f.t.Helper()
	if status, answer := f.Do(http.MethodPost, zipkin+"/spans?wait=true"+query, body); status != http.StatusAccepted {
		f.t.Fatalf("posting spans: %d %s", status, answer)
	}
}

func (f fixture) send(spans ...span) {
	f.t.Helper()
	f.post("", encode(spans))
}

func (f fixture) get(path string) string {
	f.t.Helper()
	return strings.TrimSpace(f.OK(http.MethodGet, zipkin+path, ""))
}

func (f fixture) trace(id string) []span {
	f.t.Helper()
	return decode[[]span](f.t, f.get("/trace/"+id))
}

func (f fixture) search(query string) []string {
	f.t.Helper()
	return idsOf(decode[[][]span](f.t, f.get("/traces?"+always+"&"+query)))
}

// ask calls a route of the workload as Adjust leaves it, on an intercepted store.
func (f fixture) ask(intercept rig.Interceptor, path, query string) (string, error) {
	built, backend := f.Build(0)
	if intercept != nil {
		backend.Keyspace = intercept.Keyspace(backend.Keyspace)
	}
	recorder, request := httptest.NewRecorder(), httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/?"+query, nil)
	for _, route := range httpapi.Routes(built.(*tracing.Traces), backend) {
		if route.Method == http.MethodGet && route.Path == "/api/v2"+path {
			err := route.Serve(recorder, request, "", nil)
			return strings.TrimSpace(recorder.Body.String()), err
		}
	}
	return "", fmt.Errorf("there is no route %s", path)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if encode(got) != encode(want) {
		t.Errorf("%s:\n got %.3000v\nwant %.3000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
