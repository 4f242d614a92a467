package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	dashboardCount = 20
	apiMiB         = 512
	// smallQueryPause is between the small queries that go on beside the dashboards.
	smallQueryPause = 20 * time.Millisecond
)

// dashboardLoad has the queries of the scenario, each of which checks its answer.
type dashboardLoad struct {
	*cube
	equal, different []side
	small            side
}

func (b *bench) dashboards(ctx context.Context) error {
	d := b.wide()
	defer b.forget(d)
	c, _, err := b.load(ctx, d, defaultPartitions)
	if err != nil {
		return err
	}
	defer c.remove()
	load := c.newDashboardLoad(ctx, b.oracle(d))
	if err := load.compare("before the roll-up", 1); err != nil {
		return err
	}
	if err := c.rollUp(ctx); err != nil {
		return err
	}
	if err := load.compare("after it", roundQueries); err != nil {
		return err
	}
	peak, err := c.server.peakMiB()
	if err != nil {
		return err
	}
	b.atMost("API memory, with the roll-up", peak, apiMiB, "MiB")
	return nil
}

func (c *cube) newDashboardLoad(ctx context.Context, want answers) *dashboardLoad {
	load, ranking := &dashboardLoad{cube: c}, topPages(want, siteName(0), topTenQuery.Limit+dashboardCount)
	top := func(count int) side {
		q := topTenQuery
		q.Limit = count
		return querySide(ctx, fmt.Sprint("the top ", count), c.cubeAPI, q, sameRanking(ranking[:count]))
	}
	for i := range dashboardCount {
		load.equal, load.different = append(load.equal, top(topTenQuery.Limit)), append(load.different, top(topTenQuery.Limit+i))
	}
	views := 0.0
	for s, t := range want {
		if s.grouping == pages.name {
			views += t.views
		}
	}
	total := query{Tenant: siteName(0), Metrics: []string{"views"}}
	load.small = querySide(ctx, "the small query", c.cubeAPI, total, sameRanking([]row{{Views: views}}))
	return load
}

// compare takes some turns in each round, and as many to warm up.
func (l *dashboardLoad) compare(when string, turns int) error {
	if _, err := inTurn(turns, l.equal[0], l.small); err != nil {
		return err
	}
	var beside series
	all, err := inTurn(turns*l.rounds, l.equal[0], l.small,
		l.together("equal queries", l.equal, new(series)), l.together("different queries", l.different, &beside))
	if err != nil {
		return err
	}
	alone, small, equal, different := all[0].seconds, all[1].seconds, all[2].seconds, all[3].seconds
	l.note("one top ten alone, "+when, 1000*alone.median(), "ms")
	l.atMost("twenty equal ones over one, "+when, equal.over(alone), 4, times)
	l.atMost("twenty different ones over one, "+when, different.over(alone), 1.25*dashboardCount, times)
	l.note("a small query alone, "+when, 1000*small.median(), "ms")
	l.note("beside the twenty different ones, "+when, 1000*beside.median(), "ms")
	l.atMost("its slowest over their whole time, "+when, beside.quantile(1)/different.median(), 0.25, times)
	return nil
}

// together times some queries that start at once, until the last is answered. A refusal is an error.
// It asks the small query meanwhile, and adds its times to beside.
func (l *dashboardLoad) together(name string, queries []side, beside *series) side {
	return side{name, func() (result outcome, _ error) {
		var large, small errgroup.Group
		began, done := time.Now(), make(chan struct{})
		for _, q := range queries {
			large.Go(func() error {
				_, err := q.run()
				return err
			})
		}
		small.Go(func() error {
			for {
				o, err := l.small.run()
				if *beside = append(*beside, o.seconds); err != nil {
					return err
				}
				select {
				case <-done:
					return nil
				case <-time.After(smallQueryPause):
				}
			}
		})
		err := large.Wait()
		result.seconds = time.Since(began).Seconds()
		close(done)
		return result, errors.Join(err, small.Wait())
	}}
}
