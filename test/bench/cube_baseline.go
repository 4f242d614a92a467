package main

import "context"

const (
	baselineScenario = "baseline"
	// topTenRounds is how many rounds of the query there are for each of the backlog, which takes far longer.
	topTenRounds = 20
)

func (b *bench) againstBaseline(ctx context.Context) error {
	// The top ten goes first, as its loads warm the servers for the backlog's few runs.
	topTen, err := b.compareTopTen(ctx)
	if err != nil {
		return err
	}
	b.note("top ten", 1000*topTen.current.seconds.median(), "ms")
	b.note("top ten, baseline", 1000*topTen.baseline.seconds.median(), "ms")
	b.noSlower("top ten", topTen)

	d := b.publisher(1)
	backlog, err := alternate(b.rounds, b.workerSide(ctx, d, defaultPartitions), b.earlier().workerSide(ctx, d, defaultPartitions))
	if err != nil {
		return err
	}
	b.note("backlog", backlog.current.rate.median(), eventsPerSecond)
	b.note("backlog, baseline", backlog.baseline.rate.median(), eventsPerSecond)
	b.noSlower("backlog", backlog)
	return nil
}

// compareTopTen gives each binary a cube that it wrote and rolled up itself, as a change in what is stored counts too.
func (b *bench) compareTopTen(ctx context.Context) (comparison, error) {
	d := b.wide()
	defer b.forget(d)
	check := sameRanking(topPages(b.oracle(d), topTenQuery.Tenant, topTenQuery.Limit))
	var sides []side
	for _, owner := range []*bench{b, b.earlier()} {
		c, _, err := owner.loadRolledUp(ctx, d, d)
		if err != nil {
			return comparison{}, err
		}
		defer c.remove()
		sides = append(sides, withCPU(querySide(ctx, "top ten", c.cubeAPI, topTenQuery, check), c.server))
	}
	settle()
	if _, err := alternate(warmQueries, sides[0], sides[1]); err != nil {
		return comparison{}, err
	}
	return alternate(topTenRounds*b.rounds, sides[0], sides[1])
}
