package ingest

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/dedup"
	"github.com/widerow/widerow/internal/engine/reject"
	"github.com/widerow/widerow/internal/ingest/files"
	"github.com/widerow/widerow/internal/storage/stream"
)

// runEvents is how many events with no key and no id go to one partition in a row. A duplicate finds its
// original by it, so a change would count twice the requests that are retried across an upgrade.
const runEvents = 1024

// batch turns one request's events into records.
type batch struct {
	arena      arena
	decoder    *event.Decoder
	arrival    time.Time
	tenant     string
	partitions uint32
	firstRun   uint32
	// request identifies the events that follow the first skipped, unless tokenBytes, the length of its tokens, is zero.
	request    dedup.Request
	tokenBytes int
	skipped    int
	// replacement is nil for ordinary events.
	replacement *Batch
	// body hashes the events as they were written.
	body xxh3.Hasher

	events    *[]stream.Record
	rejects   []stream.Record
	result    Result
	sawObject bool
}

func (s *Stream) newBatch(ctx context.Context, tenant string) (*batch, error) {
	partitions, err := s.log.Partitions(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	return &batch{
		arena: arena{memory: s.memory}, decoder: s.schema.NewDecoder(), arrival: time.Now(), tenant: tenant,
		partitions: uint32(partitions), firstRun: s.turn.Add(1),
		events: recordLists.Get().(*[]stream.Record), result: Result{Errors: []LineError{}},
	}, nil
}

// identify marks the events from here on as those of a request, and sends them where its other tries went.
func (b *batch) identify(request dedup.Request) {
	b.request, b.skipped = request, b.result.Accepted+b.result.Rejected
	b.tokenBytes, b.firstRun = len(request.AppendToken(nil, 0)), binary.BigEndian.Uint32(request[:])
}

func (b *batch) release() {
	clear(*b.events)
	*b.events = (*b.events)[:0]
	recordLists.Put(b.events)
	b.arena.release()
}

// add accepts or rejects an event. Mistake is what its reader found wrong with it.
func (b *batch) add(ctx context.Context, line int, text []byte, mistake error) error {
	ev, err := b.decoder.Decode(text, unix.MillisOf(b.arrival))
	b.sawObject = b.sawObject || len(text) > 0 && text[0] == '{'
	switch {
	case mistake != nil:
		err = mistake
	case err == nil && b.tenant != "" && b.tenant != string(ev.Tenant):
		err = fmt.Errorf("the event's tenant is %q, and this request may write only as %q", ev.Tenant, b.tenant)
	case err == nil && b.replacement != nil && !b.replacement.Span.Contains(ev.Time.Seconds()):
		err = fmt.Errorf("the event's time is %s, and the replacement is of the events %s; widen the interval, or leave the event out",
			event.AppendTime(nil, ev.Time), b.replacement.Span.Describe())
	case err == nil:
		return b.accept(ctx, ev)
	}
	rejected := reject.Reject{Time: b.arrival.UTC(), Reason: err.Error(), Tenant: b.tenant, Line: line}
	if rejected.Tenant == "" {
		rejected.Tenant = string(ev.Tenant)
	}
	return b.reject(ctx, rejected, text)
}

func (b *batch) warn(format files.Format, notes []string) {
	for _, note := range notes {
		b.result.Warnings = append(b.result.Warnings, Warning{Code: "table", Message: note})
	}
	if (format == files.JSON || format == files.JSONOrLog) && b.result.Rejected > 1 && !b.sawObject {
		b.result.Warnings = append(b.result.Warnings, Warning{
			Code: "format", Message: "nothing here is a JSON object; for a table, send Content-Type: text/csv, or give `widerow send` --format csv",
		})
	}
}

func (b *batch) index() uint32 { return uint32(b.result.Accepted + b.result.Rejected - b.skipped) }

func (b *batch) accept(ctx context.Context, ev *event.Event) error {
	key := ev.Key
	if len(key) == 0 {
		key = ev.ID
	}
	room, err := b.arena.record(ctx, len(ev.Raw)+len(key)+b.tokenBytes)
	if err != nil {
		return err
	}
	record := stream.Record{Value: appendCompact(room, ev.Raw)}
	room = record.Value[len(record.Value):]
	if len(key) > 0 {
		room = append(room, key...)
		record.Key, room, record.Partition = room, room[len(key):], stream.PartitionOf(key, int(b.partitions))
	} else {
		record.Partition = int32((b.firstRun + b.index()/runEvents) % b.partitions)
	}
	if b.replacement != nil {
		record.Token = b.replacement.ID.AppendToken(room, binary.BigEndian.Uint64(b.request[:]), b.index())
	} else if b.tokenBytes > 0 && len(ev.ID) == 0 {
		record.Token = b.request.AppendToken(room, b.index())
	}
	*b.events = append(*b.events, record)
	b.result.Accepted++
	return nil
}

func (b *batch) reject(ctx context.Context, rejected reject.Reject, text []byte) error {
	if b.result.Rejected == MaxRejected {
		first := b.result.Errors[0]
		return problem.Invalid.Errorf("more than %d events are rejected, so none was stored; the first is at line %d: %s",
			MaxRejected, first.Line, first.Reason)
	}
	record := stream.Record{Value: rejected.Encode(text)}
	if b.tokenBytes > 0 {
		record.Token = b.request.AppendToken(nil, b.index())
	}
	if b.result.Rejected < maxErrors {
		b.result.Errors = append(b.result.Errors, LineError{Line: rejected.Line, Reason: rejected.Reason})
	}
	b.rejects = append(b.rejects, record)
	b.result.Rejected++
	return b.arena.charge(ctx, recordBytes+len(record.Value))
}

// bindToBody comes once the whole body has been read.
func (b *batch) bindToBody() {
	body := b.body.Sum64()
	for _, records := range [...][]stream.Record{*b.events, b.rejects} {
		for i := range records {
			if token := records[i].Token; len(token) > 0 {
				dedup.BindToBody(token, body)
			}
		}
	}
}
