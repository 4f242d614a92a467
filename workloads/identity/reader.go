package identity

import (
	"context"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/blocklist"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/storage/store"
)

// reader serves one request.
type reader struct {
	*Graph
	keyspace store.Reader
	index    *erasure.Index
	horizon  unix.Millis
}

func (g *Graph) newReader(ctx context.Context, keyspace store.Reader) (*reader, error) {
	index, err := erasure.Load(ctx, keyspace)
	return &reader{Graph: g, keyspace: keyspace, index: index, horizon: g.retention.horizon(g.now())}, err
}

func (g *Graph) blocks(id string) bool { return blocklist.IsJunk(id) || g.blocked.Has(id) }

// neighborhood is the edges of one node that count: those that are not expired, erased or blocked.
type neighborhood struct {
	// edges has one entry for each neighbour, in the order of rank.
	edges []adjacency
	// overflows says that there are more than are stored.
	overflows bool
	hub       bool
}

// neighborhoods reads some nodes in parallel.
func (r *reader) neighborhoods(ctx context.Context, wanted ...node) ([]neighborhood, error) {
	stored, err := parallel.Map(ctx, parallelReads, wanted, func(ctx context.Context, n node) ([]adjacency, error) {
		if r.blocks(n.id) {
			return nil, nil
		}
		entries, _, err := readAdjacencies(ctx, r.keyspace, n, r.horizon)
		return entries, err
	})
	if err != nil {
		return nil, err
	}
	erased, err := findMarkers(ctx, r.index, stored...)
	found := make([]neighborhood, len(wanted))
	for i, n := range wanted {
		near := &found[i]
		for _, h := range r.rank(r.retention.merge(slices.DeleteFunc(stored[i], erased.erase))) {
			if h[0].neighbor == overflow {
				near.overflows = true
			} else if !r.blocks(h[0].neighbor) {
				near.edges = append(near.edges, total(h))
			}
		}
		near.hub = near.overflows || len(near.edges) > r.sides[n.side].maxDegree
	}
	return found, err
}

func sortByNeighbor(edges []adjacency) {
	slices.SortFunc(edges, func(a, b adjacency) int { return strings.Compare(a.neighbor, b.neighbor) })
}
