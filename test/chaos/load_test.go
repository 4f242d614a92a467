//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/storage/stream"
)

const pace = 200 * time.Millisecond

type answer struct {
	status int
	body   []byte
}

var client, patientClient = &http.Client{Timeout: 20 * time.Second}, &http.Client{Timeout: 4 * time.Minute}

func call(method, path string, body []byte) (answer, error) {
	return callWith(client, method, path, body)
}

func callWith(client *http.Client, method, path string, body []byte) (answer, error) {
	request, err := http.NewRequest(method, "http://"+apiAddress+path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return answer{response.StatusCode, body}, err
}

// fetch fails the test on any refusal but an outage's.
func fetch[T any](t *testing.T, path string) (result T, _ error) {
	got, err := call(http.MethodGet, path, nil)
	if err != nil {
		return result, err
	}
	if got.status != http.StatusOK {
		if err = fmt.Errorf("%s: %d %s", path, got.status, got.body); got.status != http.StatusServiceUnavailable {
			t.Error(err)
		}
		return result, err
	}
	return result, json.Unmarshal(got.body, &result)
}

// load is three clients: one sends events, one writes documents, and one asks for reports. The first two retry until they are acknowledged.
type load struct {
	*platform
	stop    context.CancelFunc
	clients sync.WaitGroup

	ticks, failedWrites, reports atomic.Int64

	// sending guards the traffic, and is held for a whole tick.
	sending    sync.Mutex
	traffic    *traffic
	partitions int

	noting sync.Mutex
	sent   history
}

func (p *platform) startLoad(seed string) *load {
	ctx, stop := context.WithCancel(p.t.Context())
	l, documents := &load{platform: p, stop: stop, traffic: newTraffic(seed), partitions: 2}, newTraffic(seed+" documents")
	l.sent.idleAfter = 15 * time.Second // as in the sample
	eventually(p.t, func() error { _, err := call(http.MethodGet, "/readyz", nil); return err })
	repeat := func(every time.Duration, step func()) {
		l.clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(every) {
				step()
			}
		})
	}
	repeat(pace, func() {
		l.sending.Lock()
		defer l.sending.Unlock()
		l.send(l.traffic.tick(l.partitions))
	})
	repeat(2*pace, func() { l.send(history{patches: []patch{documents.patch()}}) })
	repeat(2*time.Second, l.checkReports)
	p.t.Cleanup(l.clients.Wait)
	return l
}

func (l *load) send(h history) {
	l.noting.Lock()
	l.sent = history{append(l.sent.fragments, h.fragments...), append(l.sent.purchases, h.purchases...), append(l.sent.spans, h.spans...), append(l.sent.patches, h.patches...), l.sent.idleAfter}
	l.noting.Unlock()
	for _, p := range h.patches {
		write(l, http.MethodPatch, fmt.Sprintf("/v1/documents/campaigns/%s/sources/%s?time=%s", p.campaign, p.source, p.time.Format(time.RFC3339Nano)), p.fields)
	}
	if len(h.purchases) > 0 {
		write(l, http.MethodPost, "/v1/streams/purchases/events", h.purchases)
	}
	if len(h.fragments) > 0 {
		if l.scatters {
			l.scatter(h.fragments)
		} else {
			write(l, http.MethodPost, "/v1/streams/fragments/events", h.fragments)
		}
		l.ticks.Add(1)
	}
	if len(h.spans) > 0 {
		write(l, http.MethodPost, "/v1/traces/platform/api/v2/spans", h.spans)
	}
}

// scatter produces as a client does that gives records no key. Each try goes to other partitions, and some are repeated.
func (l *load) scatter(fragments []fragment) {
	topic := names.Topic(l.manifests.Streams[0].Namespace, "fragments")
	for try := l.ticks.Load(); l.t.Context().Err() == nil; try++ {
		var records []stream.Record
		for i, f := range fragments {
			value, _ := json.Marshal(f)
			records = append(records, stream.Record{Partition: int32((try + int64(i)) % int64(l.partitions)), Value: value})
		}
		if l.Log.Append(l.t.Context(), topic, records) != nil {
			l.failedWrites.Add(1)
		} else if try%5 != 0 {
			return
		}
	}
}

func write[T any](l *load, method, path string, content T) {
	body, _ := json.Marshal(content)
	for ; l.t.Context().Err() == nil; time.Sleep(pace) {
		got, err := call(method, path, body)
		if err == nil && got.status != http.StatusServiceUnavailable {
			if got.status >= 300 || bytes.Contains(got.body, []byte(`"reason"`)) {
				l.t.Errorf("%s: %d %s", path, got.status, got.body)
			}
			return
		}
		l.failedWrites.Add(1)
	}
}

func (l *load) history() history {
	l.noting.Lock()
	defer l.noting.Unlock()
	return l.sent
}

// atRest finishes the page views that have begun, and sends nothing while change runs, which returns the number of partitions.
func (l *load) atRest(change func() int) {
	l.sending.Lock()
	defer l.sending.Unlock()
	for l.traffic.underWay() {
		l.send(l.traffic.tick(0))
	}
	l.partitions = change()
}

// finish returns all that was sent, which has all been acknowledged. A last fragment for each partition, an hour on and
// of a site that no one asks about, closes the sessions.
func (l *load) finish() history {
	l.stop()
	l.clients.Wait()
	l.atRest(func() int { return l.partitions })
	for _, held := range l.traffic.late {
		l.send(history{fragments: []fragment{held}})
	}
	var last []fragment
	for partition := range int32(l.partitions) {
		key := keyIn(partition, l.partitions, l.traffic.next)
		last = append(last, fragment{Timestamp: l.traffic.now.Add(time.Hour), Site: "end", PageViewID: key, MessageID: key})
	}
	write(l, http.MethodPost, "/v1/streams/fragments/events", last)
	h := l.history()
	l.t.Logf("%d fragments, %d purchases, %d spans and %d patches were sent, with %d retries; %d reports were checked on the way",
		len(h.fragments), len(h.purchases), len(h.spans), len(h.patches), l.failedWrites.Load(), l.reports.Load())
	if l.reports.Load() == 0 {
		l.t.Error("no report was answered on the way")
	}
	return h
}

// checkReports looks at the history after each answer, since nothing that was sent later can be in it.
func (l *load) checkReports() {
	r := reports[int(l.ticks.Load())%len(reports)]
	if r.provisional {
		return
	}
	got, err := r.ask(l.t)
	if err != nil {
		return
	}
	l.reports.Add(1)
	sent := r.expect(newOracle(l.history()))
	for key, figure := range got {
		if figure > sent[key]+tolerance {
			l.t.Errorf("%s: %s is %v, and only %v was sent", r.path, key, figure, sent[key])
		}
	}
}
