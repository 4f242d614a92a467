package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/workloads/document"
	"github.com/widerow/widerow/workloads/document/httpapi"
)

var documentScenarios = []scenario{
	{"parts", "parts of new documents from a stream, against raw inserts", (*bench).documentParts},
	{"documents", "reading a document of three sources, and a report of 10,000 rows with a lookup", (*bench).documentReads},
}

const documentManifests = `apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: exports}
---
apiVersion: widerow.dev/v1alpha1
kind: DocumentStore
metadata: {name: campaigns}
spec:
  sources:
  - {name: erp, input: {streamRef: {name: exports}, filter: 'event.from == 0'}}
  - {name: crm, input: {streamRef: {name: exports}, filter: 'event.from == 1'}}
  - {name: adserver, input: {streamRef: {name: exports}, filter: 'event.from == 2'}}
  fields: [{name: status, rule: latest}, {name: tags, rule: union}]
---
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: sales}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: revenue}
spec:
  input: {streamRef: {name: sales}}
  dimensions: [{name: campaign}]
  metrics: [{name: revenue, type: sum}]
  lookups: [{name: advertiser, dimension: campaign, documentStoreRef: {name: campaigns}}]
`

func campaignID(n int) string { return fmt.Sprint("campaign-", n) }

// advertiserOf gives every campaign its own, so that a report by advertiser has as many rows as one by campaign.
func advertiserOf(n int) string { return fmt.Sprint("advertiser-", n) }

// loadDocuments deploys a store, and times a worker that stores a part of each document from so many sources. The caller removes it.
func (b *bench) loadDocuments(ctx context.Context, documents, sources int) (*deployed, outcome, error) {
	d, err := b.deploy(ctx, documentManifests)
	if err != nil {
		return nil, outcome{}, err
	}
	err = b.fill(ctx, d.streams["exports"], func(yield func(key, value []byte) bool) {
		for part := range documents * sources {
			n, from := part%documents, part/documents
			value := fmt.Appendf(nil, `{"timestamp":%d,"from":%d,"id":%q,"advertiser":%q,"status":"s%[2]d","tags":["all","t%[2]d"],"own%[2]d":%[5]d}`,
				1709985600000+int64(part), from, campaignID(n), advertiserOf(n), n)
			if !yield(value, value) {
				return
			}
		}
	})
	var result outcome
	if err == nil {
		result, err = d.workloads["campaigns"].drain(ctx, documents*sources)
	}
	if err != nil {
		d.remove()
	}
	return d.workloads["campaigns"], result, err
}

// documentSide calls the route's handler in this process, for a random document of so many sources.
func documentSide(ctx context.Context, w *deployed, documents, sources int) side {
	routes := httpapi.Routes(w.built.(*document.Documents), w.definition.Backend(w.store, nil))
	get := routes[slices.IndexFunc(routes, func(r adapter.Route) bool { return r.Method == http.MethodGet && r.Path == "/{id}" })]
	return side{"a document", func() (outcome, error) {
		n, recorder, request := rand.N(documents), httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		request.SetPathValue("id", campaignID(n))
		return answerSide("", func() (*httptest.ResponseRecorder, error) { return recorder, get.Serve(recorder, request, "", nil) }, func(r *httptest.ResponseRecorder) error {
			var answer struct {
				Document struct {
					Advertiser, Status string
					Tags               []string
				}
			}
			err := json.Unmarshal(r.Body.Bytes(), &answer)
			if d := answer.Document; err == nil && (d.Advertiser != advertiserOf(n) || d.Status != fmt.Sprint("s", sources-1) || len(d.Tags) != 1+sources) {
				return fmt.Errorf("a wrong document: %s", r.Body)
			}
			return err
		}).run()
	}}
}

func (b *bench) documentParts(ctx context.Context) error {
	parts := b.scaled(300_000)
	all, err := inTurn(b.rounds, b.warmed(side{"streamed parts", func() (outcome, error) {
		w, result, err := b.loadDocuments(ctx, parts, 1)
		if err != nil {
			return result, err
		}
		defer w.remove()
		_, err = inTurn(500, documentSide(ctx, w, parts, 1))
		return result, err
	}}), b.rawInserts(ctx))
	if err != nil {
		return err
	}
	b.note("streamed parts, each of a new document", all[0].rate.median(), "parts/s")
	b.note("worker memory", all[0].peak.median(), "MiB")
	b.note("raw inserts", all[1].rate.median(), "rows/s")
	b.atLeast("streamed parts over raw inserts", all[0].rate.over(all[1].rate), 0.8, times)
	return nil
}

func (b *bench) documentReads(ctx context.Context) error {
	const documents, sources = 10_000, 3
	w, _, err := b.loadDocuments(ctx, documents, sources)
	if err != nil {
		return err
	}
	defer w.remove()
	statement := "SELECT value FROM " + w.definition.Keyspace() + ".parts WHERE tenant = ? AND id = ?"
	all, err := b.repeatQueries(100, []side{documentSide(ctx, w, documents, sources), {"its partition", func() (outcome, error) {
		return b.rawRead(ctx, "", sources, cqlRead{statement, []any{[]byte("/"), campaignID(rand.N(documents))}}).run()
	}}})
	if err != nil {
		return err
	}
	b.note("a document of three sources", 1000*all[0].seconds.median(), "ms")
	b.atMost("a document, over a raw read of its partition", all[0].seconds.over(all[1].seconds), 3, times)
	return b.lookupReports(ctx, w.workloads["revenue"], documents)
}

func (b *bench) lookupReports(ctx context.Context, cube *deployed, campaigns int) error {
	day := time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC)
	err := b.fill(ctx, cube.streams["sales"], func(yield func(key, value []byte) bool) {
		for n := range campaigns {
			if value := fmt.Appendf(nil, `{"timestamp":%d,"campaign":%q,"revenue":%d}`, day.UnixMilli(), campaignID(n), n); !yield(value, value) {
				return
			}
		}
	})
	if err == nil {
		_, err = cube.drain(ctx, campaigns)
	}
	if err != nil {
		return err
	}
	var sides []side
	for _, by := range [][]string{{"campaign"}, {"campaign", "advertiser"}, {"advertiser"}} {
		q := query{By: by, From: day, To: day.AddDate(0, 0, 1), Limit: campaigns}
		sides = append(sides, answerSide(fmt.Sprint("a report by ", by), func() ([]byte, error) { return cube.api.ask(ctx, "/v1/cubes/revenue", q) },
			func(answer []byte) error { return checkLookedUp(answer, by, campaigns) }))
	}
	cold, err := sides[1].run()
	if err != nil {
		return err
	}
	all, err := b.timeQueries(sides...)
	if err != nil {
		return err
	}
	b.note(sides[0].name, 1000*all[0].seconds.median(), "ms")
	b.note("the first report with the lookup", 1000*cold.seconds, "ms")
	for i := 1; i < len(sides); i++ {
		b.atMost(sides[i].name+", warm, over one without", all[i].seconds.over(all[0].seconds), 2, times)
	}
	return nil
}

func checkLookedUp(answer []byte, by []string, campaigns int) error {
	rows, err := decodeRows[struct {
		Campaign, Advertiser string
		Revenue              int
	}](answer)
	for _, row := range rows {
		if slices.Contains(by, "campaign") && row.Campaign != campaignID(row.Revenue) || slices.Contains(by, "advertiser") && row.Advertiser != advertiserOf(row.Revenue) {
			return fmt.Errorf("a wrong row: %+v", row)
		}
	}
	if err == nil && len(rows) != campaigns {
		return fmt.Errorf("there are %d rows", len(rows))
	}
	return err
}
