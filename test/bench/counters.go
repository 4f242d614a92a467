package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"
)

const (
	countersKeyspace = "CREATE KEYSPACE %s WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
	countersTable    = `CREATE TABLE %s.slices (site text, hour bigint, grouping text, a text, b text,
		views counter, engaged counter, revenue counter, PRIMARY KEY ((site, hour, grouping), a, b))`
	countersUpdate = `UPDATE %s.slices SET views = views + 1, engaged = engaged + ?, revenue = revenue + ?
		WHERE site = ? AND hour = ? AND grouping = ? AND a = ? AND b = ?`
	countersInFlight = 128
)

// againstCounters gives Cassandra's counters the part of the workload that takes them about a minute.
func (b *bench) againstCounters(ctx context.Context) error {
	config := gocql.NewCluster(b.cassandra)
	config.Consistency, config.Timeout = gocql.LocalQuorum, time.Minute
	config.Events.DisableSchemaEvents = true
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := b.runCounters(ctx, session, b.publisher(0.005)); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return b.against(ctx, 300, side{"Cassandra counters", func() (outcome, error) { return b.runCounters(ctx, session, b.publisher(0.015)) }})
}

// runCounters times one update for each event and grouping. Counters hold integers, so sums are kept in small units.
// The events come straight from the generator, which spares this peer Kafka and JSON.
func (b *bench) runCounters(ctx context.Context, session *gocql.Session, d dataset) (result outcome, err error) {
	keyspace := uniqueName()
	defer func() { tidy(b.store.Drop(context.Background(), keyspace)) }()
	for _, statement := range []string{countersKeyspace, countersTable} {
		if err := session.Query(fmt.Sprintf(statement, keyspace)).WithContext(ctx).Exec(); err != nil {
			return result, err
		}
	}
	group, updating := errgroup.WithContext(ctx)
	group.SetLimit(countersInFlight)
	update, began := fmt.Sprintf(countersUpdate, keyspace), settle()
	for v := range d.views() {
		for _, g := range groupings {
			s := g.slice(v)
			group.Go(session.Query(update, v.engagedTenths, v.revenueTenThou, s.site, s.hour, s.grouping, s.a, s.b).WithContext(updating).Exec)
		}
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	result = timed(began, d)

	rows := session.Query("SELECT site, hour, grouping, a, b, views, engaged, revenue FROM " + keyspace + ".slices").WithContext(ctx).Iter()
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
