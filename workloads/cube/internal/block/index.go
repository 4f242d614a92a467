package block

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/storage/codec"
)

// An index lists the blocks of a part. Format 1 was a JSON array.
const indexFormat = 2

func encodeIndex(blocks []Extent) []byte {
	raw := []byte{indexFormat}
	var sizes []byte
	for _, e := range blocks {
		sizes = binary.AppendUvarint(sizes[:0], uint64(e.Rows))
		for _, size := range e.Sizes {
			sizes = binary.AppendUvarint(sizes, uint64(size))
		}
		for _, field := range [...][]byte{e.First, e.Last, sizes, e.Summary} {
			raw = codec.AppendBytes(raw, field)
		}
	}
	return codec.Compress(nil, raw, codec.Quick)
}

// searchIndex yields the blocks of a decompressed index that overlap some prefixes, with their places. It allocates nothing for the others.
func searchIndex(raw []byte, prefixes []string, yield func(place int, _ Extent) error) error {
	if bytes.HasPrefix(raw, []byte("[")) {
		var blocks []Extent
		if err := json.Unmarshal(raw, &blocks); err != nil {
			return err
		}
		return search(blocks, prefixes, yield)
	}
	r, err := codec.Open("index of blocks", raw, indexFormat)
	for place := 0; err == nil && r.Len() > 0; place++ {
		e := Extent{First: r.Bytes(), Last: r.Bytes()}
		sizes, summary := codec.NewReader(r.Bytes()), r.Bytes()
		if !e.Overlaps(prefixes) {
			continue
		}
		e.First, e.Last, e.Summary, e.Rows = bytes.Clone(e.First), bytes.Clone(e.Last), bytes.Clone(summary), int(sizes.Uvarint())
		for sizes.Len() > 0 {
			e.Sizes = append(e.Sizes, int(sizes.Uvarint()))
		}
		err = cmp.Or(sizes.Err(), yield(place, e))
	}
	return cmp.Or(err, r.Err())
}

func search(blocks []Extent, prefixes []string, yield func(place int, _ Extent) error) error {
	for place := range blocks {
		if !blocks[place].Overlaps(prefixes) {
			continue
		}
		if err := yield(place, blocks[place]); err != nil {
			return err
		}
	}
	return nil
}
