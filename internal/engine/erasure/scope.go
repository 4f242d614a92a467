package erasure

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/zeebo/xxh3"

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

// Scope is the workloads of one namespace and kind that read their ids in the same way, so that a subject is the same in all.
type Scope struct{ keyspace, name string }

// ScopeOf takes the workload's Description.Subjects.
func ScopeOf(definition workload.Definition, subjects string) Scope {
	return Scope{names.HistoryKeyspace(definition.Namespace), fmt.Sprintf("%s-%016x", definition.Kind, xxh3.HashString(subjects))}
}

func (s Scope) partition(shard int) store.Key { return store.Key{store.Text(s.name), store.Int(shard)} }

func (s Scope) put(ctx context.Context, in store.Store, some map[Subject]unix.Millis) error {
	var copies []store.Mutation
	for subject, marker := range some {
		copies = append(copies, rowOf(Copies, s.partition(int(subject[0])), store.Blob(subject[:]), marker))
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

// Join gives the scope the markers of a workload's keyspace, and that keyspace those of the scope.
func (s Scope) Join(ctx context.Context, backend workload.Backend) error {
	own, err := Load(ctx, backend.Keyspace)
	if err != nil {
		return err
	}
	return parallel.Range(ctx, parallelReads, shards, func(ctx context.Context, shard int) error {
		if own.latest[shard] > 0 {
			query := store.Query{Table: markers, Partition: store.Key{store.Int(shard)}}
			if err := transfer(ctx, backend.Keyspace, query, func(some map[Subject]unix.Millis) error { return s.put(ctx, backend.Store, some) }); err != nil {
				return err
			}
		}
		query := store.Query{Table: Copies, Partition: s.partition(shard)}
		return transfer(ctx, backend.Store.Keyspace(s.keyspace), query, func(some map[Subject]unix.Millis) error { return put(ctx, backend.Keyspace, some) })
	})
}

// HasMarkers says whether anything has been erased in the scope.
func (s Scope) HasMarkers(ctx context.Context, in store.Store) (bool, error) {
	var found atomic.Bool
	err := parallel.Range(ctx, parallelReads, shards, func(ctx context.Context, shard int) error {
		query := store.Query{Table: Copies, Partition: s.partition(shard), Limit: 1}
		return read(ctx, in.Keyspace(s.keyspace), query, func(store.Value, unix.Millis) { found.Store(true) })
	})
	return found.Load(), err
}
