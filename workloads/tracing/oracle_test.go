package tracing_test

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/tracing"
)

var seeds = flag.Int("seeds", 1, "how many seeds the test against Zipkin tries")

// oracle is a real Zipkin server.
type oracle struct {
	t   *testing.T
	url string
}

func (o oracle) do(method, path, body string) (int, string) {
	o.t.Helper()
	request, err := http.NewRequestWithContext(o.t.Context(), method, o.url+"/api/v2"+path, strings.NewReader(body))
	rig.Must(o.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	rig.Must(o.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	rig.Must(o.t, err)
	return response.StatusCode, string(answer)
}

func (o oracle) get(path string) string {
	o.t.Helper()
	status, answer := o.do(http.MethodGet, path, "")
	if status != http.StatusOK {
		o.t.Fatalf("Zipkin's answer to %s: %d %s", path, status, answer)
	}
	return answer
}

// post waits for the last span's trace, as Zipkin stores spans after it has answered.
func (o oracle) post(body string) {
	o.t.Helper()
	if status, answer := o.do(http.MethodPost, "/spans", body); status != http.StatusAccepted {
		o.t.Fatalf("Zipkin refused spans: %d %s", status, answer)
	}
	sent := decode[[]span](o.t, body)
	for range 1000 {
		if status, _ := o.do(http.MethodGet, "/trace/"+sent[len(sent)-1].TraceID, ""); status == http.StatusOK {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	o.t.Fatal("Zipkin did not store the spans")
}

func (f fixture) agreesOnLinks(o oracle, query string) {
	f.t.Helper()
	want := decode[[]link](f.t, o.get("/dependencies?"+query))
	slices.SortFunc(want, func(a, b link) int {
		return cmp.Or(strings.Compare(a.Parent, b.Parent), strings.Compare(a.Child, b.Child))
	})
	equal(f.t, "the dependencies for "+query, decode[[]link](f.t, f.get("/dependencies?"+query)), want)
}

func (f fixture) agreesOnNames(o oracle) {
	f.t.Helper()
	paths := []string{"/services"}
	for _, service := range decode[[]string](f.t, o.get("/services")) {
		paths = append(paths, "/spans?serviceName="+service, "/remoteServices?serviceName="+service)
	}
	for _, path := range paths {
		equal(f.t, path, decode[[]string](f.t, f.get(path)), decode[[]string](f.t, o.get(path)))
	}
}

func TestZipkinsSampleTracesComeBackAsFromZipkin(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testbed.Data(t, "zipkin"), "*.json"))
	if err != nil || len(files) != 8 {
		t.Fatalf("the samples are %v: %v", files, err)
	}
	url, bodies := testbed.Zipkin(t), []string{}
	for _, file := range files {
		body, err := os.ReadFile(file)
		rig.Must(t, err)
		bodies = append(bodies, string(body))
		oracle{t, url}.post(string(body))
	}
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f, o := on(t, s, l).start(""), oracle{t, url}
		for i, body := range bodies {
			f.post("", body)
			sent := decode[[]span](t, body)
			got := f.trace(sent[0].TraceID)
			equal(t, files[i], canonical(got), canonical(decode[[]span](t, o.get("/trace/"+sent[0].TraceID))))
			equal(t, "the number of spans of "+files[i], len(got), len(sent))
		}
		f.agreesOnLinks(o, always)
		f.agreesOnNames(o)
		equal(t, "the traces found", len(f.search("")), len(files))
	})
}

// Widerow gets the spans shuffled, in many flushes, some twice, through failing writes and killed workers, with shards
// that fill all the time and indexedTags that change. Zipkin gets them once.
func TestSearchesAndDependenciesAgreeWithZipkin(t *testing.T) {
	const count = 400
	for seed := range uint64(*seeds) {
		random, url := rand.New(rand.NewPCG(seed, 0)), testbed.Zipkin(t)
		var spans []span
		for n := range count {
			spans = append(spans, randomTrace(random, n)...)
		}
		oracle{t, url}.post(encode(spans))
		testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
			f, o, matched := on(t, s, l), oracle{t, url}, 0
			f.deliverBadly(random, seed, spans)
			for range 300 {
				query := "/traces?" + randomSearch(random, count).Encode()
				got, want := decode[[][]span](t, f.get(query)), decode[[][]span](t, o.get(query))
				equal(t, fmt.Sprint("seed ", seed, ", ", query), idsOf(got), idsOf(want))
				equal(t, "the spans of "+query, canonical(slices.Concat(got...)), canonical(slices.Concat(want...)))
				matched += min(len(want), 1)
			}
			if matched < 100 {
				t.Errorf("only %d searches found anything", matched)
			}
			f.agreesOnLinks(o, always)
			for slot := range int64(4) {
				f.agreesOnLinks(o, fmt.Sprintf("endTs=%d&lookback=299999", noon/1000+(slot+1)*300_000-1))
			}
			f.agreesOnNames(o)
		})
	}
}

func (f fixture) deliverBadly(random *rand.Rand, seed uint64, spans []span) {
	var failing atomic.Bool
	f.Adjust, f.Faults = tracing.Tuning{ShardBytes: 8 << 10}.Apply, rig.RandomFaults(seed, &failing)
	f.start("partitions: 2, indexedTags: [region]")
	spans = slices.Concat(spans, spans[:len(spans)/5])
	random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
	failing.Store(true)
	for i, batch := range slices.Collect(slices.Chunk(spans, len(spans)/12)) {
		if i%4 != 3 {
			f.send(batch...)
			continue
		}
		f.Do(http.MethodPost, zipkin+"/spans", encode(batch))
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		f.Kill("trace/apps")
		f.start("partitions: 2, indexedTags: [region, plan]")
	}
	failing.Store(false)
	f.send(spans[0])
}
