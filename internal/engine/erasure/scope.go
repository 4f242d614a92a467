package erasure

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// Copies is in the keyspace that a namespace's workloads share, so that markers outlast their workload.
var Copies = &store.Table{
	Name:       "erasures",
	Comment:    "A copy of each workload's markers, for the workloads that are made later.",
	Partition:  []store.Column{{Name: "scope", Type: store.TextType}, {Name: "shard", Type: store.IntType}},
	Clustering: []store.Column{{Name: "subject", Type: store.BlobType}},
}

// Scopes are where copies of markers are kept. A scope stands for one field of one stream, as the workloads of one kind hash its ids.
type Scopes struct {
	Names    []string
	keyspace string
}

// ScopesOf takes names from Input.ErasureScopes.
func ScopesOf(definition workload.Definition, scopes []string) Scopes {
	return Scopes{slices.Compact(slices.Sorted(slices.Values(scopes))), names.HistoryKeyspace(definition.Namespace)}
}

func partitionOf(scope string, shard int) store.Key {
	return store.Key{store.Text(scope), store.Int(shard)}
}

// Add gives each scope some markers.
func (s Scopes) Add(ctx context.Context, in store.Store, some map[Subject]unix.Millis) error {
	var copies []store.Mutation
	for _, scope := range s.Names {
		for subject, marker := range some {
			copies = append(copies, rowOf(Copies, partitionOf(scope, int(subject[0])), store.Blob(subject[:]), marker))
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return in.Keyspace(s.keyspace).Write(ctx, copies...)
}

// copiedAtOnce bounds the markers that a copy holds of one shard.
const copiedAtOnce = 1024

// transfer gives the markers of a partition to a function that stores them.
func transfer(ctx context.Context, from store.Reader, query store.Query, to func(map[Subject]unix.Millis) error) (err error) {
	some := map[Subject]unix.Millis{}
	readErr := read(ctx, from, query, func(subject store.Value, marker unix.Millis) {
		if some[Subject([]byte(subject.Text))] = marker; len(some) >= copiedAtOnce {
			err = errors.Join(err, to(some))
			clear(some)
		}
	})
	if err = errors.Join(err, readErr); err != nil || len(some) == 0 {
		return err
	}
	return to(some)
}

// Collect gives the scopes the markers of a workload's keyspace.
func (s Scopes) Collect(ctx context.Context, from workload.Backend) error {
	own, err := Load(ctx, from.Keyspace)
	if err != nil || own.newest == 0 {
		return err
	}
	return parallel.Range(ctx, parallelReads, shards, func(ctx context.Context, shard int) error {
		query := store.Query{Table: markers, Partition: store.Key{store.Int(shard)}}
		return transfer(ctx, from.Keyspace, query, func(some map[Subject]unix.Millis) error { return s.Add(ctx, from.Store, some) })
	})
}

// eachPartition calls read with the query of each shard of each scope.
func (s Scopes) eachPartition(ctx context.Context, read func(context.Context, store.Query) error) error {
	return parallel.Range(ctx, parallelReads, shards*len(s.Names), func(ctx context.Context, i int) error {
		return read(ctx, store.Query{Table: Copies, Partition: partitionOf(s.Names[i/shards], i%shards)})
	})
}

// CopyTo gives a workload's keyspace the markers of the scopes.
func (s Scopes) CopyTo(ctx context.Context, to workload.Backend) error {
	return s.eachPartition(ctx, func(ctx context.Context, query store.Query) error {
		return transfer(ctx, to.Store.Keyspace(s.keyspace), query, func(some map[Subject]unix.Millis) error { return put(ctx, to.Keyspace, some) })
	})
}

// HaveMarkers says whether anything has been erased in the scopes.
func (s Scopes) HaveMarkers(ctx context.Context, in store.Store) (bool, error) {
	var found atomic.Bool
	err := s.eachPartition(ctx, func(ctx context.Context, query store.Query) error {
		query.Limit = 1
		return read(ctx, in.Keyspace(s.keyspace), query, func(store.Value, unix.Millis) { found.Store(true) })
	})
	return found.Load(), err
}
