package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// pagesAtOnce is how many pages share the first two of their seven digits, and are asked for together.
const pagesAtOnce = 100_000

// cubeAPI is the cube, as `widerow api` or `widerow dev` serves it.
type cubeAPI struct {
	server *process
	token  string
}

type query struct {
	Tenant  string            `json:"tenant"`
	By      []string          `json:"by,omitempty"`
	Metrics []string          `json:"metrics,omitempty"`
	Where   map[string]filter `json:"where,omitempty"`
	From    time.Time         `json:"from,omitzero"`
	To      time.Time         `json:"to,omitzero"`
	Grain   string            `json:"grain,omitempty"`
	Order   []string          `json:"order,omitempty"`
	Limit   int               `json:"limit,omitempty"`
}

type filter struct {
	Prefix string `json:"prefix"`
}

// row is a row of a result. A dimension that the query does not group by is empty.
type row struct {
	Time time.Time

	URL, Category, Author, Country string
	Device, Referrer               string

	Views, Engaged, Revenue, Scroll, Visitors float64
}

// refusal is an answer other than 200.
type refusal struct {
	status int
	body   string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("status %d: %s", r.status, strings.TrimSpace(r.body))
}

func (a cubeAPI) post(ctx context.Context, route string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.server.address+"/v1/cubes/audience/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, a.server.blame(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, &refusal{response.StatusCode, string(answer)}
	}
	return answer, err
}

func (a cubeAPI) query(ctx context.Context, q query) ([]row, error) {
	body, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	answer, err := a.post(ctx, "query", body)
	if err != nil {
		return nil, fmt.Errorf("query %s: %w", body, err)
	}
	var result struct{ Rows []row }
	err = json.Unmarshal(answer, &result)
	return result.Rows, err
}

// rollUp covers all that is committed, and runs again after the grace period to drop what that replaced.
func (a cubeAPI) rollUp(ctx context.Context) error {
	if _, err := a.post(ctx, "rollup", nil); err != nil {
		return fmt.Errorf("roll-up: %w", err)
	}
	time.Sleep(1500 * time.Millisecond)
	_, err := a.post(ctx, "rollup", nil)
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
