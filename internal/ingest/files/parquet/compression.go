package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var (
	codecs = []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Lz4, format.Zstd, format.Lz4Raw}

	errSize = errors.New("it has another size than its header says")

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) })
)

// decompress fills dst exactly, and takes no memory by what src claims.
func decompress(dst, src []byte, codec format.CompressionCodec) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case format.Snappy:
		if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
			return errSize
		}
		_, err := snappy.Decode(dst, src)
		return err
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		filled, err := decoder.DecodeAll(src, dst[:0])
		return checkSize(copy(dst, filled), len(dst), err)
	case format.Gzip:
		stream, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(dst, stream)
	case format.Brotli:
		return readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4, format.Lz4Raw:
		if codec == format.Lz4 && readHadoopLZ4(dst, src) { // writers differ on whether this codec has Hadoop's frames
			return nil
		}
		n, err := lz4.UncompressBlock(src, dst)
		return checkSize(n, len(dst), err)
	}
	copy(dst, src)
	return checkSize(len(src), len(dst), nil)
}

func checkSize(got, want int, err error) error {
	if err == nil && got != want {
		return errSize
	}
	return err
}

// readExactly reads on to the stream's end, where its checksum is.
func readExactly(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return checkSize(int(more), 0, err)
}

// readHadoopLZ4 reads frames, each of which has its size, and then blocks that follow their own sizes.
func readHadoopLZ4(dst, src []byte) bool {
	for inFrame := 0; len(src) > 4; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; inFrame == 0 {
			inFrame = size
			continue
		}
		if size > len(src) || inFrame > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:inFrame:inFrame])
		if err != nil {
			return false
		}
		dst, src, inFrame = dst[n:], src[size:], inFrame-n
	}
	return len(dst) == 0
}
