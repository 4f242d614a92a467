package main

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// largeCluster is a tree. Node 0 is a cookie, and each has the next fanOut nodes as its children, on the other side.
type largeCluster struct {
	name string
	// first is the number of node 0 among the graph's ids.
	first, nodes, fanOut int
}

func (b *bench) largeClusters() []largeCluster {
	nodes := min(max(b.scaled(10_000), 2), 10_000)
	return []largeCluster{{"a bushy cluster", 0, nodes, 10}, {"a thin cluster", nodes, nodes, 1}}
}

func (c largeCluster) parent(node int) int { return (node - 1) / c.fanOut }

// levels gives the ids by their distance from node 0. Those of the even ones are cookies.
func (c largeCluster) levels() (levels [][]string) {
	depths := make([]int, c.nodes)
	for node := range depths {
		if node > 0 {
			depths[node] = depths[c.parent(node)] + 1
		}
		if depths[node] == len(levels) {
			levels = append(levels, nil)
		}
		levels[depths[node]] = append(levels[depths[node]], []func(int) string{graphCookie, graphCustomer}[depths[node]%2](c.first+node))
	}
	return levels
}

func (c largeCluster) cookies() (cookies []string) {
	for depth, level := range c.levels() {
		if depth%2 == 0 {
			cookies = append(cookies, level...)
		}
	}
	return cookies
}

// edgesOf returns the shape of a graph of some clusters, and the number of its edges.
func edgesOf(clusters []largeCluster) (graphShape, int) {
	var edges [][2]int
	for _, c := range clusters {
		isCustomer := make([]bool, c.nodes)
		for node := 1; node < c.nodes; node++ {
			edge := [2]int{c.first + node, c.first + c.parent(node)}
			if isCustomer[node] = !isCustomer[c.parent(node)]; isCustomer[node] {
				slices.Reverse(edge[:])
			}
			edges = append(edges, edge)
		}
	}
	return func(edge int) (int, int) { return edges[edge][0], edges[edge][1] }, len(edges)
}

// reads has a step for each level, since only the one before tells its ids.
func (c largeCluster) reads(graph *deployed) (steps [][]cqlRead) {
	statement := "SELECT value FROM " + graph.definition.Keyspace() + ".nodes WHERE tenant = '' AND side = ? AND id = ?"
	for depth, level := range c.levels() {
		var step []cqlRead
		for _, id := range level {
			step = append(step, cqlRead{statement, []any{[]string{"left", "right"}[depth%2], id}})
		}
		steps = append(steps, step)
	}
	return steps
}

// rawSteps times steps of reads straight through the driver, one step after another. A step has up to inFlight
// reads at once, and one that has so many lets the driver coalesce them. Each read must find a row.
func (b *bench) rawSteps(ctx context.Context, name string, steps [][]cqlRead) side {
	return side{name, func() (outcome, error) {
		cpu, began := ownCPUSeconds(), time.Now()
		for _, step := range steps {
			session := b.lone
			if len(step) >= inFlight {
				session = b.cql
			}
			read := func(i int) error {
				iter, value := session.Query(step[i].statement, step[i].values...).WithContext(ctx).Iter(), []byte(nil)
				for iter.Scan(&value) {
				}
				if err := iter.Close(); err != nil || len(value) > 0 {
					return err
				}
				return fmt.Errorf("there is no row for %v", step[i].values)
			}
			if err := eachInFlight(len(step), read); err != nil {
				return outcome{}, err
			}
		}
		return outcome{seconds: time.Since(began).Seconds(), cpuSeconds: ownCPUSeconds() - cpu}, nil
	}}
}

// eachInFlight calls work with the numbers below a count, from up to inFlight goroutines.
func eachInFlight(count int, work func(i int) error) error {
	if count == 1 {
		return work(0)
	}
	var group errgroup.Group
	for first := range min(count, inFlight) {
		group.Go(func() (err error) {
			for i := first; i < count && err == nil; i += inFlight {
				err = work(i)
			}
			return err
		})
	}
	return group.Wait()
}

func ownCPUSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// againstRawSteps reports some work on a cluster beside the reads that it needs, after a run of each to warm up.
func (b *bench) againstRawSteps(ctx context.Context, work side, steps [][]cqlRead) error {
	all, err := inTurn(b.rounds, b.warmed(work), b.warmed(b.rawSteps(ctx, "the raw reads of "+work.name, steps)))
	if err != nil {
		return err
	}
	b.note(work.name, 1000*all[0].seconds.median(), "ms")
	b.note("its raw reads", 1000*all[1].seconds.median(), "ms")
	b.atMost(work.name+" over its raw reads", all[0].seconds.over(all[1].seconds), 2, times)
	b.note("its CPU time over the driver's for those", all[0].cpu.over(all[1].cpu), times)
	return nil
}

func (b *bench) graphWalks(ctx context.Context) error {
	clusters := b.largeClusters()
	shape, edges := edgesOf(clusters)
	w, _, err := b.loadGraph(ctx, edges, shape)
	if err != nil {
		return err
	}
	defer w.remove()
	for _, c := range clusters {
		ids := slices.Concat(c.levels()...)
		path, check := graphTree(ids[0], ids[1:]...)
		walk := graphQuestion(ctx, "a walk of "+c.name, w, func() (string, func(graphAnswer) bool) { return path + "?maxNodes=10000", check })
		if err := b.againstRawSteps(ctx, withCPU(walk, w.api.server), c.reads(w)); err != nil {
			return err
		}
	}
	return nil
}
