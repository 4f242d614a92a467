package archive

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	locationsPerEntry = 1000
	// A partition is never used again, so its deletion is dated beyond any writer's clock.
	deletionLead = 5 * time.Minute
)

// entry is a row of the ledger. Every attempt from one root writes to one partition of it, before it creates or
// replaces anything. A grace period after that root was replaced, what the winner replaced and
// what the others created is deleted, whether or not they lived to see it.
type entry struct {
	Created  []location `json:"created,omitempty"`
	Replaced []location `json:"replaced,omitempty"`
	// Emptied are the windows whose flushes are now all covered.
	Emptied []window `json:"emptied,omitempty"`
}

func (a *attempt) record(ctx context.Context, e entry) error {
	value, err := codec.Marshal(e)
	if err != nil {
		return err
	}
	a.entries++
	return a.keyspace.Write(ctx, store.Mutation{
		Table: ledger, Partition: store.Key{store.Int(a.root.generation)}, Timestamp: a.timestamp,
		Rows: []store.Row{{Clustering: store.Key{store.Text(a.name), store.Int(a.entries)}, Value: value}},
	})
}

func (a *attempt) recordReplaced(ctx context.Context) error {
	emptied := a.emptied
	for replaced := range slices.Chunk(a.replaced, locationsPerEntry) {
		if err := a.record(ctx, entry{Replaced: replaced, Emptied: emptied}); err != nil {
			return err
		}
		emptied = nil
	}
	return nil
}

// sweep clears the ledgers whose grace period is over. The root forgets them with its next change.
func (a *attempt) sweep(ctx context.Context) error {
	for ; len(a.root.Commits) > 0 && a.now().Sub(a.root.Commits[0].At) >= a.grace; a.root.Commits = a.root.Commits[1:] {
		won := a.root.Commits[0]
		key, found := store.Key{store.Int(won.Generation)}, false
		err := a.keyspace.Read(ctx, store.Query{Table: ledger, Partition: key, PageRows: 100}, func(row store.Row) error {
			found = true
			return a.sweepEntry(ctx, row.Value, row.Clustering[0].Text == won.Attempt)
		})
		if err == nil && found {
			err = a.keyspace.Write(ctx, store.Mutation{Table: ledger, Partition: key, Timestamp: a.deletionTime(), Delete: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) sweepEntry(ctx context.Context, value []byte, won bool) error {
	var e entry
	if err := codec.Unmarshal(value, &e); err != nil {
		return err
	}
	if !won {
		return a.delete(ctx, e.Created, a.deletionTime())
	}
	var deletions []store.Mutation
	for _, w := range e.Emptied {
		deletions = append(deletions, store.Mutation{Table: directory, Partition: w.key(), Timestamp: a.deletionTime(), Delete: true})
	}
	if err := a.keyspace.Write(ctx, deletions...); err != nil {
		return err
	}
	return a.delete(ctx, e.Replaced, a.deletionTime())
}

func (a *attempt) deletionTime() unix.Micros { return unix.MicrosOf(a.now().Add(deletionLead)) }
