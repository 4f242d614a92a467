// Package httpapi serves the operations of package cube over HTTP.
package httpapi

import (
	_ "embed"
	"net/http"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/cube"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(cube.Kind(), routes, adapter.API{Path: "cubes", OpenAPI: description, Outline: adapter.OutlineOf[protocol.ReportOutline]})
}

type rolledUp struct {
	Covered bool `json:"covered"`
}

func routes(c *cube.Cube, backend workload.Backend) []adapter.Route {
	s := c.Open(backend)
	return append(adapter.Queries("/query", s.Query), adapter.Route{
		Method: http.MethodPost, Path: "/rollup", Scope: protocol.ScopeAdmin, AllTenants: true, AnyParameters: true,
		Handle: adapter.JSON(func(r *adapter.Request) (rolledUp, error) { return rolledUp{true}, s.RollUp(r.Context()) }),
	})
}
