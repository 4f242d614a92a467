package codec

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/zstd"
)

// A compressed value is this byte, and then a zstd frame.
const format = 1

const (
	maxDecodedBytes = 256 << 20
	// Each compressor holds some megabytes, so there are only so many, however many cores there are.
	maxCompressors = 4
)

// Effort says how hard to compress.
type Effort int

// Quick suits what is soon replaced, and Thorough what is kept for years.
const (
	Quick    = Effort(zstd.SpeedFastest)
	Thorough = Effort(zstd.SpeedDefault)
)

var (
	encoders = map[Effort]func() *zstd.Encoder{Quick: newEncoder(Quick), Thorough: newEncoder(Thorough)}
	decoder  = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxDecodedBytes)) // fails only for a bad option
		return d
	})
)

func newEncoder(effort Effort) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevel(effort)), // fails only for a bad option
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true),
			zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), maxCompressors)))
		return e
	})
}

// Compress appends raw as a compressed value.
func Compress(dst, raw []byte, effort Effort) []byte {
	return encoders[effort]().EncodeAll(raw, append(dst, format))
}

// Decompress reads what Compress wrote.
func Decompress(value []byte) ([]byte, error) {
	if len(value) == 0 {
		return nil, ErrCorrupt
	}
	if err := CheckFormat("compressed row", int(value[0]), format); err != nil {
		return nil, err
	}
	raw, err := decoder().DecodeAll(value[1:], []byte{})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return raw, nil
}

// Marshal encodes a description as the value of a row.
func Marshal[T any](description T) ([]byte, error) {
	raw, err := json.Marshal(description)
	return Compress(nil, raw, Quick), err
}

// Unmarshal decodes what Marshal wrote.
func Unmarshal[T any](value []byte, description *T) error {
	raw, err := Decompress(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, description)
}
