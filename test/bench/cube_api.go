package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// pagesAtOnce is how many pages share the first two of their seven digits, and are asked for together.
const pagesAtOnce = 100_000

const cubePath = "/v1/cubes/audience"

// cubeAPI is the cube, as `widerow api` or `widerow dev` serves it.
type cubeAPI struct{ api }

// row is a row of a result. A dimension that the query does not group by is empty.
type row struct {
	Time time.Time

	URL, Category, Author, Country string
	Device, Referrer               string

	Views, Engaged, Revenue, Scroll, Visitors float64
}

func (a cubeAPI) query(ctx context.Context, q query) ([]row, error) {
	return queryRows[row](ctx, a.api, cubePath, q)
}

// rollUp covers all that is committed, and runs again after the grace period to drop what that replaced.
func (a cubeAPI) rollUp(ctx context.Context) error {
	if _, err := a.call(ctx, http.MethodPost, cubePath+"/rollup", nil); err != nil {
		return fmt.Errorf("roll-up: %w", err)
	}
	time.Sleep(1500 * time.Millisecond)
	_, err := a.call(ctx, http.MethodPost, cubePath+"/rollup", nil)
	return err
}

// check compares every hourly slice in a dataset's period with the oracle.
func (a cubeAPI) check(ctx context.Context, d dataset, want answers) error {
	var mu sync.Mutex
	got, began := answers{}, time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(d.tenants, 2))
	for tenant := range d.tenants {
		for _, g := range d.checked {
			for _, q := range hourlyQueries(d, siteName(tenant), g) {
				group.Go(func() error {
					rows, err := a.query(ctx, q)
					mu.Lock()
					defer mu.Unlock()
					for _, r := range rows {
						s := slice{q.Tenant, r.Time.Unix(), g.name, r.URL + r.Category + r.Author + r.Country, r.Device + r.Referrer}
						got[s] = totals{got[s].views + r.Views, r.Engaged, r.Revenue, r.Scroll, r.Visitors} // A row that comes twice shows.
					}
					return err
				})
			}
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	log.Printf("    read back %d slices in %.1f s", len(got), time.Since(began).Seconds())
	return want.check(got)
}

// hourlyQueries together ask for all of a site's slices of a grouping, each within a query's memory budget.
func hourlyQueries(d dataset, site string, g grouping) (queries []query) {
	q := query{Tenant: site, By: g.dimensions, Grain: "hour", Limit: 1_000_000}
	q.From, q.To = d.period()
	if g.name != pages.name || d.pages() <= pagesAtOnce {
		return []query{q}
	}
	for first := 0; first < d.pages(); first += pagesAtOnce {
		q.Where = map[string]filter{"url": {Prefix: fmt.Sprintf("%s%02d", urlPrefix(site), first/pagesAtOnce)}}
		queries = append(queries, q)
	}
	return queries
}
