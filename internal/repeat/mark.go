// Package repeat recognizes records that were delivered before: events that a client sent again,
// and emitted records that a worker produced again.
package repeat

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// The first byte of a record's mark says what follows.
const (
	requestMark = 1 // a Request, and the event's index in it (4 bytes)
	originMark  = 2 // an origin (8 bytes), a version (8) and an ordinal (4)

	markBytes = 21
)

// Request identifies the requests that share an Idempotency-Key.
type Request [16]byte

// NewRequest hashes an Idempotency-Key.
func NewRequest(idempotencyKey string) Request { return xxh3.HashString128(idempotencyKey).Bytes() }

// Mark appends the mark of the request's index-th event, counted from 0 with the rejected ones.
// A repeat of that event must go to the same partition.
func (r Request) Mark(dst []byte, index uint32) []byte {
	return binary.BigEndian.AppendUint32(append(append(dst, requestMark), r[:]...), index)
}

// Origin identifies a writer that emits records.
type Origin uint64

// NewOrigin hashes the names of a writer and its keyspace.
func NewOrigin(keyspace, writer string) Origin {
	return Origin(xxh3.HashString(keyspace + "/" + writer))
}

// Mark appends the mark of an emitted record. Ordinal counts, from 0, the records that the flush
// of that version sends to one partition.
func (o Origin) Mark(dst []byte, version int64, ordinal uint32) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, originMark), uint64(o))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(version)), ordinal)
}

// Emitted returns the place of an emitted record in its origin's output, and false for any other record.
// Two records of a partition with the same origin and sequence are the same record.
func Emitted(mark []byte) (Origin, Sequence, bool) {
	if len(mark) != markBytes || mark[0] != originMark {
		return 0, Sequence{}, false
	}
	sequence := Sequence{Version: int64(binary.BigEndian.Uint64(mark[9:])), Ordinal: binary.BigEndian.Uint32(mark[17:])}
	return Origin(binary.BigEndian.Uint64(mark[1:])), sequence, true
}

// Sequence is a place in what an origin sends to one partition.
type Sequence struct {
	Version int64  `json:"version"`
	Ordinal uint32 `json:"ordinal"`
}

// follows says whether s comes straight after last. A record after a gap does not: its producer
// failed, and will send the whole flush again.
func (s Sequence) follows(last Sequence) bool {
	if s.Version == last.Version {
		return s.Ordinal == last.Ordinal+1
	}
	return s.Version > last.Version && s.Ordinal == 0
}
