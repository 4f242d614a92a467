package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

var sessionScenarios = []scenario{
	{"fragments", "fragments into sessions, against Kafka Streams' session windows", (*bench).fragments},
	{"take", "a take of 50,000 open sessions, after ten times as many and against Kafka Streams", (*bench).take},
	{"spill", "five million open sessions", inEachRound((*bench).spill)},
	{"steady", "disk use and reads under steady traffic", (*bench).steadyTraffic},
}

const (
	openSessions   = 50_000
	fragmentsTable = "fragments"
)

//go:embed session.yaml
var sessionTemplate string

// assembler is a SessionAssembler with an input topic of its own.
type assembler struct {
	*deployed
	traffic       traffic
	input, output string
}

// deployAssembler sends nothing, and starts no worker.
func (b *bench) deployAssembler(ctx context.Context, t traffic) (*assembler, error) {
	input, err := b.newTopic(ctx, defaultPartitions)
	if err != nil {
		return nil, err
	}
	d, err := b.deploy(ctx, strings.ReplaceAll(sessionTemplate, "INPUT_TOPIC", input))
	if err != nil {
		b.dropTopic(input)
		return nil, err
	}
	return &assembler{d.workloads["pageviews"], t, input, d.streams["pageviews"]}, nil
}

func (a *assembler) remove() {
	a.deployed.remove()
	a.dropTopic(a.input)
}

// load sends all the traffic, and has a worker take it in. The last sessions stay open.
func (a *assembler) load(ctx context.Context) (outcome, error) {
	if err := a.sendFragments(ctx, a.input, a.traffic.messages(0, a.traffic.beats())); err != nil {
		return outcome{}, err
	}
	return a.drain(ctx, 0)
}

// finish closes what is open, times a new worker until every session can be read from the output, and checks them all.
func (a *assembler) finish(ctx context.Context) (outcome, error) {
	if err := a.sendFragments(ctx, a.input, a.traffic.closers()); err != nil {
		return outcome{}, err
	}
	want, fragments := a.traffic.oracle()
	var emitted [][]byte
	result, err := a.timeWorker(ctx, fragments, func(worker *process) (err error) {
		emitted, err = a.collect(ctx, worker, a.output, len(want))
		return err
	})
	if err != nil {
		return result, err
	}
	return result, want.check(emitted)
}

func (b *bench) wholeSessions(sessions int) traffic {
	return traffic{open: b.scaled(openSessions), sessions: b.scaled(sessions), whole: true}
}

func (b *bench) fragments(ctx context.Context) error {
	jvm, err := b.startKafkaStreams(ctx)
	if err != nil {
		return err
	}
	defer jvm.stop()
	_, peerErr := b.sessionWindows(ctx, jvm, b.wholeSessions(30_000))
	_, ownErr := b.assemble(ctx, b.wholeSessions(100_000))
	if err := errors.Join(peerErr, ownErr); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return b.race(
		side{"Widerow", func() (outcome, error) { return b.assemble(ctx, b.wholeSessions(300_000)) }},
		side{"Kafka Streams", func() (outcome, error) { return b.sessionWindows(ctx, jvm, b.wholeSessions(300_000)) }}, 5)
}

func (b *bench) assemble(ctx context.Context, t traffic) (outcome, error) {
	a, err := b.deployAssembler(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	defer a.remove()
	if err := b.sendFragments(ctx, a.input, t.messages(0, t.beats())); err != nil {
		return outcome{}, err
	}
	return a.finish(ctx)
}

// windows is Kafka Streams' session windows, with an input topic of its own.
type windows struct {
	*application
	traffic traffic
}

// newWindows sends all the traffic, and does not start the application.
func (b *bench) newWindows(ctx context.Context, jvm *process, t traffic) (*windows, error) {
	input, err := b.newTopic(ctx, defaultPartitions)
	if err != nil {
		return nil, err
	}
	app, err := b.newApplication(ctx, jvm, "sessions", input, defaultPartitions)
	w := &windows{app, t}
	if err := errors.Join(err, b.sendFragments(ctx, input, t.messages(0, t.beats()))); err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

func (w *windows) remove() {
	w.application.remove()
	w.dropTopic(w.input)
}

// finish is like an assembler's, but its time begins only once the application runs.
func (w *windows) finish(ctx context.Context) (result outcome, err error) {
	if err := w.sendFragments(ctx, w.input, w.traffic.closers()); err != nil {
		return result, err
	}
	want, fragments := w.traffic.oracle()
	if _, err := w.start(); err != nil {
		return result, err
	}
	began := time.Now()
	emitted, err := w.collect(ctx, w.jvm, w.output, len(want))
	if result = timed(began, fragments); err != nil {
		return result, err
	}
	return result, errors.Join(w.stop(), want.check(emitted))
}

func (b *bench) sessionWindows(ctx context.Context, jvm *process, t traffic) (outcome, error) {
	w, err := b.newWindows(ctx, jvm, t)
	if err != nil {
		return outcome{}, err
	}
	defer w.remove()
	return w.finish(ctx)
}

func (b *bench) spill(ctx context.Context) error {
	open := b.scaled(5_000_000)
	a, err := b.deployAssembler(ctx, traffic{open: open, sessions: open})
	if err != nil {
		return err
	}
	defer a.remove()
	loaded, err := a.load(ctx)
	if err != nil {
		return err
	}
	closed, err := a.finish(ctx)
	if err != nil {
		return err
	}
	b.atMost("worker memory", loaded.peakMiB, workerMiB, "MiB")
	b.atMost("that of a new worker, which takes and emits them all", closed.peakMiB, workerMiB, "MiB")
	b.note("the first worker's time", loaded.seconds, "s")
	b.note("the second worker's time", closed.seconds, "s")
	return nil
}

// steadyTraffic feeds one worker, and compacts each time that the open sessions have all been replaced.
func (b *bench) steadyTraffic(ctx context.Context) error {
	const turnovers = 6
	open := b.scaled(openSessions)
	a, err := b.deployAssembler(ctx, traffic{open: open, sessions: turnovers * open})
	if err != nil {
		return err
	}
	defer a.remove()
	samples, err := a.sampleTurnovers(ctx, turnovers)
	if err != nil {
		return err
	}
	if _, err := a.finish(ctx); err != nil {
		return err
	}
	early, late := slices.Max(samples.fragments[:turnovers/2]), slices.Max(samples.fragments[turnovers/2:])
	b.note("most on disk in the first half", early, "MiB")
	b.atMost("most in the second half, over that", late/early, 1.2, times)
	b.note("the other tables, at the end", samples.others[turnovers-1], "MiB")
	b.atMost("reads of the fragments after the take", samples.reads[turnovers-1]-samples.reads[0], 0, "reads")
	return nil
}

// turnoverSamples are the mebibytes on disk, and the reads of the fragments so far, after each turnover.
type turnoverSamples struct{ fragments, others, reads series }

func (a *assembler) sampleTurnovers(ctx context.Context, turnovers int) (s turnoverSamples, err error) {
	worker, err := a.startWorker(ctx)
	if err != nil {
		return s, err
	}
	defer worker.stop()
	for i := range turnovers {
		if err := a.sendFragments(ctx, a.input, a.traffic.messages(i*a.traffic.open, (i+1)*a.traffic.open)); err != nil {
			return s, err
		}
		if err := a.awaitCommits(ctx, worker); err != nil {
			return s, err
		}
		tables, tablesErr := a.compact(ctx)
		reads, readsErr := a.reads(ctx, fragmentsTable)
		if err := errors.Join(tablesErr, readsErr); err != nil {
			return s, err
		}
		fragments, all := float64(tables[fragmentsTable].Bytes)/mebibyte, 0.0
		for _, table := range tables {
			all += float64(table.Bytes) / mebibyte
		}
		log.Printf("    %.1f MiB of fragments, and %.1f MiB in all", fragments, all)
		s = turnoverSamples{append(s.fragments, fragments), append(s.others, all-fragments), append(s.reads, float64(reads))}
	}
	return s, nil
}
