package cube

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

const (
	pageBuckets = 128
	hourSeconds = 60 * 60
)

var (
	rootFormat = codec.JSON[root]{Name: "roll-up root", Format: 1}
	rootKey    = store.Key{store.Int(0)}
	// A page holds the buckets that start within a fixed span of seconds.
	pageSeconds = [calendar.Grains]unix.Seconds{
		calendar.Hour: pageBuckets * hourSeconds, calendar.Day: pageBuckets * 24 * hourSeconds,
		calendar.Week: pageBuckets * 7 * 24 * hourSeconds, calendar.Month: pageBuckets * 31 * 24 * hourSeconds,
	}
)

// root is the top of the segments: it names the pages of the catalog, which name each bucket's runs. Nothing below it
// ever changes, so one compare-and-set on it switches every reader from staged flushes to the segments that cover them.
type root struct {
	Covered map[checkpoint.Writer]coverage `json:"covered"`
	// Pages are by grain, then by number.
	Pages [calendar.Grains]map[int64]block.Address `json:"pages"`
	// Expired is, for each grain, the start of the first bucket that has not been dropped, or zero.
	Expired [calendar.Grains]unix.Seconds `json:"expired"`
	// Groupings are those that the segments may hold.
	Groupings []aggregate.ID `json:"groupings,omitempty"`
	// Unmerged are the buckets in which some shape has more than one run.
	Unmerged []unmerged `json:"unmerged,omitempty"`
	// Commits are those whose ledgers may not have been swept.
	Commits []commit `json:"commits,omitempty"`
	// Round is that of the last restatement.
	Round checkpoint.Round `json:"round,omitempty"`

	generation store.Revision
}

// coverage says that a writer's flushes before Version are in the segments, and its windows before Window are dropped.
type coverage struct {
	Version checkpoint.Version `json:"version"`
	Window  int64              `json:"window"`
}

type unmerged struct {
	Grain   calendar.Grain `json:"grain"`
	Bucket  unix.Seconds   `json:"bucket"`
	Changed time.Time      `json:"changed"`
}

// commit records which attempt replaced the root of a generation.
type commit struct {
	Generation store.Revision `json:"generation"`
	Attempt    string         `json:"attempt"`
	At         time.Time      `json:"at"`
}

// segment is a row of the catalog: one bucket.
type segment struct {
	// Revision is the oldest that any of its events were counted under.
	Revision aggregate.Revision `json:"revision"`
	// Runs are in the order that they were written.
	Runs []*block.Run `json:"runs"`
}

func loadRoot(ctx context.Context, keyspace store.Reader) (*root, error) {
	register, err := keyspace.Load(ctx, roots, rootKey)
	if err != nil {
		return nil, err
	}
	r, err := rootFormat.Decode(register.Value)
	if err != nil {
		return nil, err
	}
	r.generation = register.Version
	if r.Covered == nil {
		r.Covered = map[checkpoint.Writer]coverage{}
	}
	for g, pages := range r.Pages {
		if pages == nil {
			r.Pages[g] = map[int64]block.Address{}
		}
	}
	if slices.ContainsFunc(r.Unmerged, func(u unmerged) bool { return u.Grain < 0 || u.Grain >= calendar.Grains }) {
		return nil, codec.ErrCorrupt
	}
	return &r, nil
}

// checkCurrent fails with block.ErrReplaced if the root has been replaced since it was loaded.
func (r *root) checkCurrent(ctx context.Context, keyspace store.Reader) error {
	register, err := keyspace.Load(ctx, roots, rootKey)
	if err == nil && register.Version != r.generation {
		return block.ErrReplaced
	}
	return err
}

// pageOf numbers pages from before the first time that an event can have.
func pageOf(g calendar.Grain, t unix.Seconds) int64 {
	const origin = -1 << 34
	return int64((t - origin) / pageSeconds[g])
}

// readPage yields the segments of a page whose buckets start within a span.
func readPage(ctx context.Context, keyspace store.Reader, page block.Address, span calendar.Span, yield func(bucket unix.Seconds, _ *segment) error) error {
	rows := store.Query{Table: pages, Partition: page.Key(), From: store.Int(span.From), To: store.Int(span.To)}
	return keyspace.Read(ctx, rows, func(row store.Row) error {
		b := &segment{}
		if err := codec.Unmarshal(row.Value, b); err != nil {
			return err
		}
		return yield(unix.Seconds(row.Clustering[0].Int), b)
	})
}

// horizons returns, for each grain, the start of the first bucket that is still kept.
func (c *Cube) horizons(r *root) (horizons [calendar.Grains]unix.Seconds) {
	now := c.now()
	for g, policy := range c.retention {
		horizons[g] = c.calendar.Floor(calendar.Grain(g), unix.SecondsOf(policy.Horizon(now)))
		if r.Expired[g] != 0 { // a longer retention brings nothing back
			horizons[g] = max(horizons[g], r.Expired[g])
		}
	}
	return horizons
}
