package worker

import (
	"context"
	"errors"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/reject"
	"github.com/widerow/widerow/internal/repeat"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// An idle writer commits this often, so that its version stays near the clock.
	idleCommit = 10 * time.Second
	// hurryPoll is how soon a writer that holds events notices a Hurry.
	hurryPoll = 10 * time.Millisecond
)

// writer is one input partition, from a take until the first error or its release.
type writer struct {
	*worker
	input workload.Input
	claim stream.Claim
	id    checkpoint.Writer

	lease     *checkpoint.Lease
	reader    stream.Reader
	decoder   *event.Decoder
	repeats   *repeat.Filter
	processor workload.Processor

	// progress is what the next commit will set.
	progress   checkpoint.Progress
	caughtUp   bool
	lastCommit time.Time
	hurried    int64
	// through is the time, in Unix milliseconds, before which all that arrived has been read.
	through int64
	// wake is when the processor wants its next flush, if it does.
	wake time.Time
	pending
}

// pending is what a writer has read since its last commit, apart from what its processor holds.
type pending struct {
	// deadline is when to commit at the latest. It is zero while the position has not moved.
	deadline         time.Time
	records, skipped int
	firstArrival     int64
	rejects          []workload.Emitted
	rejectBytes      int
}

// run reads and commits until ctx ends. Finishing outlives ctx for long enough to commit.
func (w *writer) run(ctx, finishing context.Context) error {
	for {
		batch, err := w.reader.Next(ctx, w.patience())
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, w.release(finishing))
		}
		if err := w.consume(finishing, batch); err != nil {
			return err
		}
		if w.now().Before(w.due()) && !w.inHurry() {
			continue
		}
		if err := w.commit(finishing); err != nil {
			return err
		}
	}
}

// due is when the next commit is.
func (w *writer) due() time.Time {
	if due := w.dueForEvents(); w.wake.IsZero() || due.Before(w.wake) {
		return due
	}
	return w.wake
}

// dueForEvents leaves the processor's wishes aside. Events wait a flush interval from when they were read. Those that had
// already waited that long in the topic go as soon as the writer catches up, so a backlog ends promptly.
func (w *writer) dueForEvents() time.Time {
	interval := w.Definition.FlushInterval()
	if w.deadline.IsZero() {
		return w.lastCommit.Add(max(idleCommit, interval))
	}
	early := time.UnixMilli(max(w.firstArrival+interval.Milliseconds(), w.lastCommit.Add(interval/20).UnixMilli()))
	if w.caughtUp && w.records > 0 && early.Before(w.deadline) {
		return early
	}
	return w.deadline
}

func (w *writer) patience() time.Duration {
	wait := max(w.due().Sub(w.now()), time.Millisecond)
	if w.Hurry != nil && !w.deadline.IsZero() {
		return min(wait, hurryPoll)
	}
	return wait
}

func (w *writer) inHurry() bool {
	if w.Hurry == nil {
		return false
	}
	calls, answered := w.Hurry.calls.Load(), w.hurried
	w.hurried = calls
	return calls != answered && w.caughtUp && !w.deadline.IsZero()
}

// consume applies a batch, and commits on the way whenever the writer holds its share of memory.
func (w *writer) consume(ctx context.Context, batch stream.Batch) error {
	now, share := w.now(), w.share()
	w.caughtUp = false
	for i := range batch.Records {
		record := &batch.Records[i]
		if record.Arrival <= 0 || record.Arrival > now.UnixMilli() { // a foreign topic has its producers' times
			record.Arrival = now.UnixMilli()
		}
		if w.records++; w.records == 1 {
			w.firstArrival = record.Arrival
		}
		if err := w.apply(ctx, record); err != nil {
			return err
		}
		w.progress.Offset, w.through = record.Offset+1, max(w.through, record.Arrival)
		if w.processor.Held()+w.repeats.Held()+w.rejectBytes >= share {
			if err := w.commit(ctx); err != nil {
				return err
			}
		}
	}
	w.progress.Offset = max(w.progress.Offset, batch.Next)
	w.caughtUp = w.progress.Offset >= batch.End && (batch.End >= 0 || len(batch.Records) == 0)
	if w.deadline.IsZero() && w.progress.Offset != w.lease.Offset {
		w.deadline = w.now().Add(w.Definition.FlushInterval())
	}
	return nil
}

// apply hands a record to the processor unless it is a repeat. A rejected event is not remembered,
// so it can be corrected and sent again under its id.
func (w *writer) apply(ctx context.Context, record *stream.Record) error {
	if !w.repeats.Admit(record.Mark) {
		w.skipped++
		return nil
	}
	if w.decoder == nil {
		if string(record.Key) == backlogKey { // wait only for the other writers' parts, which come close together
			interval := w.Definition.FlushInterval()
			w.firstArrival = w.now().Add(interval/20 - interval).UnixMilli()
		}
		return w.processor.Apply(ctx, &event.Event{Raw: record.Value, Arrival: record.Arrival})
	}
	ev, err := w.decoder.Decode(record.Value, record.Arrival)
	id := w.repeats.Identify(ev.Tenant, ev.Key, ev.ID, record.Mark)
	if w.repeats.Seen(id, record.Arrival) {
		w.skipped++
		return nil
	}
	if err == nil {
		err = w.processor.Apply(ctx, ev)
	}
	if err == nil || len(ev.ID) == 0 {
		w.repeats.Remember(id)
	}
	if rejection, rejected := errors.AsType[*event.Rejection](err); rejected {
		w.reject(record, ev, rejection)
		return nil
	}
	return err
}

func (w *writer) reject(record *stream.Record, ev *event.Event, rejection *event.Rejection) {
	value := reject.Reject{
		Time: w.now().UTC(), Workload: w.Definition.String(), Reason: rejection.Error(), Tenant: string(ev.Tenant),
		Partition: &w.claim.Partition, Offset: &record.Offset,
	}.Encode(record.Value)
	w.rejects = append(w.rejects, workload.Emitted{Topic: w.input.Rejects, Value: value})
	w.rejectBytes += len(value) + emittedOverhead
	w.progress.Rejected++
}
