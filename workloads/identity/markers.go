package identity

import (
	"context"

	"github.com/widerow/widerow/internal/erasure"
)

// markers holds when nodes were last erased.
type markers map[node]int64

// findMarkers looks up both ends of the halves.
func findMarkers(ctx context.Context, index *erasure.Index, halves ...[]half) (markers, error) {
	earliest, named := map[erasure.Subject]int64{}, map[node]erasure.Subject{}
	for _, some := range halves {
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

// eraseNear says whether the half's own node was erased after it arrived.
func (m markers) eraseNear(h half) bool { return h.arrival <= m[h.node] }

func (m markers) erase(h half) bool { return m.eraseNear(h) || h.arrival <= m[h.far()] }
