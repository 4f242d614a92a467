package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/widerow/widerow/internal/ingest/files/parquet"
)

// isParquet wants more than the magic number, with which a table's header could start.
func isParquet(content *bufio.Reader, declared Format) bool {
	const n = len(parquet.Magic)
	if start, _ := content.Peek(2); string(start) != parquet.Magic[:2] { // a pipe is not kept waiting for more
		return false
	}
	start, _ := content.Peek(2 * n)
	hasMagic := bytes.HasPrefix(start, []byte(parquet.Magic)) || bytes.HasPrefix(start, []byte(parquet.EncryptedMagic))
	return hasMagic && (declared == Parquet || !isText(start[n:]))
}

// openParquet reads source where it lies if it can. Otherwise it takes all the content first, since the footer comes last.
func openParquet(source, content io.Reader, options Options) (*Reader, error) {
	file, err := inPlace(source)
	switch {
	case file != nil || err != nil:
	case options.MaxBytes > 0:
		file, err = inMemory(content, options)
	default:
		file, err = inTemporaryFile(content)
	}
	if err != nil {
		return nil, cutShort(err)
	}
	rows, err := parquet.Open(file, parquet.Options{MaxBytes: options.MaxBytes, Charge: options.Charge})
	if err != nil {
		return nil, err
	}
	return &Reader{rows: rows}, nil
}

// inPlace returns nil for a pipe, and for a file that is compressed as a whole.
func inPlace(source io.Reader) (parquet.File, error) {
	file, _ := source.(parquet.File)
	if opened, isFile := source.(*os.File); isFile {
		info, err := opened.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return nil, err
		}
		file = io.NewSectionReader(opened, 0, info.Size())
	}
	if first := make([]byte, 1); file != nil {
		if _, err := file.ReadAt(first, 0); err != nil || first[0] == parquet.Magic[0] {
			return file, err
		}
	}
	return nil, nil
}

// inTemporaryFile gives the file no name, so it is gone when the process ends or has no more use for it.
func inTemporaryFile(content io.Reader) (parquet.File, error) {
	file, err := os.CreateTemp("", "widerow-*.parquet")
	if err != nil {
		return nil, fmt.Errorf("piped or compressed Parquet is first copied to a temporary file: %w; set TMPDIR to a folder that can be written", err)
	}
	_ = os.Remove(file.Name()) // where an open file cannot be removed, it is left to the system
	size, err := io.Copy(file, content)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), nil
}

// blocks is a file in memory, in parts of readBytes, so that it grows without being copied.
type blocks [][]byte

func inMemory(content io.Reader, options Options) (parquet.File, error) {
	var all blocks
	for size := int64(0); size <= options.MaxBytes; {
		if options.Charge != nil {
			if err := options.Charge(readBytes); err != nil {
				return nil, err
			}
		}
		block := bytes.NewBuffer(make([]byte, 0, readBytes+bytes.MinRead))
		n, err := block.ReadFrom(io.LimitReader(content, readBytes))
		if all, size = append(all, block.Bytes()), size+n; err != nil || n < readBytes && size <= options.MaxBytes {
			return io.NewSectionReader(all, 0, size), err
		}
	}
	return nil, ErrTooLarge
}

// ReadAt relies on its SectionReader to stay within the blocks.
func (b blocks) ReadAt(dst []byte, offset int64) (n int, _ error) {
	for n < len(dst) {
		at := offset + int64(n)
		n += copy(dst[n:], b[at/readBytes][at%readBytes:])
	}
	return n, nil
}
