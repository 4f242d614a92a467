package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads/archive"
)

var archiveScenarios = []scenario{
	{"archiving", "the cube's backlog into an archive: its rate against the cube's, and its bytes against the JSON's", (*bench).archiving},
	{"oneday", "reading one day of 300 against one of 30, from events that came in no order", (*bench).archivedDay},
}

const archiveManifest = `
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: views}
spec: {tenantField: site, topic: %s}
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata: {name: all}
spec: {input: {streamRef: {name: views}}}
`

// digest sums up some events' JSON, whatever their order.
type digest struct {
	events, bytes int
	hashes        uint64
}

func (d *digest) add(value []byte) {
	d.events, d.bytes, d.hashes = d.events+1, d.bytes+len(value), d.hashes+xxh3.Hash(value)
}

// check compares bytes, since the benchmark's events all have their members in one order.
func (d digest) check(read digest) error {
	if read != d {
		return fmt.Errorf("the archive gave back %+v, of %+v", read, d)
	}
	return nil
}

// archived has a figure for each round. The shares are of the JSON's bytes.
type archived struct{ stagedShare, mergedShare, mergeRate, readRate series }

func (b *bench) archiving(ctx context.Context) error {
	d := b.publisher(1)
	var sent digest
	for _, value := range keyedByID(d.views()) {
		sent.add(value)
	}
	var figures archived
	all, err := inTurn(b.rounds, b.workerSide(ctx, d, defaultPartitions), side{"the archive", func() (outcome, error) { return b.archive(ctx, d, sent, &figures) }})
	if err != nil {
		return err
	}
	cube, archiver := all[0], all[1]
	b.note("the cube", cube.rate.median(), eventsPerSecond)
	b.note("the archive", archiver.rate.median(), eventsPerSecond)
	b.atLeast("rate over the cube's", archiver.rate.over(cube.rate), 0.5, times)
	b.atMost("worker memory", slices.Max(archiver.peak), workerMiB, "MiB")
	b.atMost("bytes over the JSON's, as flushed", 100*slices.Max(figures.stagedShare), 10, "%")
	b.atMost("bytes over the JSON's, merged", 100*slices.Max(figures.mergedShare), 10, "%")
	b.note("the merge", figures.mergeRate.median(), eventsPerSecond)
	b.note("reading it all back", figures.readRate.median(), eventsPerSecond)
	return nil
}

// archive takes a dataset from a backlog into a new archive, merges that, and checks that every event comes back.
func (b *bench) archive(ctx context.Context, d dataset, sent digest, figures *archived) (outcome, error) {
	topic, err := b.topic(ctx, d, defaultPartitions)
	if err != nil {
		return outcome{}, err
	}
	deployment, err := b.deploy(ctx, fmt.Sprintf(archiveManifest, topic))
	if err != nil {
		return outcome{}, err
	}
	defer deployment.remove()
	w := deployment.workloads["all"]
	result, err := w.drain(ctx, d.events())
	if err != nil {
		return result, err
	}
	if err := w.noteShare(ctx, sent, &figures.stagedShare); err != nil {
		return result, err
	}
	began := settle()
	if _, err := w.api.call(ctx, http.MethodPost, "/v1/archives/all/merge", nil); err != nil {
		return result, err
	}
	figures.mergeRate = append(figures.mergeRate, float64(sent.events)/time.Since(began).Seconds())
	if err := w.noteShare(ctx, sent, &figures.mergedShare); err != nil {
		return result, err
	}
	began = settle()
	read, err := w.digest(ctx, calendar.AllTime)
	figures.readRate = append(figures.readRate, float64(read.events)/time.Since(began).Seconds())
	return result, cmp.Or(err, sent.check(read))
}

func (w *deployed) noteShare(ctx context.Context, sent digest, shares *series) error {
	answer, err := w.api.call(ctx, http.MethodGet, "/v1/archives/all/days", nil)
	if err != nil {
		return err
	}
	var held archive.Inventory
	if err := json.Unmarshal(answer, &held); err != nil {
		return err
	}
	if held.Records != sent.events {
		return fmt.Errorf("the archive lists %d events of %d", held.Records, sent.events)
	}
	*shares = append(*shares, float64(held.Bytes)/float64(sent.bytes))
	return nil
}

func (w *deployed) digest(ctx context.Context, span calendar.Span) (read digest, _ error) {
	err := w.built.(workload.Archive).Read(ctx, w.definition.Backend(w.store, w.log), workload.Selection{Spans: calendar.Spans{span}}, func(record *workload.Archived) error {
		read.add(record.Value)
		return nil
	})
	return read, err
}
