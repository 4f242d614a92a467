package ingest

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

const cursorFormat = 1

// Cursor is a place in a topic: the next offset of each partition. To clients it is opaque text.
type Cursor struct {
	topic   uint64
	offsets []stream.Offset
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
	in := codec.NewReader(encoded)
	format, c := in.Uvarint(), Cursor{topic: in.Uvarint()}
	for in.Len() > 0 {
		c.offsets = append(c.offsets, stream.Offset(in.Uvarint()))
	}
	if err != nil || in.Err() != nil || format != cursorFormat {
		return nil, problem.Invalid.Errorf("%.40q is not a cursor; pass the `cursor` of an earlier answer unchanged", text)
	}
	return &c, nil
}

// offset is where to read a partition from. A partition or a topic that is newer than the cursor is read whole.
func (c Cursor) offset(topic stream.Description, partition int) stream.Offset {
	bounds := topic.Partitions[partition]
	if c.topic != xxh3.HashString(topic.ID) || partition >= len(c.offsets) {
		return bounds.Start
	}
	return min(max(c.offsets[partition], bounds.Start), bounds.End)
}

// Within returns the cursor's offset in each partition of its topic, whether or not the topic still holds that.
func (c Cursor) Within(topic stream.Description) ([]stream.Offset, error) {
	if c.topic != xxh3.HashString(topic.ID) {
		return nil, problem.Invalid.Errorf("the stream has a new topic since that cursor, without the events sent so far; send them again")
	}
	offsets := make([]stream.Offset, len(topic.Partitions))
	copy(offsets, c.offsets)
	return offsets, nil
}
