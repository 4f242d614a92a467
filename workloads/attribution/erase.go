package attribution

import (
	"context"
	"math"
	"time"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/store"
)

// erasableFrom returns the earliest marker that covers a touch. One that a workload emitted may have been held upstream
// during an erasure, or emitted again since, so its own time stands in for its arrival where that is earlier.
func (a *attribution) erasableFrom(at moments) int64 {
	if a.relayed {
		return max(min(at.arrival, at.time/int64(time.Millisecond)), 1)
	}
	return max(at.arrival, 1)
}

func (a *attribution) erases(marker int64, at moments) bool { return a.erasableFrom(at) <= marker }

// erase hides a visitor's touches behind a marker, and then deletes those that are stored.
func erase(ctx context.Context, keyspace store.Keyspace, tenant, visitor string) error {
	marker, err := erasure.Erase(ctx, keyspace, erasure.SubjectOf(tenant, visitor))
	if err != nil {
		return err
	}
	listed, err := listBuckets(ctx, keyspace, math.MinInt64, math.MaxInt64)
	if err != nil {
		return err
	}
	var deletions []store.Mutation
	for _, bucket := range listed {
		for _, table := range []*store.Table{histories, tallies} {
			// What arrives in a later millisecond is written with a later timestamp.
			deletions = append(deletions, store.Mutation{Table: table, Partition: place{tenant, visitor, bucket}.key(), Timestamp: marker*1000 + 999, Delete: true})
		}
	}
	return keyspace.Write(ctx, deletions...)
}

// dropErased keeps a backlog or a replay from storing what has been erased. Unless there has been an erasure
// since the earliest touch that is held, it takes one read.
func (r *recorder) dropErased(ctx context.Context) error {
	if len(r.rows) == 0 {
		return nil
	}
	index, err := erasure.Load(ctx, r.writer.Keyspace)
	if err != nil || !index.Reaches(r.exposed) {
		return err
	}
	subjects, exposed := make(map[place]erasure.Subject, len(r.rows)), make(map[erasure.Subject]int64, len(r.rows))
	for at := range r.rows {
		subjects[at] = erasure.SubjectOf(at.tenant, at.visitor)
		exposed[subjects[at]] = r.exposed
	}
	markers, err := index.Find(ctx, exposed)
	for at, subject := range subjects {
		if marker := markers[subject]; marker > 0 && err == nil {
			kept := &historyRow{}
			err = readHistoryRow(r.rows[at].value, func(when moments, fields []byte) {
				if !r.erases(marker, when) {
					kept.add(when, fields)
				}
			})
			if r.rows[at] = kept; kept.value == nil {
				delete(r.rows, at)
			}
		}
	}
	return err
}
