package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
)

const archivedADay = 10_000

// archivedDay reads one day from an archive of 30 and from one of 300, whose events came in no order.
func (b *bench) archivedDay(ctx context.Context) error {
	var archives []*deployed
	var sides []side
	for _, days := range []int{30, 300} {
		topic, err := b.newTopic(ctx, defaultPartitions)
		if err != nil {
			return err
		}
		defer b.dropTopic(topic)
		deployment, err := b.deploy(ctx, fmt.Sprintf(archiveManifest, topic))
		if err != nil {
			return err
		}
		defer deployment.remove()
		w := deployment.workloads["all"]
		sent, err := w.loadUnsorted(ctx, topic, days)
		if err != nil {
			return err
		}
		first := calendar.SecondOf(unix.SecondsOf(firstHour).Nanos()).Align(unix.Day)
		read := answerSide(fmt.Sprintf("a day of %d", days), func() (digest, error) { return w.digest(ctx, first) }, sent.check)
		archives, sides = append(archives, w), append(sides, read)
	}
	staged, err := b.timeQueries(sides...)
	if err != nil {
		return err
	}
	for _, w := range archives {
		if _, err := w.api.call(ctx, http.MethodPost, "/v1/archives/all/merge", nil); err != nil {
			return err
		}
	}
	merged, err := b.timeQueries(sides...)
	if err != nil {
		return err
	}
	b.note("a day of 30, as flushed", 1000*staged[0].seconds.median(), "ms")
	b.note("a day of 300, as flushed", 1000*staged[1].seconds.median(), "ms")
	b.note("a day of 30, merged", 1000*merged[0].seconds.median(), "ms")
	b.atMost("time with ten times the days, merged", merged[1].seconds.over(merged[0].seconds), 1.5, times)
	return nil
}

// loadUnsorted archives events that each fall on a random day, and returns the digest of the first of those.
func (w *deployed) loadUnsorted(ctx context.Context, topic string, days int) (digest, error) {
	d := dataset{tenants: 10, phases: []phase{{firstHour, time.Hour, w.scaled(archivedADay) * days, 20_000, byZipf}}}
	var sent digest
	err := w.fill(ctx, topic, keyedByID(func(yield func(*view) bool) {
		for v := range d.views() {
			day := int(v.id >> 32 % uint64(days))
			if v.time = v.time.AddDate(0, 0, day); day == 0 {
				sent.add(v.appendJSON(nil))
			}
			if !yield(v) {
				return
			}
		}
	}))
	if err == nil {
		_, err = w.drain(ctx, d.events())
	}
	return sent, err
}
