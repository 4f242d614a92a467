//go:build chaos

package chaos

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func zipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // to memory
	_ = w.Close()
	return out.Bytes()
}

// TestBadInput gives dev the GOMEMLIMIT of a pod whose limit is memoryMiB, and sends each request four times at once.
func TestBadInput(t *testing.T) {
	dev := start(t, "dev", []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", memoryMiB*9/10)},
		*binary, "dev", "-f", "../../config/samples/publisher.yaml", "--data", inMemory(t, "2g"), "--listen", apiAddress)
	defer dev.end(syscall.SIGKILL)
	eventually(t, func() error { _, err := fetch[struct{}](t, "/readyz"); return err })
	now := time.Now().UTC().Format(time.RFC3339)
	if got, err := call(http.MethodPost, "/v1/streams/pageviews/events?wait=true", fmt.Appendf(nil,
		`{"timestamp": %q, "tenant": "a", "visitor": "v", "ads": [{"timestamp": %[1]q, "campaign": "c"}]}`, now)); err != nil || got.status != http.StatusOK {
		t.Fatal(got, err)
	}
	idlers := dawdle(t)

	const events, spans, otlp, part = "POST /v1/streams/purchases/events", "POST /v1/traces/platform/api/v2/spans", "POST /v1/traces/platform/v1/traces", "PATCH /v1/documents/campaigns/a/sources/crm"
	const query, batch = "POST /v1/cubes/audience/query?tenant=a", "POST /v1/batch"
	for _, route := range []string{events, spans, otlp, part, query, batch} {
		for name, body := range map[string][]byte{
			"an oversized body": zipped(`[{"a": "` + strings.Repeat("x", 120<<20)),
			"a bomb of items":   zipped(`[` + strings.Repeat("{},", 10<<20) + `{}]`),
			"a bomb of members": zipped(`{"writeKey": "purchases", "batch": [` + strings.Repeat("{},", 2<<20) + `{}], "resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}`),
			"deep nesting":      zipped(strings.Repeat(`{"not":`, 100_000) + "1" + strings.Repeat("}", 100_000)),
		} {
			refused(t, name, route, body)
		}
	}
	loop := strings.Repeat("[1,2,3,4,5,6,7,8,9,0].all(x, ", 12) + "x >= 0" + strings.Repeat(")", 12)
	refused(t, "a huge query", "GET /v1/series/traffic/query?tenant=a&grain=1m&fill=zero&from=1800-01-01&to=2100-01-01&limit=1000000", nil)
	refused(t, "a huge limit", "GET /v1/cubes/audience/query?tenant=a&limit=99999999999", nil)
	if _, err := call(http.MethodPost, "/v1/streams/purchases/events?wait=true", fmt.Appendf(nil, `{"timestamp": %q, "site": "a", "orderId": "o", "visitor": "v"}`, now)); err != nil {
		t.Fatal(err)
	}
	refused(t, "a costly expression", "POST /v1/attribution/ads/conversions/o/try", zipped(fmt.Sprintf(`{"type": "linear", "eligible": %q}`, loop)))

	for _, idler := range idlers {
		must(t, idler.SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(idler); err != nil {
			t.Fatalf("a client that stopped sending still has its connection: %v", err)
		}
	}
	if peak := dev.peakMiB(); peak == 0 || peak > memoryMiB {
		t.Errorf("dev has ended, or has peaked at %d MiB", peak)
	} else {
		t.Logf("dev peaked at %d MiB", peak)
	}
}

// dawdle opens connections that stop in their headers, or in their bodies.
func dawdle(t *testing.T) (connections []net.Conn) {
	for i := range 600 {
		connection, err := net.Dial("tcp", apiAddress)
		must(t, err)
		t.Cleanup(func() { connection.Close() })
		_, err = io.WriteString(connection, "POST /v1/streams/purchases/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n"+strings.Repeat("\r\n{", i%2))
		must(t, err)
		connections = append(connections, connection)
	}
	return connections
}

// refused expects a 4xx, a 503 for want of memory, or a 200 that reports what was turned away.
func refused(t *testing.T, what, route string, body []byte) {
	var all sync.WaitGroup
	began := time.Now()
	for range 4 {
		all.Go(func() {
			method, path, _ := strings.Cut(route, " ")
			request, _ := http.NewRequest(method, "http://"+apiAddress+path, bytes.NewReader(body))
			request.Header.Set("Content-Encoding", "gzip")
			request.Header.Set("Content-Type", "application/json")
			response, err := client.Do(request)
			if err != nil {
				t.Errorf("%s to %s: %v", what, route, err)
				return
			}
			defer response.Body.Close()
			said, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
			reported := bytes.Contains(said, []byte(`"accepted":0`)) || bytes.Contains(said, []byte("expressionFailed")) || bytes.Contains(said, []byte("rejectedSpans"))
			if status := response.StatusCode; status/100 != 4 && status != http.StatusServiceUnavailable && !reported {
				t.Errorf("%s to %s: %d %.300s", what, route, status, said)
			}
		})
	}
	all.Wait()
	t.Logf("%v: %s to %s", time.Since(began).Round(10*time.Millisecond), what, route)
}
