package embedded

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/store"
)

// The keys and their values:
//
//	c keyspace                          the keyspace's catalog, in JSON
//	d table partition                   a register: version, value
//	d table partition 0                 the partition's deletion: a stamp
//	d table partition 1 clustering      a row: a stamp, value
//	s hour, d table partition           nothing; the partition is due for a sweep at that hour
const (
	catalogTag = 'c'
	dataTag    = 'd'
	sweepTag   = 's'

	deletionTag = 0
	rowTag      = 1

	tablePrefixBytes = 9
	sweepPrefixBytes = 9
	stampBytes       = 16
)

func catalogKey(keyspace string) []byte { return append([]byte{catalogTag}, keyspace...) }

func tablePrefix(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{dataTag}, id) }

func deletionKey(partition []byte) []byte { return append(slices.Clip(partition), deletionTag) }

func rowPrefix(partition []byte) []byte { return append(slices.Clip(partition), rowTag) }

func sweepKey(hour int64, partition []byte) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{sweepTag}, uint64(hour)), partition...)
}

// stamp starts the value of a row or a deletion.
type stamp struct {
	timestamp unix.Micros
	// expires is in Unix milliseconds, and zero for never. A deletion expires as it is written.
	expires unix.Millis
}

func readStamp(value []byte) stamp {
	return stamp{unix.Micros(binary.BigEndian.Uint64(value)), unix.Millis(binary.BigEndian.Uint64(value[8:]))}
}

func (s stamp) put(dst []byte) {
	binary.BigEndian.PutUint64(dst, uint64(s.timestamp))
	binary.BigEndian.PutUint64(dst[8:], uint64(s.expires))
}

func (s stamp) expired(now time.Time) bool { return s.expires != 0 && s.expires <= unix.MillisOf(now) }

// appendKey encodes values so that they sort as bytes, and none is a prefix of another: an integer
// with its sign bit flipped, and text with 0xff after each zero and then the bytes 0, 1.
func appendKey(dst []byte, values ...store.Value) []byte {
	for _, value := range values {
		if value.Type == store.IntType {
			dst = binary.BigEndian.AppendUint64(dst, uint64(value.Int)^1<<63)
		} else {
			dst = append(append(dst, strings.ReplaceAll(value.Text, "\x00", "\x00\xff")...), 0, 1)
		}
	}
	return dst
}

// readKey also returns what follows the key.
func readKey(encoded []byte, columns []store.Column) (_ store.Key, rest []byte) {
	key := make(store.Key, len(columns))
	for i, column := range columns {
		if column.Type == store.IntType {
			key[i], encoded = store.Int(int64(binary.BigEndian.Uint64(encoded)^1<<63)), encoded[8:]
			continue
		}
		var text []byte
		text, encoded, _ = bytes.Cut(encoded, []byte{0, 1})
		key[i] = store.Value{Type: column.Type, Text: strings.ReplaceAll(string(text), "\x00\xff", "\x00")}
	}
	return key, encoded
}
