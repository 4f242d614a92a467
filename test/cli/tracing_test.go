package cli

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const tracedShop = `apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: orders}
spec: {useArrivalTime: true, partitions: 1}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: sales}
spec: {input: {streamRef: {name: orders}}, metrics: [{name: orders, type: count}], rollup: {schedule: "0 0 30 2 *"}} # never, as it would add a span
---
apiVersion: widerow.dev/v1alpha1
kind: TraceStore
metadata: {name: platform}
spec: {workers: {flushInterval: 50ms}}
`

// ownSpans counts Widerow's spans by their name and resource.
func (u *user) ownSpans() map[string]int {
	request, err := http.NewRequestWithContext(u.Context(), http.MethodGet, u.server+"/v1/traces/platform/api/v2/traces?serviceName=widerow&limit=1000", nil)
	u.must(err)
	response, err := http.DefaultClient.Do(request)
	u.must(err)
	defer response.Body.Close()
	var traces [][]struct {
		Name string
		Tags map[string]string
	}
	u.must(json.NewDecoder(response.Body).Decode(&traces))
	counts := map[string]int{}
	for _, span := range slices.Concat(traces...) {
		counts[strings.TrimSpace(span.Name+" "+span.Tags["widerow.resource"])]++
	}
	return counts
}

func TestWiderowTracesItselfWithoutFeedingOnIt(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.write("shop.yaml", tracedShop)
	u.expect("dev -f shop.yaml --listen 127.0.0.1:0 --trace-to nowhere", "", 1, `no TraceStore named "nowhere"`)
	u.dev("-f shop.yaml --trace-to platform")
	u.run("send orders --wait " + u.write("orders.json", `{"order":1}`))
	u.run("rollup sales")
	u.run("query sales")
	want := []string{"commit", "flush cube/sales", "ingest stream/orders", "prepare", "query cube/sales", "rollup cube/sales", "write"}
	u.eventually("each sort of work has a span", func() bool {
		counts := u.ownSpans()
		return !slices.ContainsFunc(want, func(name string) bool { return counts[name] == 0 })
	})
	time.Sleep(1500 * time.Millisecond) // longer than an export waits
	before := u.ownSpans()
	time.Sleep(2500 * time.Millisecond)
	if after := u.ownSpans(); !maps.Equal(before, after) {
		t.Errorf("with no work to trace, the spans went from %v to %v", before, after)
	}
}
