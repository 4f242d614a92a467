package identity

import (
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
)

const defaultLimit, maxLimit = 1000, 10_000

// request is a call about one node.
type request struct {
	node  node
	query url.Values
}

func (g *graph) readRequest(r *http.Request, tenant string, known []string) (request, error) {
	query, err := httpapi.Parameters(r, known...)
	if err != nil {
		return request{}, err
	}
	n, err := g.nodeNamed(tenant, r.PathValue("side"), httpapi.ID(r))
	return request{n, query}, err
}

func (g *graph) sideNamed(name string) (side, error) {
	names := g.Sides()
	if i := slices.Index(names[:], name); i >= 0 {
		return side(i), nil
	}
	return 0, problem.New(http.StatusNotFound, "the graph has no side %.80q; its sides are %s and %s", name, names[left], names[right])
}

func storable(id string) bool { return id != "" && len(id) <= maxIDBytes && utf8.ValidString(id) }

func (g *graph) nodeNamed(tenant, sideName, id string) (node, error) {
	s, err := g.sideNamed(sideName)
	if err == nil && !storable(id) {
		err = problem.BadRequest("%.80q is no id; give one of 1 to %d bytes of UTF-8, percent-encoded", id, maxIDBytes)
	}
	return node{tenant, s, id}, err
}
