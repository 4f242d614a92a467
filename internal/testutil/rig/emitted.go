package rig

import (
	"slices"
	"time"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/workload"
)

// Emitted returns the events that workers have put in a stream and that count, partition by partition. A record that was only
// produced again, under the same token, is there once.
func (r *Rig) Emitted(stream string) (events []string) {
	r.t.Helper()
	topic := r.Catalog.Streams[slices.IndexFunc(r.Catalog.Streams, func(s workload.Stream) bool { return s.Name == stream })].Topic().Name
	ledger, err := history.Namespace{Store: r.Store, Name: r.namespace}.Ledger(r.t.Context(), stream)
	Must(r.t, err)
	described, err := r.Log.Describe(r.t.Context(), topic)
	Must(r.t, err)
	for partition, bounds := range described.Partitions {
		if bounds.Start == bounds.End {
			continue
		}
		reader, err := r.Log.Open(r.t.Context(), topic, int32(partition), bounds.Start)
		Must(r.t, err)
		seen := map[string]bool{}
		for next := bounds.Start; next < bounds.End; {
			batch, err := reader.Next(r.t.Context(), time.Second)
			Must(r.t, err)
			for _, record := range batch.Records {
				timestamp, _ := history.Timestamp(record.Value)
				if !seen[string(record.Token)] && ledger.Lists(&record, &event.Event{Time: timestamp}) {
					seen[string(record.Token)], events = true, append(events, string(record.Value))
				}
			}
			next = batch.Next
		}
		reader.Close()
	}
	return events
}

// Eventually waits until something holds, and ends the test if that takes two minutes.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(min(10*time.Millisecond+time.Since(began)/20, time.Second)) {
		if time.Since(began) > 2*time.Minute {
			r.t.Fatalf("it never came about that %s", what)
		}
	}
}
