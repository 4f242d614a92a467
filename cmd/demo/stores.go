package demo

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/client"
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
