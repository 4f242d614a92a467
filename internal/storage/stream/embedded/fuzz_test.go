package embedded

import (
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/widerow/widerow/internal/storage/stream"
)

// FuzzChunks checks that a chunk gives all the records that its key counts, or none.
func FuzzChunks(f *testing.F) {
	record := appendRecord(nil, &stream.Record{Key: []byte("k"), Value: []byte("{}")})
	f.Add(record, uint32(1), true)
	f.Add(record, uint32(1<<32-1), true)
	f.Add([]byte("\xff\xff\xff\xff\x07"), uint32(1), false)
	f.Fuzz(func(t *testing.T, chunk []byte, count uint32, compress bool) {
		if compress {
			chunk = s2.Encode(nil, chunk)
		}
		r, want := &reader{}, int64(count)
		err := r.unpack(extent{end: stream.Offset(want)}.key(1, 0), chunk)
		if err != nil {
			want = 0
		}
		if int64(len(r.records)) != want || int64(r.offset) != want {
			t.Errorf("got %d records, offset %d and %v from a chunk of %d", len(r.records), r.offset, err, count)
		}
	})
}
