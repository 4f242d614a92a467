// Package httpapi serves the operations of package timeseries over HTTP.
package httpapi

import (
	_ "embed"
	"slices"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/timeseries"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(timeseries.Kind(), routes, adapter.API{Path: "series", OpenAPI: description, Outline: adapter.OutlineOf[protocol.ReportOutline]})
}

func routes(series *timeseries.Series, backend workload.Backend) []adapter.Route {
	s := series.Open(backend)
	return slices.Concat(adapter.Queries("/query", s.Query), adapter.Queries("/slices", s.Slices))
}
