package identity

import (
	"cmp"
	"context"
	"slices"
	"time"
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
	// edges are seen from the left, and the first of them are merged.
	edges        []half
	merged, held int
}

// minUnmerged is how many edges are worth a look at the erasure markers.
const minUnmerged = 4096

func (r *router) Apply(ctx context.Context, ev *event.Event) error {
	if len(r.edges) >= 2*r.merged+minUnmerged {
		if err := r.squeeze(ctx); err != nil {
			return err
		}
	}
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

// squeeze merges repeats. It drops what is erased first, as an erasure may lie between two events of an edge.
func (r *router) squeeze(ctx context.Context) error {
	index, err := erasure.Load(ctx, r.keyspace)
	if err != nil {
		return err
	}
	exposed := r.edges
	if r.relayed {
		exposed = make([]half, len(r.edges))
		for i, edge := range r.edges {
			exposed[i] = r.exposed(edge)
		}
	}
	erased, err := findMarkers(ctx, index, exposed)
	r.edges = r.retention.merge(slices.DeleteFunc(r.edges, func(edge half) bool { return erased.erase(r.exposed(edge)) }))
	r.merged, r.held = len(r.edges), 0
	for _, edge := range r.edges {
		r.held += edge.held()
	}
	return err
}

// exposed gives an edge the arrival by which erasures judge it. An event that a workload emitted may have been held
// upstream during an erasure, or emitted again since, so its own time stands in where that is earlier.
func (r *router) exposed(edge half) half {
	if r.relayed {
		edge.arrival = max(min(edge.arrival, edge.first/int64(time.Millisecond)), 1)
	}
	return edge
}

func (r *router) Flush(ctx context.Context, f *workload.Flush) error {
	if len(r.edges) == 0 {
		return nil
	}
	if err := r.squeeze(ctx); err != nil {
		return err
	}
	out := r.newPost()
	for _, edge := range r.edges {
		out.half(edge)
		out.half(half{edge.far(), edge.node.id, edge.sighting})
	}
	f.Emitted = append(f.Emitted, out.records...)
	r.edges, r.merged, r.held = nil, 0, 0
	return nil
}
