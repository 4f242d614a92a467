package ingest

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/stream"
)

const (
	cursorFormat = 1
	// readPatience is how long a partition may hold back records that it is known to have.
	readPatience = 10 * time.Second
)

// Cursor is a place in a topic: the next offset of each partition. To clients it is opaque text.
type Cursor struct {
	topic   uint64
	offsets []int64
}

// EndOf returns the cursor after everything that a topic holds.
func EndOf(topic stream.Description) Cursor {
	c := Cursor{topic: xxh3.HashString(topic.ID)}
	for _, bounds := range topic.Partitions {
		c.offsets = append(c.offsets, bounds.End)
	}
	return c
}

func (c Cursor) String() string {
	encoded := binary.AppendUvarint([]byte{cursorFormat}, c.topic)
	for _, offset := range c.offsets {
		encoded = binary.AppendUvarint(encoded, uint64(offset))
	}
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// ParseCursor reads what String wrote. Empty text gives nil.
func ParseCursor(text string) (*Cursor, error) {
	if text == "" {
		return nil, nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	reader := bytes.NewReader(encoded)
	format, _ := reader.ReadByte()
	var c Cursor
	if err == nil {
		c.topic, err = binary.ReadUvarint(reader)
	}
	for err == nil && reader.Len() > 0 {
		var offset uint64
		offset, err = binary.ReadUvarint(reader)
		c.offsets = append(c.offsets, int64(offset))
	}
	if err != nil || format != cursorFormat {
		return nil, problem.BadRequest("%.40q is not a cursor; pass the `cursor` of an earlier answer unchanged", text)
	}
	return &c, nil
}

// offset is where to read a partition from. A partition or a topic that is newer than the cursor is read whole.
func (c Cursor) offset(topic stream.Description, partition int) int64 {
	bounds := topic.Partitions[partition]
	if c.topic != xxh3.HashString(topic.ID) || partition >= len(c.offsets) {
		return bounds.Start
	}
	return min(max(c.offsets[partition], bounds.Start), bounds.End)
}

// errEnough stops a scan early.
var errEnough = errors.New("enough records")

// scan visits a partition's records from span.Start up to span.End. Their bytes are valid only during the visit.
func (s *Stream) scan(ctx context.Context, topic string, partition int, span stream.Bounds, visit func(stream.Record) error) error {
	if span.Start >= span.End {
		return nil
	}
	reader, err := s.log.Open(ctx, topic, int32(partition), span.Start)
	if err != nil {
		return err
	}
	defer reader.Close()
	for next := span.Start; next < span.End; {
		batch, err := reader.Next(ctx, readPatience)
		if err != nil {
			return err
		}
		if batch.Next <= next && len(batch.Records) == 0 {
			return fmt.Errorf("%w: partition %d of %s gave no records for %v", stream.ErrUnavailable, partition, topic, readPatience)
		}
		for _, record := range batch.Records {
			if record.Offset >= span.End {
				return nil
			}
			if err := visit(record); err != nil {
				return err
			}
		}
		next = batch.Next
	}
	return nil
}

// withoutStored drops the events that an earlier try of a request stored after since. One with an id has no mark,
// and is known by its bytes.
func (s *Stream) withoutStored(ctx context.Context, since Cursor, events []stream.Record) ([]stream.Record, error) {
	topic, err := s.log.Describe(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	identity := func(record stream.Record) xxh3.Uint128 {
		return xxh3.Hash128Seed(record.Value, xxh3.Hash(record.Mark))
	}
	missing := make(map[xxh3.Uint128]bool, len(events))
	for _, record := range events {
		missing[identity(record)] = true
	}
	for partition, bounds := range topic.Partitions {
		bounds.Start = since.offset(topic, partition)
		err := s.scan(ctx, s.topic, partition, bounds, func(record stream.Record) error {
			delete(missing, identity(record))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(events, func(record stream.Record) bool { return !missing[identity(record)] }), nil
}
