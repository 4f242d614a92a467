// Package httpapi serves the operations of package document over HTTP.
package httpapi

import (
	"context"
	_ "embed"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/document"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(document.Kind(), Routes, adapter.API{Path: "documents", OpenAPI: description})
}

const maxFetchBytes = 16 << 20

// Routes returns those of one document store.
func Routes(d *document.Documents, backend workload.Backend) []adapter.Route {
	h := handlers{d.Open(backend)}
	const part = "/{id}/sources/{source}"
	return adapter.WithIDs(
		adapter.On(http.MethodGet, "", protocol.ScopeReadRaw, adapter.JSON(h.list), "id", "limit", "cursor"),
		adapter.On(http.MethodPost, "", protocol.ScopeReadRaw, adapter.JSON(h.fetch)),
		adapter.On(http.MethodGet, "/{id}", protocol.ScopeReadRaw, adapter.JSON(h.get)),
		adapter.On(http.MethodDelete, "/{id}", protocol.ScopeErase, adapter.NoContent(h.delete)),
		adapter.On(http.MethodPut, part, protocol.ScopeWrite, withBody(h.Put), "time"),
		adapter.On(http.MethodPatch, part, protocol.ScopeWrite, withBody(h.Patch), "time"),
		adapter.On(http.MethodDelete, part, protocol.ScopeWrite, adapter.NoContent(h.withdraw), "time"),
	)
}

type handlers struct{ *document.Service }

func (h handlers) get(r *adapter.Request) (document.Document, error) {
	return h.Get(r.Context(), r.Tenant, r.ID())
}

func (h handlers) delete(r *adapter.Request) error { return h.Delete(r.Context(), r.Tenant, r.ID()) }

func (h handlers) list(r *adapter.Request) (document.Page, error) {
	if r.Query.Has("id") && (r.Query.Has("limit") || r.Query.Has("cursor")) {
		return document.Page{}, problem.Invalid.Errorf("id= fetches just those documents; leave out limit and cursor, which are for listing")
	}
	if r.Query.Has("id") {
		return h.Fetch(r.Context(), r.Tenant, r.Query["id"])
	}
	limit, err := adapter.Count(r.Query, "limit", document.DefaultLimit, document.MaxLimit)
	if err != nil {
		return document.Page{}, err
	}
	return h.List(r.Context(), r.Tenant, r.Query.Get("cursor"), limit)
}

func (h handlers) fetch(r *adapter.Request) (document.Page, error) {
	charge, release := r.Intake.Reserve(r.Context())
	defer release()
	body, err := adapter.Body(r.Request, maxFetchBytes, charge)
	if err == nil {
		body, err = adapter.AsText(body)
	}
	if err != nil {
		return document.Page{}, err
	}
	ids, ok := readIDs(body)
	if !ok {
		return document.Page{}, problem.Invalid.Errorf(`a POST here fetches documents, and its body is like {"ids":["a","b"]}; to write one, PUT to …/ID/sources/SOURCE`)
	}
	return h.Fetch(r.Context(), r.Tenant, ids)
}

// readIDs stops one past the limit, where a plain slice would first hold millions.
func readIDs(body []byte) (ids []string, ok bool) {
	var asked struct {
		IDs *[document.MaxLimit + 1]json.RawMessage
	}
	if json.Unmarshal(body, &asked) != nil || asked.IDs == nil {
		return nil, false
	}
	for i := 0; i < len(asked.IDs) && asked.IDs[i] != nil; i++ {
		if ids = append(ids, ""); json.Unmarshal(asked.IDs[i], &ids[i]) != nil {
			return nil, false
		}
	}
	return ids, true
}

func (h handlers) withdraw(r *adapter.Request) error {
	change, err := readChange(r)
	if err != nil {
		return err
	}
	return h.Withdraw(r.Context(), change)
}

func withBody(operation func(context.Context, document.Change, json.RawMessage) error) adapter.Handler {
	return adapter.NoContent(func(r *adapter.Request) error {
		change, err := readChange(r)
		if err != nil {
			return err
		}
		body, err := adapter.Text(r.Request, event.MaxBytes)
		if err != nil {
			return err
		}
		return operation(r.Context(), change, body)
	})
}

func readChange(r *adapter.Request) (document.Change, error) {
	change := document.Change{Tenant: r.Tenant, ID: r.ID(), Source: r.PathValue("source")}
	if r.Query.Get("time") == "" {
		return change, nil
	}
	known, err := calendar.ParseTime("time", r.Query.Get("time"), time.UTC, time.Now(), time.Time{})
	change.Time = &known
	return change, err
}
