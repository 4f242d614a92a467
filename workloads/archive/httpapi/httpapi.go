// Package httpapi serves the operations of package archive over HTTP.
package httpapi

import (
	_ "embed"
	"net/http"
	"time"

	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/archive"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(archive.Kind(), routes, adapter.API{Path: "archives", OpenAPI: description})
}

type merged struct {
	Covered bool `json:"covered"`
}

func routes(a *archive.Archive, backend workload.Backend) []adapter.Route {
	s := a.Open(backend)
	days := func(r *adapter.Request) (archive.Inventory, error) {
		span, err := calendar.ParseSpan(r.Query.Get("from"), r.Query.Get("to"), time.UTC, time.Now())
		if err != nil {
			return archive.Inventory{}, err
		}
		return s.Days(r.Context(), span)
	}
	merge := func(r *adapter.Request) (merged, error) { return merged{true}, s.Merge(r.Context()) }
	return []adapter.Route{
		{Method: http.MethodGet, Path: "/days", Scope: protocol.ScopeQuery, AllTenants: true, Parameters: []string{"from", "to"}, Handle: adapter.JSON(days)},
		{Method: http.MethodPost, Path: "/merge", Scope: protocol.ScopeAdmin, AllTenants: true, Handle: adapter.JSON(merge)},
	}
}
