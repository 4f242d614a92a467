package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

const day = 24 * time.Hour

var topTenQuery = query{Tenant: siteName(0), By: []string{"url"}, Metrics: []string{"views", "visitors"}, Order: []string{"-views", "url"}, Limit: 10}

// querySide times a query over HTTP, and checks every answer.
func querySide(ctx context.Context, name string, api cubeAPI, q query, check func([]row) error) side {
	return answerSide(name, func() ([]row, error) { return api.query(ctx, q) }, check)
}

// topPages ranks a site's pages by views, then by URL. Visitors are right only for a dataset of one hour.
func topPages(all answers, site string, count int) []row {
	byURL := map[string]row{}
	for s, t := range all {
		if s.site == site && s.grouping == pages.name {
			byURL[s.a] = row{URL: s.a, Views: byURL[s.a].Views + t.views, Visitors: t.visitors}
		}
	}
	ranked := slices.SortedFunc(maps.Values(byURL), func(a, b row) int { return cmp.Or(cmp.Compare(b.Views, a.Views), cmp.Compare(a.URL, b.URL)) })
	return ranked[:min(count, len(ranked))]
}

func sameRanking(want []row) func([]row) error {
	return func(got []row) error {
		same := func(g, w row) bool {
			return g.URL == w.URL && totals{views: w.Views, visitors: w.Visitors}.agrees(totals{views: g.Views, visitors: g.Visitors})
		}
		if !slices.EqualFunc(got, want, same) {
			return fmt.Errorf("wrong ranking: got %v, want %v", got, want)
		}
		return nil
	}
}

// loadRolledUp puts a dataset in a new cube on Cassandra, rolls it up, and checks the period of another or the same.
func (b *bench) loadRolledUp(ctx context.Context, d, checked dataset) (*cube, map[string]tableStats, error) {
	c, _, err := b.load(ctx, d, defaultPartitions)
	if err != nil {
		return nil, nil, err
	}
	tables, err := c.rollUpAndCheck(ctx, checked)
	if err != nil {
		c.remove()
		return nil, nil, err
	}
	return c, tables, nil
}

func (c *cube) rollUpAndCheck(ctx context.Context, d dataset) (map[string]tableStats, error) {
	if err := c.rollUp(ctx); err != nil {
		return nil, err
	}
	tables, err := c.compact(ctx)
	if err != nil {
		return nil, err
	}
	return tables, c.check(ctx, d, c.oracle(d))
}

func (b *bench) topTen(ctx context.Context) error {
	d := b.wide()
	defer b.forget(d)
	c, _, err := b.loadRolledUp(ctx, d, d)
	if err != nil {
		return err
	}
	defer c.remove()
	embedded, _, err := b.sendToDev(ctx, d, b.file)
	if err != nil {
		return err
	}
	defer embedded.remove()
	if err := embedded.rollUp(ctx); err != nil {
		return err
	}
	peer, _, err := b.loadClickHouse(ctx, d)
	if err != nil {
		return err
	}
	defer peer.remove()
	if err := peer.forEachGrouping("OPTIMIZE TABLE {name} FINAL"); err != nil {
		return err
	}
	return b.raceTopTen(ctx, sameRanking(topPages(b.oracle(d), siteName(0), 10)), c.cubeAPI, embedded.cubeAPI, peer)
}

func (b *bench) raceTopTen(ctx context.Context, check func([]row) error, onCassandra, embedded cubeAPI, peer *clickHouse) error {
	sides := []side{querySide(ctx, "Cassandra", onCassandra, topTenQuery, check), querySide(ctx, "the embedded store", embedded, topTenQuery, check)}
	all, err := b.timeShortQueries(append(sides, peer.rankingSide("ClickHouse", topTenMergedPages, check),
		peer.rankingSide("its FINAL", topTenPagesOfHour, check), peer.rankingSide("its GROUP BY", topTenPages, check))...)
	if err != nil {
		return err
	}
	b.note("ClickHouse", 1000*all[2].seconds.median(), "ms")
	b.note("ClickHouse with FINAL, which a late event would need", 1000*all[3].seconds.median(), "ms")
	b.note("ClickHouse with GROUP BY, which several buckets would need", 1000*all[4].seconds.median(), "ms")
	for i, s := range sides {
		b.note("Widerow on "+s.name, 1000*all[i].seconds.median(), "ms")
		b.atLeast("speed over ClickHouse's, on "+s.name, all[2].seconds.over(all[i].seconds), 4, times)
		b.note("over its FINAL", all[3].seconds.over(all[i].seconds), times)
		b.note("over its GROUP BY", all[4].seconds.over(all[i].seconds), times)
	}
	return nil
}

func (b *bench) tenfoldHistory(ctx context.Context) error {
	lastDay := firstHour.Truncate(day)
	history := func(days int) dataset {
		d := dataset{name: fmt.Sprint("history-", days), tenants: 10, checked: []grouping{pages}, skipVisitors: true}
		for ago := days - 1; ago >= 0; ago-- {
			d.phases = append(d.phases, phase{lastDay.Add(-time.Duration(ago) * day), day, b.scaled(100_000), 20_000, byZipf})
		}
		return d
	}
	reported := history(1)
	q := query{Tenant: siteName(0), By: []string{"url"}, From: lastDay, To: lastDay.Add(day), Order: []string{"-views", "url"}, Limit: 100}
	check := sameRanking(topPages(b.oracle(reported), q.Tenant, q.Limit))
	var sides []side
	for _, d := range []dataset{history(3), history(30)} {
		defer b.forget(d)
		c, _, err := b.loadRolledUp(ctx, d, reported)
		if err != nil {
			return err
		}
		defer c.remove()
		sides = append(sides, querySide(ctx, d.name, c.cubeAPI, q, check))
	}
	all, err := b.timeQueries(sides...)
	if err != nil {
		return err
	}
	b.note("one day's report, of 3 days", 1000*all[0].seconds.median(), "ms")
	b.atMost("its time with 30 days", all[1].seconds.over(all[0].seconds), 1.2, times)
	return nil
}
