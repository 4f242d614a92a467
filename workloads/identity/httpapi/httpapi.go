// Package httpapi serves the operations of package identity over HTTP.
package httpapi

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/identity"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(identity.Kind(), Routes, adapter.API{Path: "graphs", OpenAPI: description, Outline: adapter.OutlineOf[outline]})
}

type outline struct {
	Left  side `json:"left"`
	Right side `json:"right"`
}

type side struct {
	Name  string `json:"name"`
	Field string `json:"field,omitempty"`
}

// Routes returns those of one graph.
func Routes(g *identity.Graph, backend workload.Backend) []adapter.Route {
	h := handlers{g.Open(backend)}
	return adapter.WithIDs(
		adapter.On(http.MethodGet, "/{side}/{id}", protocol.ScopeReadRaw, adapter.JSON(h.neighbors), "limit"),
		adapter.On(http.MethodGet, "/{side}/{id}/cluster", protocol.ScopeReadRaw, adapter.JSON(h.cluster), "maxNodes"),
		adapter.On(http.MethodGet, "/{side}/{id}/chain", protocol.ScopeReadRaw, adapter.JSON(h.chain), "to", "maxNodes"),
		adapter.On(http.MethodDelete, "/{side}/{id}", protocol.ScopeErase, adapter.NoContent(h.erase)),
	)
}

type handlers struct{ *identity.Service }

func nodeOf(r *adapter.Request) identity.Node {
	return identity.Node{Side: r.PathValue("side"), ID: r.ID()}
}

func (h handlers) neighbors(r *adapter.Request) (identity.Neighbors, error) {
	limit, err := adapter.Count(r.Query, "limit", identity.DefaultLimit, identity.MaxLimit)
	if err != nil {
		return identity.Neighbors{}, err
	}
	return h.Neighbors(r.Context(), r.Tenant, nodeOf(r), limit)
}

func (h handlers) cluster(r *adapter.Request) (identity.Cluster, error) {
	maxNodes, err := adapter.Count(r.Query, "maxNodes", identity.DefaultLimit, identity.MaxLimit)
	if err != nil {
		return identity.Cluster{}, err
	}
	return h.Cluster(r.Context(), r.Tenant, nodeOf(r), maxNodes)
}

func (h handlers) chain(r *adapter.Request) (identity.Chain, error) {
	maxNodes, err := adapter.Count(r.Query, "maxNodes", identity.MaxLimit, identity.MaxLimit)
	if err != nil {
		return identity.Chain{}, err
	}
	side, id, _ := strings.Cut(r.Query.Get("to"), "/")
	return h.Chain(r.Context(), r.Tenant, nodeOf(r), identity.Node{Side: side, ID: id}, maxNodes)
}

func (h handlers) erase(r *adapter.Request) error { return h.Erase(r.Context(), r.Tenant, nodeOf(r)) }
