package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	// replicaLag is how long after a record's arrival a replica of the registry may still lack its schema.
	replicaLag = 5 * time.Second
	// mismatchWait is how long people have to correct a registry that answers, and seems to be the wrong one.
	mismatchWait = time.Hour
	// causeAge is how long a wait keeps its cause, or each new port number in one would be a write of status.
	causeAge = time.Minute
)

// deserialize puts a framed record's JSON in place of its value. For as long as that might yet become possible, it waits.
// An error is an *event.Rejection, or ends the writer.
func (w *writer) deserialize(ctx, finishing context.Context, s *source, record *stream.Record) error {
	var explained time.Time
	for pause := minBackoff; ; pause = min(2*pause, maxBackoff) {
		err := w.tryDeserialize(ctx, s, record)
		if err == nil || errors.As(err, new(*event.Rejection)) {
			w.progress.Waiting = ""
			return err
		}
		// What was read before the record counts meanwhile, and each commit shows that the lease is still this writer's.
		due := w.now().Sub(w.lastCommit) >= idleCommit
		if ctx.Err() == nil && w.now().Sub(explained) >= causeAge {
			w.Logger.Warn("waiting for the schema registry", "writer", w.id, "offset", record.Offset, "error", err)
			w.progress.Waiting, explained, due = err.Error(), w.now(), true
		}
		if due || ctx.Err() != nil {
			if err := w.commit(finishing); err != nil {
				return err
			}
		}
		if err := sleep(ctx, pause); err != nil {
			return errors.Join(err, w.release(finishing))
		}
	}
}

// tryDeserialize returns a *event.Rejection once there is no more reason to wait.
func (w *writer) tryDeserialize(ctx context.Context, s *source, record *stream.Record) error {
	json, err := w.deserializer.JSON(ctx, record.Value)
	if errors.Is(err, registry.ErrUnknownID) {
		if err := sleep(ctx, record.Arrival.Add(replicaLag).Time().Sub(w.now())); err != nil {
			return err
		}
		json, err = w.deserializer.JSON(ctx, record.Value)
	}
	if err == nil {
		record.Value = json
	}
	if errors.Is(err, registry.ErrMismatch) {
		err = w.judgeMismatch(ctx, s, record, err)
	}
	if !errors.Is(err, registry.ErrMismatch) {
		w.mismatches.deadline = time.Time{}
	}
	return err
}

// mismatches is what a writer has made of the records that do not match the registry.
type mismatches struct {
	// deadline ends the wait at the present record. It is zero unless the writer waits at a mismatch.
	deadline time.Time
	// Mismatches are rejected at once before the offset straysEnd, where they are junk, and until
	// the time abandonedUntil, since a wait for them has been in vain.
	straysEnd      stream.Offset
	abandonedUntil time.Time
}

// judgeMismatch returns a rejection, or else why to wait: the record may be right, and the registry the wrong one.
func (w *writer) judgeMismatch(ctx context.Context, s *source, record *stream.Record, mismatch error) (err error) {
	m, now := &w.mismatches, w.now()
	if m.deadline.IsZero() {
		m.deadline = now.Add(mismatchWait)
	}
	switch {
	case now.After(m.deadline) || now.Before(m.abandonedUntil):
		m.abandonedUntil = now.Add(mismatchWait)
	case record.Offset < m.straysEnd || integrity.Accepts(w.Definition, checkpoint.Fault{Since: record.Arrival}):
	default:
		if m.straysEnd, err = w.deserializer.Strays(ctx, w.Log, s.Topic, record); err != nil {
			return err
		}
		if record.Offset >= m.straysEnd {
			return fmt.Errorf("at offset %d of %s, as in most of those around it, %w. Correct the registry's URL, or restore the schema, before %s, "+
				"when such records will be rejected. Or set spec.acceptLoss to %q, to reject those so far at once",
				record.Offset, w.nameOf(s), mismatch, m.deadline.UTC().Format(time.RFC3339), now.Add(time.Second).UTC().Format(time.RFC3339))
		}
	}
	return event.Reject("%v; write it with a serializer that uses the Backend's registry", mismatch)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}
