// Command bench measures the widerow binary and its peers, and prints each figure beside its target.
// Run it with `make bench`, which starts the servers. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type scenario struct {
	name, about string
	run         func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"worker", "one worker on the backlog, with no peer", (*bench).workerAlone},
	{"backlog", "Kafka to Cassandra against ClickHouse, with and without idField", (*bench).backlog},
	{"streams", "the backlog against Kafka Streams", (*bench).againstStreams},
	{"counters", "the backlog against Cassandra counters", (*bench).againstCounters},
	{"send", "widerow send --wait into widerow dev, against ClickHouse", (*bench).send},
	{"topten", "the top ten of a million pages on both stores, against ClickHouse", (*bench).topTen},
	{"disk", "bytes on disk for each grain, against ClickHouse", (*bench).disk},
	{"events", "ten times the events", (*bench).tenfoldEvents},
	{"history", "ten times the history behind one day's report", (*bench).tenfoldHistory},
	{"latency", "from acknowledged to visible, at half the top rate", (*bench).latency},
	{"christmas", "a hundred times the URLs, and a query beyond its memory budget", (*bench).christmas},
	{"tenants", "5,000 small tenants", (*bench).smallTenants},
	{"partitions", "64 stream partitions", (*bench).manyPartitions},
}

type options struct {
	binary     string
	scale      float64
	rounds     int
	profile    string
	profileFor time.Duration
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	flag.StringVar(&o.binary, "widerow", "bin/widerow", "the `binary` to measure")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies every workload's size; the targets are meant for 1")
	flag.IntVar(&o.rounds, "rounds", 3, "how many times each side of a comparison runs")
	flag.StringVar(&o.profile, "profile", "", "write a CPU profile of each worker to this `folder`")
	flag.DurationVar(&o.profileFor, "profile-for", 5*time.Second, "how much of a worker's run is profiled")
	flag.Usage = usage
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: make bench BENCHFLAGS='[flags] [scenario...]'\n\nScenarios (all by default):")
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "  %-11s %s\n", s.name, s.about)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func run(ctx context.Context, o options, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("there is no scenario %q; -help lists them, and flags come first", name)
		}
	}
	if o.scale <= 0 || o.rounds < 1 {
		return errors.New("-scale and -rounds must be above zero")
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()
	for _, s := range scenarios {
		if ctx.Err() != nil || len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		log.Printf("%s: %s", s.name, s.about)
		b.scenario = s.name
		if failure := s.run(b, ctx); failure != nil {
			log.Printf("%s failed: %v", s.name, failure)
			b.holds("runs, with the right answers", false)
			err = errors.Join(err, fmt.Errorf("%s failed", s.name))
		}
	}
	if b.print(os.Stdout, o); b.missed && o.scale >= 1 {
		err = errors.Join(err, errors.New("a target was missed"))
	}
	return errors.Join(err, ctx.Err())
}
