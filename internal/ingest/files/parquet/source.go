package parquet

import (
	"errors"
	"fmt"
	"io"
	"unsafe"
)

// source is a file, and the account of what reading it has cost.
type source struct {
	file File
	Options
	// dataEnd is where the footer starts.
	dataEnd int64
	// fetched and unpacked count the pages' bytes, before and after decompression.
	fetched, unpacked int64
	// held is the memory in use, and charged the most that it has been.
	held, charged int64
	// stored and dictionary hold a page while it is decoded, for any column.
	stored, dictionary []byte
	// err is the first failure. After it, every column seems to have ended.
	err error
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *source) exceeds(n int64) bool { return s.MaxBytes > 0 && n > s.MaxBytes }

// hold accounts for memory that is about to be taken.
func (s *source) hold(bytes int64) error {
	if s.held += bytes; s.held > maxHeldBytes {
		return fmt.Errorf("one page of each column takes more than %d GiB together, which is the limit; write the file with smaller row groups", maxHeldBytes>>30)
	}
	more := s.held - s.charged
	if more <= 0 || s.Charge == nil {
		return nil
	}
	s.charged = s.held
	return s.Charge(int(more))
}

// element is what buffers hold.
type element interface{ byte | flaw | int32 | int64 }

func bytesOf[T element]() int { return int(unsafe.Sizeof(T(0))) }

// resize gives a buffer n elements, and keeps those that it has.
func resize[T element](s *source, buffer *[]T, n int) error {
	if n > cap(*buffer) {
		room := max(n, cap(*buffer)+cap(*buffer)/2)
		if err := s.hold(int64(room-cap(*buffer)) * int64(bytesOf[T]())); err != nil {
			return err
		}
		*buffer = append(make([]T, 0, room), *buffer...)
	}
	*buffer = (*buffer)[:n]
	return nil
}

// release frees a buffer that an earlier row group made larger than this one is likely to need.
func release[T element](s *source, buffer *[]T, likely int64) {
	if bytes := int64(cap(*buffer)) * int64(bytesOf[T]()); bytes/2 > max(likely, 4<<10) {
		s.held, *buffer = s.held-bytes, nil
	}
	*buffer = (*buffer)[:0]
}

// read fills a buffer from a part of the file.
func (s *source) read(buffer *[]byte, offset int64, n int) error {
	*buffer = (*buffer)[:0]
	if err := resize(s, buffer, n); err != nil {
		return err
	}
	got, err := s.file.ReadAt(*buffer, offset)
	if got == n {
		return nil
	} else if errors.Is(err, io.EOF) {
		return errCutShort
	}
	return err
}
