package identity

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/storage/store"
)

const (
	parallelReads = 16
	// A walk's work is counted in bytes: so many for each node that it reads, and for each of its edges besides the id.
	visitCost, edgeCost = 2 << 10, 96
)

// walk finds a cluster breadth first, taking each node's neighbours in order, so that where it stops depends
// only on the graph.
type walk struct {
	start    node
	maxNodes int
	// members holds each node of the cluster, with its edges by neighbour.
	members map[node][]adjacency
	// edges are those between members, and cameBy holds each member's edge towards the start.
	edges  []adjacency
	cameBy map[node]adjacency
	// hubs are those that the walk met and did not enter.
	hubs      []node
	truncated bool

	queue  []node
	queued map[node]bool
	work   int
}

// walk ends early if it reaches goal, which may be the zero node.
func (g *Graph) walk(ctx context.Context, keyspace store.Reader, start, goal node, maxNodes int) (w *walk, err error) {
	err = g.read(ctx, keyspace, func(r *reader) (err error) {
		w, err = r.explore(ctx, start, goal, maxNodes)
		return err
	})
	return w, err
}

func (r *reader) explore(ctx context.Context, start, goal node, maxNodes int) (*walk, error) {
	w := &walk{
		start: start, maxNodes: maxNodes, members: map[node][]adjacency{start: nil}, cameBy: map[node]adjacency{},
		queue: []node{start}, queued: map[node]bool{start: true},
	}
	for len(w.queue) > 0 {
		next := w.queue[:min(len(w.queue), parallelReads)]
		w.queue = w.queue[len(next):]
		found, err := r.neighborhoods(ctx, next...)
		if err != nil {
			return nil, err
		}
		for i, n := range next {
			if w.truncated = w.work > r.walkBytes; !w.truncated {
				w.visit(n, found[i])
			}
			if w.truncated || n == goal && w.has(goal) {
				return w, nil
			}
		}
	}
	return w, nil
}

func (w *walk) has(n node) bool {
	_, member := w.members[n]
	return member
}

func (w *walk) visit(n node, near neighborhood) {
	w.work += visitCost
	for _, edge := range near.edges {
		w.work += edgeCost + len(edge.neighbor)
	}
	if near.hub {
		w.hubs = append(w.hubs, n)
		return
	}
	sortByNeighbor(near.edges)
	inward := w.inward(near.edges)
	switch {
	case n == w.start:
	case len(inward) == 0:
		delete(w.queued, n)
		return
	case len(w.members) == w.maxNodes:
		w.truncated = true
		return
	default:
		w.edges, w.cameBy[n] = append(w.edges, inward...), inward[0]
	}
	w.members[n] = near.edges
	for _, edge := range near.edges {
		if far := edge.far(); !w.queued[far] {
			w.queue, w.queued[far] = append(w.queue, far), true
		}
	}
}

// inward returns the edges that lead to members. One counts only once both its entries are stored: until then
// it is missing from one end's degree, and could join two people through a hub.
func (w *walk) inward(edges []adjacency) (inward []adjacency) {
	for _, edge := range edges {
		_, both := slices.BinarySearchFunc(w.members[edge.far()], edge.node.id, func(h adjacency, id string) int { return strings.Compare(h.neighbor, id) })
		if both {
			inward = append(inward, edge)
		}
	}
	return inward
}

func (w *walk) sortedMembers() []node { return slices.SortedFunc(maps.Keys(w.members), node.compare) }

// chain returns a shortest way from the start to a member.
func (w *walk) chain(to node) (nodes []node, edges []adjacency) {
	for ; to != w.start; to = w.cameBy[to].far() {
		nodes, edges = append(nodes, to), append(edges, w.cameBy[to])
	}
	nodes = append(nodes, w.start)
	slices.Reverse(nodes)
	slices.Reverse(edges)
	return nodes, edges
}

func (g *Graph) Linked(ctx context.Context, keyspace store.Reader, tenant, sideName, id string, maxNodes int) ([]string, bool, error) {
	s, err := g.sideNamed(sideName)
	if err != nil {
		return nil, false, err
	}
	ids := []string{id}
	if !storable(id) {
		return ids, false, nil
	}
	w, err := g.walk(ctx, keyspace, node{tenant, s, id}, node{}, max(maxNodes, 1))
	if err != nil {
		return nil, false, err
	}
	for _, n := range w.sortedMembers() {
		if n.side == s && n.id != id {
			ids = append(ids, n.id)
		}
	}
	return ids, w.truncated, nil
}
