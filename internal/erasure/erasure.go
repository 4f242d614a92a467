// Package erasure keeps the markers that make an erasure outlast a replay. A marker is a time in Unix milliseconds:
// whatever arrived about its subject until then, that millisecond included, is erased. Markers never expire.
// Removing the data itself is the workload's job.
package erasure

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
)

const (
	format = 1
	// Markers share partitions, so that thousands of subjects are looked up in a few reads. A partition holds a million.
	shards        = 256
	parallelReads = 32
)

var (
	markers = &store.Table{
		Name:       "erasures",
		Comment:    "When each subject, named by a hash, was last erased.",
		Partition:  []store.Column{{Name: "shard", Type: store.IntType}},
		Clustering: []store.Column{{Name: "subject", Type: store.BlobType}},
	}
	latest = &store.Table{
		Name:       "latest_erasures",
		Comment:    "The time of the latest erasure in each shard.",
		Partition:  []store.Column{{Name: "list", Type: store.IntType}},
		Clustering: []store.Column{{Name: "shard", Type: store.IntType}},
	}
	latestList = store.Key{store.Int(0)}
)

// Tables returns the tables that a workload declares to use this package.
func Tables() []*store.Table { return []*store.Table{markers, latest} }

// Subject names what can be erased. It is a hash, so that a marker does not keep the id.
type Subject [16]byte

// SubjectOf names a subject by its parts, such as a tenant and an id.
func SubjectOf(parts ...string) Subject {
	spelled := make([]byte, 0, 128)
	for _, part := range parts {
		spelled = wire.AppendBytes(spelled, part)
	}
	sum := sha256.Sum256(spelled)
	return Subject(sum[:16])
}

func (s Subject) shard() store.Key { return store.Key{store.Int(int64(s[0]))} }

// Erase stores a marker of the present time, and returns it. What arrives after Erase has returned is not erased.
func Erase(ctx context.Context, keyspace store.Keyspace, subject Subject) (marker int64, err error) {
	marker = time.Now().UnixMilli()
	value := binary.AppendUvarint([]byte{format}, uint64(marker))
	// The list goes first, so that it never hides a marker.
	for _, m := range []store.Mutation{
		{Table: latest, Partition: latestList, Rows: []store.Row{{Clustering: subject.shard(), Value: value}}},
		{Table: markers, Partition: subject.shard(), Rows: []store.Row{{Clustering: store.Key{store.Blob(subject[:])}, Value: value}}},
	} {
		m.Timestamp = marker * 1000
		if err := keyspace.Write(ctx, m); err != nil {
			return 0, err
		}
	}
	time.Sleep(time.Until(time.UnixMilli(marker + 1)))
	return marker, nil
}

// Marker returns one subject's marker, or zero, in one read.
func Marker(ctx context.Context, keyspace store.Keyspace, subject Subject) (marker int64, err error) {
	query := store.Query{Table: markers, Partition: subject.shard(), Prefix: store.Key{store.Blob(subject[:])}}
	err = read(ctx, keyspace, query, func(_ store.Value, at int64) { marker = at })
	return marker, err
}

func read(ctx context.Context, keyspace store.Keyspace, query store.Query, yield func(key store.Value, marker int64)) error {
	return keyspace.Read(ctx, query, func(row store.Row) error {
		r, err := wire.Open("erasure marker", row.Value, format)
		if err != nil {
			return err
		}
		yield(row.Clustering[0], int64(r.Uvarint()))
		return r.Err()
	})
}

// Index finds the markers of many subjects. It knows of every Erase that returned before Load was called,
// so it serves one request or one flush. It is safe for concurrent use.
type Index struct {
	keyspace store.Keyspace
	latest   [shards]int64
	newest   int64
}

// Load returns an index, in one read.
func Load(ctx context.Context, keyspace store.Keyspace) (*Index, error) {
	index := &Index{keyspace: keyspace}
	return index, read(ctx, keyspace, store.Query{Table: latest, Partition: latestList}, func(shard store.Value, marker int64) {
		index.latest[uint8(shard.Int)], index.newest = marker, max(index.newest, marker)
	})
}

// Reaches says whether any marker is late enough to erase what arrived at a time.
func (i *Index) Reaches(arrival int64) bool { return i.newest > 0 && i.newest >= arrival }

// Find returns the markers of those subjects that have one. Each subject comes with the earliest arrival that
// the caller holds of it: an earlier marker may be left out, and where all are earlier nothing is read.
func (i *Index) Find(ctx context.Context, earliest map[Subject]int64) (map[Subject]int64, error) {
	wanted := map[uint8][]store.Value{}
	for subject, arrival := range earliest {
		if shard := subject[0]; i.latest[shard] >= max(arrival, 1) {
			wanted[shard] = append(wanted[shard], store.Blob(subject[:]))
		}
	}
	var mu sync.Mutex
	found := map[Subject]int64{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for shard, subjects := range wanted {
		for among := range slices.Chunk(subjects, store.MaxAmong) {
			group.Go(func() error {
				query := store.Query{Table: markers, Partition: store.Key{store.Int(int64(shard))}, Among: among}
				return read(ctx, i.keyspace, query, func(subject store.Value, marker int64) {
					mu.Lock()
					defer mu.Unlock()
					found[Subject([]byte(subject.Text))] = marker
				})
			})
		}
	}
	return found, group.Wait()
}
