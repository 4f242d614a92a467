package cube

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

const (
	rootFormat  = 1
	pageBuckets = 128
)

var (
	rootKey = store.Key{store.Int(0)}
	// A page holds the buckets that start within a fixed span of seconds.
	pageSeconds = [grains]int64{
		hour: pageBuckets * hourSeconds, day: pageBuckets * 24 * hourSeconds,
		week: pageBuckets * 7 * 24 * hourSeconds, month: pageBuckets * 31 * 24 * hourSeconds,
	}
)

// root is the top of the bases: it names the pages of the catalog, which name each bucket's runs. Nothing below it
// ever changes, so one compare-and-set on it switches every reader from staged flushes to the bases that cover them.
type root struct {
	Format  int                            `json:"format"`
	Covered map[checkpoint.Writer]coverage `json:"covered"`
	// Pages are by grain, then by number.
	Pages [grains]map[int64]block.Address `json:"pages"`
	// Expired is, for each grain, the start of the first bucket that has not been dropped, or zero.
	Expired [grains]int64 `json:"expired"`
	// Groupings are those that the bases may hold.
	Groupings []aggregate.ID `json:"groupings,omitempty"`
	// Unmerged are the buckets in which some shape has more than one run.
	Unmerged []unmerged `json:"unmerged,omitempty"`
	// Commits are those whose ledgers may not have been swept.
	Commits []commit `json:"commits,omitempty"`

	generation int64
}

// coverage says that a writer's flushes before Version are in the bases, and its windows before Window are dropped.
type coverage struct {
	Version int64 `json:"version"`
	Window  int64 `json:"window"`
}

type unmerged struct {
	Grain   grain     `json:"grain"`
	Bucket  int64     `json:"bucket"`
	Changed time.Time `json:"changed"`
}

// commit records which attempt replaced the root of a generation.
type commit struct {
	Generation int64     `json:"generation"`
	Attempt    string    `json:"attempt"`
	At         time.Time `json:"at"`
}

// base is a row of the catalog: one bucket.
type base struct {
	// Revision is the oldest that any of its events were counted under.
	Revision aggregate.Revision `json:"revision"`
	// Runs are in the order that they were written.
	Runs []*block.Run `json:"runs"`
}

func loadRoot(ctx context.Context, keyspace store.Keyspace) (*root, error) {
	register, err := keyspace.Load(ctx, roots, rootKey)
	if err != nil {
		return nil, err
	}
	r := &root{Format: rootFormat, Covered: map[checkpoint.Writer]coverage{}, generation: register.Version}
	for g := range r.Pages {
		r.Pages[g] = map[int64]block.Address{}
	}
	if err := store.DecodeJSON("roll-up root", register.Value, r, &r.Format); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Unmerged, func(u unmerged) bool { return u.Grain < 0 || u.Grain >= grains }) {
		return nil, wire.ErrCorrupt
	}
	return r, nil
}

// checkCurrent fails with block.ErrReplaced if the root has been replaced since it was loaded.
func (r *root) checkCurrent(ctx context.Context, keyspace store.Keyspace) error {
	register, err := keyspace.Load(ctx, roots, rootKey)
	if err == nil && register.Version != r.generation {
		return block.ErrReplaced
	}
	return err
}

// pageOf numbers pages from before the first time that an event can have.
func pageOf(g grain, t int64) int64 {
	const origin = -1 << 34
	return (t - origin) / pageSeconds[g]
}

// readPage yields the bases of a page whose buckets start within a span.
func readPage(ctx context.Context, keyspace store.Keyspace, page block.Address, span query.Span, yield func(bucket int64, _ *base) error) error {
	rows := store.Query{Table: pages, Partition: page.Key(), From: store.Int(span.From), To: store.Int(span.To)}
	return keyspace.Read(ctx, rows, func(row store.Row) error {
		b := &base{}
		if err := wire.Unmarshal(row.Value, b); err != nil {
			return err
		}
		return yield(row.Clustering[0].Int, b)
	})
}

// horizons returns, for each grain, the start of the first bucket that is still kept.
func (c *cube) horizons(r *root) (horizons [grains]int64) {
	now := c.now()
	for g, retention := range c.retention {
		if horizons[g] = c.calendar.floor(grain(g), query.AllTime.From); retention > 0 {
			horizons[g] = c.calendar.floor(grain(g), now.Add(-retention).Unix())
		}
		if r.Expired[g] != 0 { // a longer retention brings nothing back
			horizons[g] = max(horizons[g], r.Expired[g])
		}
	}
	return horizons
}
