package identity

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
)

const (
	rowFormat = 1
	rowBytes  = 256 << 10
)

// A row is keyed by its latest arrival, so that a read starts past the expired ones, and by a hash of its value,
// so that it can only be overwritten by itself.
var nodes = &store.Table{
	Name:       "nodes",
	Comment:    "Each id's neighbours, and when they were seen. A row holds those of one flush, or of a fold.",
	Partition:  []store.Column{{Name: "tenant", Type: store.TextType}, {Name: "side", Type: store.TextType}, {Name: "id", Type: store.TextType}},
	Clustering: []store.Column{{Name: "arrival", Type: store.IntType}, {Name: "hash", Type: store.IntType}},
	Expires:    true,
}

func (n node) partition() store.Key {
	return store.Key{store.Text(n.tenant), store.Text(n.side.String()), store.Text(n.id)}
}

// appendSighting stores the arrival as a distance below a base.
func appendSighting(dst []byte, s sighting, base int64) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.first))
	return binary.AppendVarint(binary.AppendUvarint(dst, uint64(s.last-s.first)), base-s.arrival)
}

func readSighting(r *wire.Reader, base int64) sighting {
	first := int64(r.Uint64())
	return sighting{first: first, last: first + int64(r.Uvarint()), arrival: base - r.Varint()}
}

// appendRows adds the mutations that store one node's merged halves, and counts their bytes. Neighbours that were
// last seen in different periods get different rows, so that each leaves the store on time.
func (g *graph) appendRows(mutations []store.Mutation, halves []half, version int64, now time.Time) (_ []store.Mutation, bytes int) {
	for together := range runs(g.rank(halves), func(a, b *history) bool {
		return g.retention.period(a.latest()) == g.retention.period(b.latest())
	}) {
		var arrival int64
		for _, h := range together {
			arrival = max(arrival, h.latest())
		}
		m := store.Mutation{Table: nodes, Partition: halves[0].node.partition(), Timestamp: version, TTL: g.retention.ttl(arrival, now)}
		for len(together) > 0 {
			value := append(make([]byte, 0, 16+len(together[0][0].neighbor)), rowFormat)
			for ; len(together) > 0 && len(value) < rowBytes; together = together[1:] {
				value = binary.AppendUvarint(wire.AppendBytes(value, together[0][0].neighbor), uint64(len(together[0])))
				for _, h := range together[0] {
					value = appendSighting(value, h.sighting, arrival)
				}
			}
			m.Rows = append(m.Rows, store.Row{Clustering: store.Key{store.Int(arrival), store.Int(int64(xxh3.Hash(value)))}, Value: value})
			bytes += len(value)
		}
		mutations = append(mutations, m)
	}
	return mutations, bytes
}

// readHalves returns what a node has stored since the horizon, unmerged, and the number of rows that it took.
// Folds keep those far below a page, so a read sees a partition either before a fold's delete or after it.
func readHalves(ctx context.Context, keyspace store.Keyspace, n node, horizon int64) (halves []half, rows int, err error) {
	err = keyspace.Read(ctx, store.Query{Table: nodes, Partition: n.partition(), From: store.Int(horizon)}, func(row store.Row) error {
		rows++
		r, err := wire.Open("row of neighbours", row.Value, rowFormat)
		if err != nil {
			return err
		}
		for r.Len() > 0 {
			neighbor := string(r.Bytes())
			for count := r.Uvarint(); count > 0 && r.Err() == nil; count-- {
				if s := readSighting(r, row.Clustering[0].Int); s.arrival >= horizon {
					halves = append(halves, half{n, neighbor, s})
				}
			}
		}
		return r.Err()
	})
	return halves, rows, err
}
