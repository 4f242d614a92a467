// Package ingest puts a request's events into a stream, and reads the latest ones back. It needs no store.
package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/ingest/files"
	"github.com/widerow/widerow/internal/storage/stream"
)

// The limits of a request.
const (
	// MaxBodyBytes bounds a body, before and after decompression.
	MaxBodyBytes = 100 << 20
	// MaxRejected bounds its rejected events. Past it, the body is taken for a mistake.
	MaxRejected = 100_000
	// maxErrors bounds the rejected events that its Result lists.
	maxErrors = 1000

	// appendBytes bounds one append, which the log copies.
	appendBytes = 8 << 20
	// readerBytes is charged for a request's buffers.
	readerBytes = 128 << 10
)

// ErrBodyTooLarge refuses a body above MaxBodyBytes.
var ErrBodyTooLarge = problem.TooLarge.Errorf("the body has more than %d MiB, after any decompression or as JSON, "+
	"and no event was stored; send it in smaller requests, as `widerow send` does", MaxBodyBytes>>20)

// Stream is one EventStream. It is safe for concurrent use.
type Stream struct {
	log            stream.Log
	memory         *Memory
	topic, rejects string
	schema         *event.Schema
	columns        files.Columns
	// turn spreads the requests that have no Idempotency-Key over the partitions.
	turn atomic.Uint32
}

// New compiles a stream. Fields are those that its workloads read, and numbers those that they read as numbers.
func New(log stream.Log, memory *Memory, declared workload.Stream, fields, numbers []string) (*Stream, error) {
	schema, err := event.NewSchema(declared.Spec)
	if err != nil {
		return nil, err
	}
	return &Stream{
		log: log, memory: memory, topic: declared.Topic().Name, rejects: declared.Rejects().Name,
		schema: schema, columns: files.NewColumns(declared.Spec, fields, numbers),
	}, nil
}

// Request is a body of events.
type Request struct {
	Body        io.Reader
	Format      files.Format
	HeaderFirst bool
	// Tenant, if set, is the only one that the events may have.
	Tenant string
	// IdempotencyKey, if set, makes a request with that key and the same body count once.
	IdempotencyKey string
	// Since, if set, is a place in the topic from before the request was first sent. Events that an earlier try
	// stored after it are not stored again, however long ago that was.
	Since *Cursor
	// Batch, if set, is the replacement that the events are part of.
	Batch *Batch
}

// Batch is the events of a replacement, which are all within its span. They count only once it is committed.
type Batch struct {
	ID   dedup.Batch
	Span calendar.Span
}

// Zone is that of times that name none.
func (s *Stream) Zone() *time.Location { return s.schema.Zone() }

// Result is the answer to a request.
type Result struct {
	Accepted int         `json:"accepted"`
	Rejected int         `json:"rejected"`
	Errors   []LineError `json:"errors"`
	Warnings []Warning   `json:"warnings,omitempty"`
}

// LineError is why the event at a line of the body, or a row of Parquet, was rejected.
type LineError struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Warning tells of something that was not an error.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Write returns once the accepted events are durable. It reads the whole body first, so a request that is
// refused stores nothing. After an outage, any of its events may be stored.
func (s *Stream) Write(ctx context.Context, request Request) (Result, error) {
	b, err := s.newBatch(ctx, request.Tenant)
	if err != nil {
		return Result{}, err
	}
	defer b.release()
	if b.replacement = request.Batch; b.replacement != nil {
		request.IdempotencyKey, request.Since = cmp.Or(request.IdempotencyKey, rand.Text()), nil
	}
	if request.IdempotencyKey != "" { // one tenant's keys must not make another's events look like duplicates
		b.identify(dedup.NewRequest(request.Tenant + "\x00" + request.IdempotencyKey))
	}
	if err := b.arena.charge(ctx, readerBytes); err != nil {
		return Result{}, err
	}
	if err := s.read(ctx, request, b); err != nil {
		return Result{}, err
	}
	events := *b.events
	if request.Since != nil {
		if events, err = s.withoutStored(ctx, *request.Since, events); err != nil {
			return Result{}, err
		}
	}
	return b.result, s.store(ctx, b.rejects, events)
}

// store appends the rejects first: a client that retries after a failure there has stored no event yet.
func (s *Stream) store(ctx context.Context, rejects, events []stream.Record) error {
	if err := s.append(ctx, s.rejects, rejects); err != nil {
		return err
	}
	return s.append(ctx, s.topic, events)
}

func (s *Stream) read(ctx context.Context, request Request, b *batch) error {
	var refusal error
	reader, err := files.Open(request.Body, files.Options{
		Format: request.Format, Columns: s.columns, HeaderFirst: request.HeaderFirst, MaxBytes: MaxBodyBytes,
		Charge: func(bytes int) error {
			refusal = b.arena.charge(ctx, bytes)
			return refusal
		},
	})
	if err != nil {
		return cmp.Or(refusal, unreadable(err))
	}
	for {
		item, err := reader.Next()
		if errors.Is(err, io.EOF) {
			b.warn(request.Format, reader.Notes())
			_, _ = b.body.Write(reader.Header()) // a hash takes all
			b.bindToBody()
			return nil
		}
		if err != nil {
			return cmp.Or(refusal, unreadable(err))
		}
		if b.tokenBytes > 0 {
			_, _ = b.body.Write(item.Text)
		}
		text, mistake := reader.Event(item)
		if err := b.add(ctx, item.Line, text, mistake); err != nil {
			return err
		}
	}
}

func unreadable(err error) error {
	var tooLarge *http.MaxBytesError
	if errors.Is(err, files.ErrTooLarge) || errors.As(err, &tooLarge) {
		return ErrBodyTooLarge
	}
	return problem.Invalid.Errorf("the body cannot be read, and no event was stored: %v", err)
}

func (s *Stream) append(ctx context.Context, topic string, records []stream.Record) error {
	for len(records) > 0 {
		n := 0
		for size := 0; n < len(records) && size < appendBytes; n++ {
			size += len(records[n].Value)
		}
		if err := s.log.Append(ctx, topic, records[:n]); err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}
