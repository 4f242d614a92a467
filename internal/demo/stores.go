package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/openzipkin/zipkin-go/model"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/client"
	"github.com/widerow/widerow/internal/workload"
)

const historyTraces = 1000

// feedStores gives spans to each trace store, and parts to a document store that is named campaigns. Neither reads a stream.
func feedStores(ctx context.Context, c *client.Client, catalog workload.Catalog, seed uint64) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, d := range catalog.Workloads {
		query := url.Values{}
		if d.Common.Tenancy == v1alpha1.TenancyPerTenant {
			query.Set("tenant", Tenants[0])
		}
		switch {
		case d.Common.Suspend:
		case d.Kind == "trace":
			group.Go(func() error { return sendTraces(ctx, c, "/v1/traces/"+d.Name+"/api/v2/spans", query, seed) })
		case d.String() == "document/campaigns" && len(d.Streams) == 0:
			group.Go(func() error { return sendCampaigns(ctx, c, d, query) })
		}
	}
	return group.Wait()
}

// campaignPart is what one system knows. They disagree, so that a document shows its rules at work.
type campaignPart struct {
	Advertiser  string   `json:"advertiser,omitempty"`
	Status      string   `json:"status"`
	Tags        []string `json:"tags,omitempty"`
	Budget      int      `json:"budget,omitempty"`
	Impressions int      `json:"impressions,omitempty"`
}

func sendCampaigns(ctx context.Context, c *client.Client, d workload.Definition, query url.Values) error {
	var spec v1alpha1.DocumentStoreSpec
	if err := json.Unmarshal(d.Spec, &spec); err != nil {
		return err
	}
	for i, id := range campaigns {
		advertiser := advertisers[i%len(advertisers)]
		parts := []campaignPart{
			{Advertiser: advertiser + " Ltd", Status: "invoiced", Budget: 5000 * (len(campaigns) - i)},
			{Advertiser: advertiser, Status: "booked", Tags: []string{categories[i%len(categories)], "direct"}},
			{Status: "live", Tags: []string{"display", "direct"}, Impressions: 90_000 / (i + 1)},
		}
		for n, source := range spec.Sources[:min(len(spec.Sources), len(parts))] {
			query.Set("time", time.Now().AddDate(0, 0, 3*n-historyDays).UTC().Format(time.RFC3339))
			if err := client.Submit(ctx, c, http.MethodPut, fmt.Sprintf("/v1/documents/%s/%s/sources/%s", d.Name, id, source.Name), query, parts[n]); err != nil {
				return err
			}
		}
	}
	return nil
}

// operation is a span of the made-up site, and those that it causes, one after another.
type operation struct {
	service, name string
	work          time.Duration
	calls         []operation
}

var (
	lookUp = operation{"cache", "get", 400 * time.Microsecond, nil}
	fetch  = operation{"database", "select", 4 * time.Millisecond, nil}
	bid    = operation{"ads", "run auction", 9 * time.Millisecond, []operation{{"profiles", "get segments", 2 * time.Millisecond, []operation{lookUp}}, {"exchange", "bid", 25 * time.Millisecond, nil}}}
	read   = operation{"gateway", "get /story", 3 * time.Millisecond, []operation{{"articles", "render", 12 * time.Millisecond, []operation{lookUp, fetch}}, bid}}
	search = operation{"gateway", "get /search", 2 * time.Millisecond, []operation{{"search", "query", 30 * time.Millisecond, []operation{{"articles", "summaries", 5 * time.Millisecond, []operation{fetch}}}}}}
	buy    = operation{"gateway", "post /checkout", 3 * time.Millisecond, []operation{{"checkout", "place order", 8 * time.Millisecond, []operation{
		{"profiles", "get account", 2 * time.Millisecond, []operation{fetch}}, {"payments", "charge", 90 * time.Millisecond, nil}, {"database", "insert", 6 * time.Millisecond, nil},
	}}}}
	requests = []operation{read, read, read, search, buy}
)

func sendTraces(ctx context.Context, c *client.Client, path string, query url.Values, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	send := func(starts ...time.Time) error {
		t := tracer{random: random}
		for _, start := range starts {
			t.trace = model.TraceID{High: random.Uint64(), Low: random.Uint64()}
			t.run(requests[random.IntN(len(requests))], nil, start)
		}
		return client.Submit(ctx, c, http.MethodPost, path, query, t.spans)
	}
	past := make([]time.Time, historyTraces)
	for i := range past { // most are recent, as that is where a search looks
		share := float64(i+1) / historyTraces
		past[i] = time.Now().Add(-time.Duration(share * share * share * float64(historyDays*24*time.Hour)))
	}
	if err := send(past...); err != nil {
		return err
	}
	return everySecond(ctx, func(now time.Time) error { return send(now.Add(-time.Second)) })
}

type tracer struct {
	random *rand.Rand
	trace  model.TraceID
	spans  []model.SpanModel
}

// run adds an operation's spans, and returns when it ends.
func (t *tracer) run(op operation, parent *model.ID, start time.Time) time.Time {
	id, work := model.ID(t.random.Uint64()|1), time.Duration(float64(op.work)*(0.6+0.4*t.random.ExpFloat64()))
	end := start.Add(work / 3)
	for _, call := range op.calls {
		end = t.run(call, &id, end)
	}
	end = end.Add(work - work/3)
	span := model.SpanModel{
		SpanContext: model.SpanContext{TraceID: t.trace, ID: id, ParentID: parent}, Name: op.name, Kind: model.Server,
		Timestamp: start, Duration: end.Sub(start), LocalEndpoint: &model.Endpoint{ServiceName: op.service},
		Tags: map[string]string{"host": fmt.Sprintf("%s-%d", op.service, 1+t.random.IntN(3))},
	}
	if op.service == "payments" && t.random.IntN(5) == 0 {
		span.Tags["error"] = "the card was declined"
	}
	t.spans = append(t.spans, span)
	return end
}
