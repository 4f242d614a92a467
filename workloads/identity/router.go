package identity

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// router is the first stage. It sends each edge to the owners of its two nodes.
type router struct {
	*graph
	keyspace store.Keyspace
	// edges are seen from the left. They stay unmerged until the flush, as an erasure may lie between two of them.
	edges []half
	held  int
}

func (r *router) Apply(_ context.Context, ev *event.Event) error {
	edges, held := r.edges, r.held
	for ev.Next() {
		leftID, leftErr := r.readID(ev, left)
		rightID, rightErr := r.readID(ev, right)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return err
		}
		if isJunk(leftID) || isJunk(rightID) {
			continue
		}
		edge := half{node{side: left, id: leftID}, rightID, sighting{ev.Time, ev.Time, ev.Arrival}}
		if r.perTenant {
			edge.node.tenant = string(ev.Tenant)
		}
		edges, held = append(edges, edge), held+edge.held()
	}
	if ev.Err() == nil {
		r.edges, r.held = edges, held
	}
	return ev.Err()
}

// readID gives empty text for an id that is absent.
func (r *router) readID(ev *event.Event, s side) (string, error) {
	id, _, err := ev.Text(r.sides[s].source)
	switch {
	case len(id) > maxIDBytes:
		return "", event.Reject("the %s id has %d bytes, and the limit is %d; send a hash of it", r.sides[s].name, len(id), maxIDBytes)
	case !utf8.Valid(id):
		return "", event.Reject("the %s id is not UTF-8; make its expression give text", r.sides[s].name)
	}
	return string(id), err
}

func (r *router) Held() int { return r.held }

func (r *router) Flush(ctx context.Context, f *workload.Flush) error {
	edges := r.edges
	if r.edges, r.held = nil, 0; len(edges) == 0 {
		return nil
	}
	index, err := erasure.Load(ctx, r.keyspace)
	if err != nil {
		return err
	}
	erased, err := findMarkers(ctx, index, edges)
	if err != nil {
		return err
	}
	out := r.newPost()
	for _, edge := range r.retention.merge(slices.DeleteFunc(edges, erased.erase)) {
		out.half(edge)
		out.half(half{edge.far(), edge.node.id, edge.sighting})
	}
	f.Emitted = append(f.Emitted, out.records...)
	return nil
}
