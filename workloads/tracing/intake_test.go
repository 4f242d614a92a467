package tracing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
)

func TestABadSpanIsNamedAndItsNeighborsAreStored(t *testing.T) {
	f, n := embedded(t).start(""), 0
	for bad, want := range map[string]string{
		`{"id":"1"}`:                            "trace id is missing",
		`{"traceId":"1"}`:                       "its id is missing",
		`{"traceId":"xyz","id":"1"}`:            "hexadecimal",
		`{"traceId":"1","id":"1","kind":"RPC"}`: "none of CLIENT",
		`{"traceId":"1","id":"1","name":7}`:     `/name`,
		`{"traceId":"1","id":"1","tags":[]}`:    "not an object",
		`7`:                                     "another type",
		`{"traceId":"1","id":"1","timestamp":1709985600000000000}`:           "unit of time",
		`{"traceId":"1","id":"1","binaryAnnotations":[]}`:                    "v1 format",
		`{"traceId":"1","id":"1","name":"` + strings.Repeat("x", 6e5) + `"}`: "more than 512 KiB",
	} {
		n++
		status, answer := f.Do(http.MethodPost, zipkin+"/spans?wait=true", "["+bad+","+encode(root(100+n))+"]")
		if status != http.StatusBadRequest || !strings.Contains(answer, want) || !strings.Contains(answer, "1 of 2 spans") {
			t.Errorf("%.80s: %d %s, want %q", bad, status, answer, want)
		}
		equal(t, "the neighbour", f.trace(hex(100+n)), []span{root(100 + n)})
	}
}

func TestOTLPReportsAPartialSuccess(t *testing.T) {
	f := embedded(t).start("")
	answer := f.OK(http.MethodPost, base+"/v1/traces?wait=true", `{"resourceSpans":[{"scopeSpans":[{"spans":[
		{"traceId":"","spanId":"0000000000000001"},
		{"traceId":"00000000000000000000000000000007","spanId":"0000000000000001","kind":"SPAN_KIND_CONSUMER","status":{"code":2},"new":1}]}]}]}`)
	partial := decode[struct{ PartialSuccess map[string]string }](t, answer).PartialSuccess
	if partial["rejectedSpans"] != "1" || !strings.Contains(partial["errorMessage"], "span 1: its trace id") {
		t.Errorf("the answer is %s", answer)
	}
	equal(t, "the good span", f.trace("7"), []span{{
		TraceID: hex(7), ID: hex(1), Kind: "CONSUMER", Local: endpoint{Service: "unknown_service"}, Tags: map[string]string{"error": "", "otel.status_code": "ERROR"},
	}})
}

func TestSpansAsClientsReallySendThem(t *testing.T) {
	f := embedded(t).start("")
	f.post("", "\ufeff"+`[{"traceId":"0000000000000000000000000000ABCD","id":"1","parentId":null,"kind":"client","name":"GET","shared":true,
		"timestamp":1.7099856e15,"duration":"12","localEndpoint":{"serviceName":"Shop","ipv6":"::ffff:192.0.2.1","port":0},"remoteEndpoint":null,
		"annotations":null,"tags":{"n":404,"ok":false,"gone":null,"html":"<b>\ud800"},"unknown":{}}]`+"\r\n")
	equal(t, "the span", f.trace("abcd"), []span{{
		TraceID: hex(0xabcd), ID: hex(1), Kind: "CLIENT", Name: "get", Timestamp: noon, Duration: 12, Local: endpoint{Service: "shop", IPv4: "192.0.2.1"},
		Tags: map[string]string{"n": "404", "ok": "false", "html": "<b>\ufffd"},
	}})
}

func TestABodyThatCannotBeReadStoresNothing(t *testing.T) {
	f, good := embedded(t).start(""), encode(root(1))
	attribute := `{"key":"k","value":{"stringValue":"` + strings.Repeat("x", 400_000) + `"}}`
	for _, c := range []struct {
		path, contentType, body string
		status                  int
	}{
		{zipkin + "/spans", "application/json", "[" + good + ",{", 400},
		{zipkin + "/spans", "application/json", "[" + good + "][]", 400},
		{zipkin + "/spans", "application/json", good, 400},
		{zipkin + "/spans", "application/x-protobuf", "[" + good + "]", 400},
		{zipkin + "/spans", "application/x-thrift", "", 415},
		{zipkin + "/spans", "application/json", "[" + good + strings.Repeat(" ", 33<<20) + "]", 413},
		{base + "/v1/traces", "application/json", "[" + good + "]", 400},
		{base + "/v1/traces", "application/json", fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[%s]},"scopeSpans":[{"spans":[%s{}]}]}]}`,
			attribute, strings.Repeat(`{"traceId":"00000000000000000000000000000001","spanId":"0000000000000001"},`, 1000)), 413},
		{base + "/v1/traces", "application/json", fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[%s{}]},"scopeSpans":[{"spans":[%s{}]}]}]}`,
			strings.Repeat(`{"key":"k"},`, 50_000), strings.Repeat(`{},`, 1000)), 413},
	} {
		if status, answer := f.DoAs(http.MethodPost, c.path, c.contentType, c.body); status != c.status {
			t.Errorf("%s %.60q: %d %s, want %d", c.contentType, c.body, status, answer, c.status)
		}
	}
	f.post("", "[]")
	if status, answer := f.Do(http.MethodGet, zipkin+"/trace/1", ""); status != http.StatusNotFound {
		t.Errorf("the trace: %d %.200s", status, answer)
	}
}

func TestSpansThatTheLogHasNotTakenAreA503(t *testing.T) {
	s, l := rig.Embedded(t)
	f := on(t, s, rig.Interceptor(func(*rig.Call) error { return stream.ErrUnavailable }).Log(l))
	rig.Must(t, f.Provision(manifest("")))
	for path, body := range map[string]string{
		zipkin + "/spans":   encode([]span{root(1)}),
		base + "/v1/traces": `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"00000000000000000000000000000001","spanId":"0000000000000001"}]}]}]}`,
	} {
		if status, answer := f.Do(http.MethodPost, path, body); status != http.StatusServiceUnavailable {
			t.Errorf("%s: %d %s", path, status, answer)
		}
	}
}

func TestSamplingKeepsWholeTraces(t *testing.T) {
	f := embedded(t).start(`sampleRate: "0.25"`)
	var roots, children []span
	for n := 1; n <= 1000; n++ {
		child := root(n)
		child.ID, child.ParentID = hex(2), hex(1)
		roots, children = append(roots, root(n)), append(children, child)
	}
	f.send(children...)
	f.send(roots...)
	kept := decode[[][]span](t, f.get("/traces?limit=1000&"+always))
	if len(kept) < 200 || len(kept) > 300 {
		t.Errorf("%d of 1000 traces were kept", len(kept))
	}
	for _, spans := range kept {
		equal(t, "the spans of a trace", len(spans), 2)
	}
}

func TestATagThatIsNotUTF8StopsNoWorker(t *testing.T) {
	f := embedded(t).start("")
	f.post("", "[{\"traceId\":\"1\",\"id\":\"1\",\"name\":\"\xe9\",\"tags\":{\"error\":[\"Jos\xe9\"],\"\xe9\":\"\xe9\"}}]")
	equal(t, "the values", decode[[]string](t, f.get("/autocompleteValues?key=error")), []string{"[\"Jos\ufffd\"]"})
}

func TestOTLPWarnsOfABodyWithoutSpans(t *testing.T) {
	if answer := embedded(t).start("").OK(http.MethodPost, base+"/v1/traces", `{"batches":[{"scopeSpans":[]}]}`); !strings.Contains(answer, "resourceSpans") {
		t.Errorf("the answer is %s", answer)
	}
}

func TestAQueueLinksItsProducerToItsConsumer(t *testing.T) {
	const resource = `{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},"scopeSpans":[{"spans":[{"traceId":"%032d","spanId":"%016d",` +
		`"kind":%[3]d,"startTimeUnixNano":"1710000000000000000","attributes":[{"key":"messaging.system","value":{"stringValue":"rabbitmq"}}]}]}]}`
	f := embedded(t).start("")
	f.OK(http.MethodPost, base+"/v1/traces?wait=true", fmt.Sprintf(`{"resourceSpans":[%s,%s]}`, fmt.Sprintf(resource, "shop", 1, 4), fmt.Sprintf(resource, "mailer", 1, 5)))
	equal(t, "the links", strings.TrimSpace(f.get("/dependencies?"+always)), `[{"parent":"rabbitmq","child":"mailer","callCount":1},{"parent":"shop","child":"rabbitmq","callCount":1}]`)
}

// lateTag is a trace whose last server adds a tag, in a report that does not say that it is shared.
var lateTag = strings.ReplaceAll(`[{"id":"1","kind":"SERVER",@"web"}},{"id":"2","parentId":"1","kind":"CLIENT",@"web"}},{"id":"2","parentId":"1","kind":"SERVER","shared":true,@"api"}},`+
	`{"id":"3","parentId":"2","kind":"CLIENT",@"api"}},{"id":"3","parentId":"2","kind":"SERVER","shared":true,@"db"}},{"id":"3","parentId":"2","tags":{"late":"tag"},@"db"}}]`,
	"@", `"traceId":"00000000000000a1","timestamp":1710000000000000,"localEndpoint":{"serviceName":`)

func TestAServersLateTagKeepsItsCaller(t *testing.T) {
	f := embedded(t).start("")
	f.post("", lateTag)
	equal(t, "the links", strings.TrimSpace(f.get("/dependencies?"+always)), `[{"parent":"api","child":"db","callCount":1},{"parent":"web","child":"api","callCount":1}]`)
}
