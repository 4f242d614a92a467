package embedded

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

// The keys and their values:
//
//	t name                                   the topic's settings, in JSON
//	d topic partition b                      the partition's start and end
//	d topic partition c end, count, arrival  a chunk: records, compressed with S2
//
// A chunk's key starts with the offset after its last record, so one seek finds the chunk that holds an offset.
const (
	topicTag  = 't'
	dataTag   = 'd'
	boundsTag = 'b'
	chunkTag  = 'c'

	chunkSuffixBytes = 20
)

func topicKey(name string) []byte { return append([]byte{topicTag}, name...) }

func dataPrefix(topic uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 40), dataTag), topic)
}

func boundsKey(topic uint64, partition int32) []byte {
	return append(binary.BigEndian.AppendUint32(dataPrefix(topic), uint32(partition)), boundsTag)
}

// chunksAfter is a key that sorts above the chunks that end at or before offset, and below all others.
func chunksAfter(topic uint64, partition int32, offset stream.Offset) []byte {
	key := append(binary.BigEndian.AppendUint32(dataPrefix(topic), uint32(partition)), chunkTag)
	return binary.BigEndian.AppendUint64(key, uint64(offset+1))
}

// extent is what a chunk's key says about it.
type extent struct {
	first, end stream.Offset
	arrival    unix.Millis
}

func (p extent) key(topic uint64, partition int32) []byte {
	key := binary.BigEndian.AppendUint32(chunksAfter(topic, partition, p.end-1), uint32(p.end-p.first))
	return binary.BigEndian.AppendUint64(key, uint64(p.arrival))
}

func readPlace(key []byte) extent {
	suffix := key[len(key)-chunkSuffixBytes:]
	end := stream.Offset(binary.BigEndian.Uint64(suffix))
	return extent{first: end - stream.Offset(binary.BigEndian.Uint32(suffix[8:])), end: end, arrival: unix.Millis(binary.BigEndian.Uint64(suffix[12:]))}
}

func encodeBounds(bounds stream.Bounds) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(bounds.Start)), uint64(bounds.End))
}

func readBounds(value []byte) stream.Bounds {
	return stream.Bounds{Start: stream.Offset(binary.BigEndian.Uint64(value)), End: stream.Offset(binary.BigEndian.Uint64(value[8:]))}
}

// A record is three fields, each after its length: key, token and value.
func appendRecord(dst []byte, record *stream.Record) []byte {
	return codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(dst, record.Key), record.Token), record.Value)
}

func readRecord(src *codec.Reader, record *stream.Record) {
	record.Key, record.Token, record.Value = readField(src), readField(src), readField(src)
}

func readField(src *codec.Reader) []byte {
	if field := src.Bytes(); len(field) > 0 {
		return field
	}
	return nil
}
