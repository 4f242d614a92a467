// Package codec has what stored encodings are made of: varints, byte strings and compressed values.
package codec

import (
	"encoding/binary"
	"errors"
)

// ErrCorrupt marks stored bytes that do not decode.
var ErrCorrupt = errors.New("stored data is corrupt; restore the keyspace from a backup, or start afresh with a new storageName")

// Reader reads from a buffer. After a failure every read returns zeros, so Err need only be checked at the end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Open returns a reader of a stored value that starts with its format, past that.
func Open(what string, value []byte, known int) (*Reader, error) {
	r := NewReader(value)
	return r, CheckFormat(what, int(r.Uvarint()), known)
}

// Fail marks the data as corrupt.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Err returns ErrCorrupt if any read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrCorrupt
	}
	return nil
}

// Len counts the bytes that are left.
func (r *Reader) Len() int { return len(r.rest) }

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Varint reads a signed varint.
func (r *Reader) Varint() int64 {
	n := r.Uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// Uint64 reads eight bytes, little-endian.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Take reads n bytes, which point into the buffer.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.Fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Uvarint()) }

// AppendBytes appends a length and that many bytes.
func AppendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendVarint appends a signed varint.
func AppendVarint[T ~int | ~int32 | ~int64](dst []byte, n T) []byte {
	return binary.AppendVarint(dst, int64(n))
}
