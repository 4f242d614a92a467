package identity

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/store"
)

// reader serves one request.
type reader struct {
	*graph
	keyspace store.Keyspace
	index    *erasure.Index
	horizon  int64
}

func (g *graph) newReader(ctx context.Context, keyspace store.Keyspace) (*reader, error) {
	index, err := erasure.Load(ctx, keyspace)
	return &reader{graph: g, keyspace: keyspace, index: index, horizon: g.retention.horizon(g.now())}, err
}

func (g *graph) blocks(id string) bool { return isJunk(id) || g.blocked.has(id) }

// neighborhood is the edges of one node that count: those that are not expired, erased or blocked.
type neighborhood struct {
	// edges has one half for each neighbour, in the order of rank.
	edges []half
	// overflows says that there are more than are stored.
	overflows bool
	hub       bool
}

// neighborhoods reads some nodes in parallel.
func (r *reader) neighborhoods(ctx context.Context, wanted ...node) ([]neighborhood, error) {
	stored := make([][]half, len(wanted))
	group, reading := errgroup.WithContext(ctx)
	for i, n := range wanted {
		if !r.blocks(n.id) {
			group.Go(func() (err error) {
				stored[i], _, err = readHalves(reading, r.keyspace, n, r.horizon)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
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

func sortByNeighbor(edges []half) {
	slices.SortFunc(edges, func(a, b half) int { return strings.Compare(a.neighbor, b.neighbor) })
}
