package main

import (
	"context"
	"fmt"
	"math"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"
)

const (
	countersColumns = `site text, hour bigint, grouping text, a text, b text,
		views counter, engaged counter, revenue counter, PRIMARY KEY ((site, hour, grouping), a, b)`
	countersUpdate = `UPDATE %s SET views = views + 1, engaged = engaged + ?, revenue = revenue + ?
		WHERE site = ? AND hour = ? AND grouping = ? AND a = ? AND b = ?`
)

const counterBatch, counterBatchesInFlight = 100, 16

// againstCounters gives Cassandra's counters a tenth of the workload, as they are slow.
func (b *bench) againstCounters(ctx context.Context) error {
	if _, err := b.runCounters(ctx, b.publisher(0.03)); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return b.against(ctx, side{"Cassandra counters", func() (outcome, error) { return b.runCounters(ctx, b.publisher(0.1)) }})
}

// runCounters times one update for each event and grouping, in batches of one partition. Counters hold integers, so sums are kept in small units.
// The events come straight from the generator, which spares this peer Kafka and JSON.
func (b *bench) runCounters(ctx context.Context, d dataset) (result outcome, err error) {
	table, drop, err := b.scratchTable(ctx, countersColumns)
	if err != nil {
		return result, err
	}
	defer drop()
	group, updating := errgroup.WithContext(ctx)
	group.SetLimit(counterBatchesInFlight)
	send := func(batch *gocql.Batch) { group.Go(func() error { return b.cql.ExecuteBatch(batch) }) }
	update, batches, began := fmt.Sprintf(countersUpdate, table), map[slice]*gocql.Batch{}, settle()
	for v := range d.views() {
		for _, g := range groupings {
			s := g.slice(v)
			partition := slice{site: s.site, hour: s.hour, grouping: s.grouping}
			if batches[partition] == nil {
				batches[partition] = b.cql.NewBatch(gocql.CounterBatch).WithContext(updating)
			}
			batch := batches[partition]
			if batch.Query(update, v.engagedTenths, v.revenueTenThou, s.site, s.hour, s.grouping, s.a, s.b); batch.Size() == counterBatch {
				delete(batches, partition)
				send(batch)
			}
		}
	}
	for _, batch := range batches {
		send(batch)
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	result = timed(began, d.events())

	rows := b.cql.Query("SELECT site, hour, grouping, a, b, views, engaged, revenue FROM " + table).WithContext(ctx).Iter()
	got := answers{}
	var s slice
	var views, engaged, revenue int64
	for rows.Scan(&s.site, &s.hour, &s.grouping, &s.a, &s.b, &views, &engaged, &revenue) {
		got[s] = totals{float64(views), float64(engaged) / 10, float64(revenue) / 10_000, math.NaN(), math.NaN()}
	}
	if err := rows.Close(); err != nil {
		return result, err
	}
	return result, b.oracle(d).check(got)
}
