package identity

import (
	"context"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/erasure"
)

// markers holds when nodes were last erased.
type markers map[node]unix.Millis

// findMarkers looks up both ends of the entries.
func findMarkers(ctx context.Context, index *erasure.Index, entries ...[]adjacency) (markers, error) {
	earliest, named := map[erasure.Subject]unix.Millis{}, map[node]erasure.Subject{}
	for _, some := range entries {
		for _, h := range some {
			if !index.Reaches(h.arrival) {
				continue
			}
			for _, n := range [2]node{h.node, h.far()} {
				subject, known := named[n]
				if !known {
					subject = n.subject()
					named[n], earliest[subject] = subject, h.arrival
				}
				earliest[subject] = min(earliest[subject], h.arrival)
			}
		}
	}
	times, err := index.Find(ctx, earliest)
	found := markers{}
	for n, subject := range named {
		if marker, erased := times[subject]; erased {
			found[n] = marker
		}
	}
	return found, err
}

// eraseNear says whether the entry's own node was erased after it arrived.
func (m markers) eraseNear(h adjacency) bool { return h.arrival <= m[h.node] }

func (m markers) erase(h adjacency) bool { return m.eraseNear(h) || h.arrival <= m[h.far()] }
