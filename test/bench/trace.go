package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

var traceScenarios = []scenario{
	{"spans", "fetching, searching and storing spans, against Zipkin on the same Cassandra", (*bench).traceSpans},
}

const (
	traceManifest = `apiVersion: widerow.dev/v1alpha1
kind: TraceStore
metadata: {name: apps}
spec: {retention: 7d, indexedTags: [region, http.path]}
`
	tracesPath  = "/v1/traces/apps"
	spanClients = 8
)

// spanSender sends traces that follow on from those it has sent.
type spanSender struct {
	traceTraffic
	posts int
	// refused counts answers of 503, after which it sends the request again.
	refused atomic.Int64
}

// send posts so many spans, at most at a rate.
func (s *spanSender) send(ctx context.Context, to api, prefix string, spans int, rate float64) error {
	first, posts, began := s.posts, spans/spansPerTrace/tracesPerPost, time.Now()
	s.posts += posts
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(spanClients)
	for i := 0; i < posts && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(began.Add(time.Duration(float64(i*spansPerTrace*tracesPerPost) / rate * float64(time.Second)))))
		group.Go(func() error {
			for body := s.post(first + i); ; s.refused.Add(1) {
				_, err := to.call(ctx, http.MethodPost, prefix+"/api/v2/spans", body)
				if r, refused := errors.AsType[*refusal](err); !refused || r.status != http.StatusServiceUnavailable {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// storeSpans deploys a store, and times spans from the first request until the last is committed. The caller removes it.
func (b *bench) storeSpans(ctx context.Context, traffic traceTraffic, spans int) (*deployed, outcome, error) {
	d, err := b.deploy(ctx, traceManifest)
	if err != nil {
		return nil, outcome{}, err
	}
	w, sender := d.workloads["apps"], &spanSender{traceTraffic: traffic}
	result, err := w.timeWorker(ctx, spans, func(worker *process) error {
		if err := sender.send(ctx, d.api, tracesPath, spans, math.Inf(1)); err != nil {
			return err
		}
		return w.awaitCommits(ctx, worker)
	})
	if err == nil {
		err = w.checkCalls(ctx, sender.posts*tracesPerPost)
	}
	if err != nil {
		d.remove()
	}
	return w, result, err
}

// checkCalls shows that no trace was dropped or counted twice, and reads some back.
func (w *deployed) checkCalls(ctx context.Context, traces int) error {
	body, err := w.api.call(ctx, http.MethodGet, tracesPath+"/api/v2/dependencies", nil)
	var links []struct{ CallCount int }
	if err == nil {
		err = json.Unmarshal(body, &links)
	}
	calls := 0
	for _, link := range links {
		calls += link.CallCount
	}
	if err == nil && calls != 4*traces {
		return fmt.Errorf("%d traces have %d calls", traces, calls)
	}
	_, fetchErr := inTurn(500, fetchSide(ctx, "a sample of the traces", w.api, tracesPath, traces))
	return errors.Join(err, fetchErr)
}

type foundSpan struct{ TraceID string }

func fetchSide(ctx context.Context, name string, from api, prefix string, traces int) side {
	return answerSide(name, func() ([]byte, error) {
		return from.call(ctx, http.MethodGet, prefix+"/api/v2/trace/"+traceIDOf(rand.N(traces)), nil)
	}, func(body []byte) error {
		var spans []foundSpan
		if err := json.Unmarshal(body, &spans); err != nil || len(spans) == spansPerTrace {
			return err
		}
		return fmt.Errorf("a trace has %d spans", len(spans))
	})
}

var traceSearches = []struct {
	name, query string
	matches     func(traceShape) bool
}{
	{"by service", "serviceName=front1", func(s traceShape) bool { return s.service == 1 }},
	{"by service and span name", "serviceName=front1&spanName=page3", func(s traceShape) bool { return s.service == 1 && s.name == 3 }},
	{"by service and tag", "serviceName=front1&annotationQuery=region%3Dr7", func(s traceShape) bool { return s.service == 1 && s.region == 7 }},
	{"by service and duration", "serviceName=front1&minDuration=900000", func(s traceShape) bool { return s.service == 1 && s.duration >= 900_000 }},
}

// searchSide wants the first ten of the traces that match, or, unless exact, any of them.
func searchSide(ctx context.Context, name string, from api, path string, matching []string, exact bool) side {
	return answerSide(name, func() ([]byte, error) { return from.call(ctx, http.MethodGet, path, nil) }, func(body []byte) error {
		var traces [][]foundSpan
		err := json.Unmarshal(body, &traces)
		right := len(traces) == min(10, len(matching)) || !exact && len(traces) > 0
		for i, spans := range traces {
			at := slices.Index(matching, spans[0].TraceID)
			right = right && len(spans) == spansPerTrace && (at == i || !exact && at >= 0)
		}
		if err == nil && !right {
			return fmt.Errorf("a wrong answer for %s: %.500s", path, body)
		}
		return err
	})
}

func (b *bench) traceSpans(ctx context.Context) error {
	peer, err := b.startZipkin(ctx)
	if err != nil {
		return err
	}
	defer peer.remove()
	traffic, asked := traceTraffic{time.Now().Add(-2 * time.Hour)}, max(b.scaled(60_000), 10_000)
	sender := &spanSender{traceTraffic: traffic}
	for _, rate := range []float64{400, 1000} { // its JVM starts slowly
		if err := sender.send(ctx, peer.api, "", asked/2, rate); err != nil {
			return err
		}
	}
	if err := b.traceQueries(ctx, peer, traffic, sender.posts*tracesPerPost); err != nil {
		return err
	}
	var rates series
	for range b.rounds {
		rate, err := peer.highestRate(ctx, sender, max(time.Duration(b.scale*float64(20*time.Second)), 2*time.Second))
		if err != nil {
			return err
		}
		rates = append(rates, rate)
	}
	highest := rates.median()
	peer.server.stop()
	all, err := inTurn(b.rounds, side{"spans", func() (outcome, error) {
		w, result, err := b.storeSpans(ctx, traffic, b.scaled(2_000_000))
		if err == nil {
			w.remove()
		}
		return result, err
	}})
	if err != nil {
		return err
	}
	b.note("stored, from HTTP to the commit", all[0].rate.median(), "spans/s")
	b.note("worker memory", all[0].peak.median(), "MiB")
	b.note("Zipkin's highest rate with none dropped", highest, "spans/s")
	b.atLeast("stored, over that", all[0].rate.median()/highest, 5, times)
	return nil
}

func (b *bench) traceQueries(ctx context.Context, peer zipkin, traffic traceTraffic, traces int) error {
	if lost, err := peer.dropped(ctx); err != nil || lost > 0 {
		return errors.Join(err, fmt.Errorf("of the spans to search, Zipkin dropped %.0f", lost))
	}
	w, _, err := b.storeSpans(ctx, traffic, traces*spansPerTrace)
	if err != nil {
		return err
	}
	defer w.remove()
	pairs := [][]side{{fetchSide(ctx, "fetching a trace", w.api, tracesPath, traces), fetchSide(ctx, "Zipkin", peer.api, "", traces)}}
	for _, search := range traceSearches {
		var matching []string
		for n := traces - 1; n >= 0; n-- {
			if search.matches(shapeOf(n)) {
				matching = append(matching, traceIDOf(n))
			}
		}
		path := "/api/v2/traces?limit=10&" + search.query
		pairs = append(pairs, []side{
			searchSide(ctx, "searching "+search.name, w.api, tracesPath+path, matching, true), searchSide(ctx, "Zipkin", peer.api, path, matching, false),
		})
	}
	for _, pair := range pairs {
		if _, err := inTurn(b.scaled(1000), pair...); err != nil { // Zipkin's JVM needs a longer warm-up
			return err
		}
		all, err := b.timeShortQueries(pair...)
		if err != nil {
			return err
		}
		b.note(pair[0].name, 1000*all[0].seconds.median(), "ms")
		b.atMost(pair[0].name+", over Zipkin's time", all[0].seconds.over(all[1].seconds), 1, times)
	}
	return nil
}
