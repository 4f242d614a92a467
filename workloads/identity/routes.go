package identity

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

type api struct {
	*graph
	workload.Backend
}

type handler func(context.Context, http.ResponseWriter, request) error

func (g *graph) Routes(backend workload.Backend) (routes []workload.Route) {
	a := api{g, backend}
	for _, id := range httpapi.IDPaths {
		path := "/{side}" + id
		routes = append(routes,
			a.route(http.MethodGet, path, workload.ScopeReadRaw, a.neighbors, "limit"),
			a.route(http.MethodGet, path+"/cluster", workload.ScopeReadRaw, a.cluster, "maxNodes"),
			a.route(http.MethodGet, path+"/chain", workload.ScopeReadRaw, a.chain, "to", "maxNodes"),
			a.route(http.MethodDelete, path, workload.ScopeErase, a.erase))
	}
	return routes
}

func (a api) route(method, path string, scope workload.Scope, handle handler, parameters ...string) workload.Route {
	return workload.Route{Method: method, Path: path, Scope: scope, Handle: func(w http.ResponseWriter, r *http.Request, tenant string) error {
		request, err := a.readRequest(r, tenant, parameters)
		if err != nil {
			return err
		}
		return handle(r.Context(), w, request)
	}}
}

type shownNode struct {
	Side string `json:"side"`
	ID   string `json:"id"`
}

type shownTimes struct {
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
}

type shownNeighbor struct {
	shownNode
	shownTimes
}

type shownEdge struct {
	Left  shownNode `json:"left"`
	Right shownNode `json:"right"`
	shownTimes
}

func (g *graph) showNode(n node) shownNode { return shownNode{g.sides[n.side].name, n.id} }

func (s sighting) show() shownTimes {
	return shownTimes{time.Unix(0, s.first).UTC(), time.Unix(0, s.last).UTC()}
}

func (g *graph) showNeighbor(h half) shownNeighbor {
	return shownNeighbor{g.showNode(h.far()), h.show()}
}

func (g *graph) showEdge(h half) shownEdge {
	var ends [2]shownNode
	ends[h.node.side], ends[h.far().side] = g.showNode(h.node), g.showNode(h.far())
	return shownEdge{ends[left], ends[right], h.show()}
}

// showAll never returns nil, which would be null in JSON.
func showAll[T, Shown any](all []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(all))
	for i, each := range all {
		shown[i] = show(each)
	}
	return shown
}

func (a api) neighbors(ctx context.Context, w http.ResponseWriter, r request) error {
	limit, err := httpapi.Count(r.query, "limit", defaultLimit, maxLimit)
	if err != nil {
		return err
	}
	reader, err := a.newReader(ctx, a.Keyspace)
	if err != nil {
		return err
	}
	found, err := reader.neighborhoods(ctx, r.node)
	if err != nil {
		return err
	}
	near := found[0]
	edges := near.edges[:min(limit, len(near.edges))]
	sortByNeighbor(edges)
	return httpapi.Answer(w, struct {
		Neighbors []shownNeighbor `json:"neighbors"`
		Truncated bool            `json:"truncated"`
		Hub       bool            `json:"hub"`
		Blocked   bool            `json:"blocked"`
	}{showAll(edges, a.showNeighbor), near.overflows || len(near.edges) > limit, near.hub, a.blocks(r.node.id)})
}

func (a api) cluster(ctx context.Context, w http.ResponseWriter, r request) error {
	maxNodes, err := httpapi.Count(r.query, "maxNodes", defaultLimit, maxLimit)
	if err != nil {
		return err
	}
	walked, err := a.walk(ctx, a.Keyspace, r.node, node{}, maxNodes)
	if err != nil {
		return err
	}
	edges := showAll(walked.edges, a.showEdge)
	slices.SortFunc(edges, func(a, b shownEdge) int {
		return cmp.Or(strings.Compare(a.Left.ID, b.Left.ID), strings.Compare(a.Right.ID, b.Right.ID))
	})
	slices.SortFunc(walked.hubs, node.compare)
	return httpapi.Answer(w, struct {
		Nodes     []shownNode `json:"nodes"`
		Edges     []shownEdge `json:"edges"`
		Hubs      []shownNode `json:"hubs"`
		Truncated bool        `json:"truncated"`
	}{showAll(walked.sortedMembers(), a.showNode), edges, showAll(walked.hubs, a.showNode), walked.truncated || slices.Contains(walked.hubs, r.node)})
}

func (a api) chain(ctx context.Context, w http.ResponseWriter, r request) error {
	maxNodes, err := httpapi.Count(r.query, "maxNodes", maxLimit, maxLimit)
	if err != nil {
		return err
	}
	sideName, id, _ := strings.Cut(r.query.Get("to"), "/")
	goal, err := a.nodeNamed(r.node.tenant, sideName, id)
	if err != nil {
		return problem.BadRequest("to names the other end, as in to=%s/ID: %v", a.sides[right].name, err)
	}
	walked, err := a.walk(ctx, a.Keyspace, r.node, goal, maxNodes)
	if err != nil {
		return err
	}
	var nodes []node
	var edges []half
	if walked.has(goal) {
		nodes, edges = walked.chain(goal)
	}
	return httpapi.Answer(w, struct {
		Linked    bool        `json:"linked"`
		Nodes     []shownNode `json:"nodes"`
		Edges     []shownEdge `json:"edges"`
		Truncated bool        `json:"truncated"`
	}{walked.has(goal), showAll(nodes, a.showNode), showAll(edges, a.showEdge), walked.truncated})
}

// erase hides a node's edges at once, and has its owner remove them.
func (a api) erase(ctx context.Context, w http.ResponseWriter, r request) error {
	if _, err := erasure.Erase(ctx, a.Keyspace, r.node.subject()); err != nil {
		return err
	}
	out := a.newPost()
	out.tidy(r.node, 0)
	if err := a.Log.Append(ctx, a.topic.Name, []stream.Record{{Partition: out.records[0].Partition, Value: out.records[0].Value}}); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
