package workload

import (
	"cmp"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	envelopeFormat = 1
	// maxTokenBytes is more than any token of ours has. Another producer's header could be of any length.
	maxTokenBytes = 64
)

// Envelope says whose a forwarded event is.
type Envelope struct{ Incarnation, Input string }

// Wrap returns the key of a forwarded record, which has the envelope and all that the event's first record said.
func (e Envelope) Wrap(first *stream.Record) []byte {
	key := codec.AppendBytes(codec.AppendBytes(append(make([]byte, 0, 64), envelopeFormat), e.Incarnation), e.Input)
	key = codec.AppendVarint(codec.AppendVarint(codec.AppendVarint(key, first.Partition), first.Offset), first.Arrival)
	return append(key, first.Token[:min(len(first.Token), maxTokenBytes)]...)
}

// Unwrap returns a forwarded event's first record.
func Unwrap(forwarded *stream.Record) (first stream.Record, e Envelope, _ error) {
	r, err := codec.Open("forwarded event", forwarded.Key, envelopeFormat)
	e = Envelope{Incarnation: string(r.Bytes()), Input: string(r.Bytes())}
	first = stream.Record{Partition: int32(r.Varint()), Offset: stream.Offset(r.Varint()), Arrival: unix.Millis(r.Varint()), Value: forwarded.Value}
	first.Token = r.Take(uint64(r.Len()))
	return first, e, cmp.Or(err, r.Err())
}
