// Package spool sorts more items than fit in memory, through temporary files.
package spool

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"
)

const (
	// DefaultMemory suits a job that has a few spools at once.
	DefaultMemory = 48 << 20
	// blockBytes is about what a merge holds of each run.
	blockBytes = 32 << 10
	refBytes   = 16
)

// Spool takes items in any order, and gives them back in the order of their bytes. It is not safe for concurrent use.
type Spool struct {
	memory int
	// The items that are in memory lie one after another in data.
	data []byte
	refs []ref
	// The sorted runs lie one after another in file.
	file *os.File
	ends []int64
}

// ref has an item's first bytes, which decide most comparisons.
type ref struct {
	prefix     uint64
	start, end uint32
}

// New returns a spool that holds about so many bytes in memory.
func New(memory int) *Spool { return &Spool{memory: memory} }

// Add copies an item.
func (s *Spool) Add(item []byte) error {
	var prefix [8]byte
	copy(prefix[:], item)
	s.refs = append(s.refs, ref{binary.BigEndian.Uint64(prefix[:]), uint32(len(s.data)), uint32(len(s.data) + len(item))})
	s.data = append(s.data, item...)
	if len(s.data)+refBytes*len(s.refs) < s.memory {
		return nil
	}
	return s.spill()
}

func (s *Spool) sort() {
	slices.SortFunc(s.refs, func(a, b ref) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(s.data[a.start:a.end], s.data[b.start:b.end])
	})
}

func (s *Spool) spill() error {
	if err := s.writeRun(); err != nil {
		return fmt.Errorf("sorting through a temporary file: %w; free some space, or set TMPDIR to a folder that has more", err)
	}
	s.data, s.refs = s.data[:0], s.refs[:0]
	return nil
}

func (s *Spool) writeRun() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "widerow-spool-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing behind; where an open file cannot go, Close removes it
	}
	s.sort()
	out := s2.NewWriter(s.file, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	var framed []byte
	for _, r := range s.refs {
		framed = append(binary.AppendUvarint(framed[:0], uint64(r.end-r.start)), s.data[r.start:r.end]...)
		if _, err := out.Write(framed); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends = append(s.ends, end)
	return err
}

// Each visits the items in order. An item is valid only during its visit.
func (s *Spool) Each(ctx context.Context, visit func(item []byte) error) error {
	if s.file == nil {
		s.sort()
		for _, r := range s.refs {
			if err := cmp.Or(ctx.Err(), visit(s.data[r.start:r.end])); err != nil {
				return err
			}
		}
		return nil
	}
	if len(s.refs) > 0 {
		if err := s.spill(); err != nil {
			return err
		}
	}
	s.data, s.refs = nil, nil
	return s.merge(ctx, visit)
}

func (s *Spool) merge(ctx context.Context, visit func(item []byte) error) error {
	open, start := make(runs, len(s.ends)), int64(0)
	for i, end := range s.ends {
		section := io.NewSectionReader(s.file, start, end-start)
		open[i], start = &run{from: bufio.NewReader(s2.NewReader(section, s2.ReaderMaxBlockSize(blockBytes), s2.ReaderAllocBlock(blockBytes)))}, end
		if err := open[i].next(); err != nil {
			return err
		}
	}
	for heap.Init(&open); len(open) > 0; {
		if err := cmp.Or(ctx.Err(), visit(open[0].item)); err != nil {
			return err
		}
		switch err := open[0].next(); {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

// Close frees the temporary file, if there is one.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing more is read from it
		_ = os.Remove(s.file.Name())
	}
}

type run struct {
	from *bufio.Reader
	item []byte
}

func (r *run) next() error {
	length, err := binary.ReadUvarint(r.from)
	if err != nil {
		return err
	}
	r.item = slices.Grow(r.item[:0], int(length))[:length]
	_, err = io.ReadFull(r.from, r.item)
	return err
}

// runs is a heap with the least item on top.
type runs []*run

func (h runs) Len() int           { return len(h) }
func (h runs) Less(i, j int) bool { return bytes.Compare(h[i].item, h[j].item) < 0 }
func (h runs) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(x any)        { *h = append(*h, x.(*run)) }

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
