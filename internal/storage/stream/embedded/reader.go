package embedded

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/stream"
)

// batchBytes ends a batch, which then still fits the processor's cache.
const batchBytes = 256 << 10

var errBatchFull = errors.New("the batch is full")

type reader struct {
	log       *log
	topic     *topic
	partition int32
	offset    stream.Offset

	records []stream.Record
	plain   []byte
}

func (l *log) Open(_ context.Context, name string, partition int32, offset stream.Offset) (stream.Reader, error) {
	t, err := l.find(name)
	if err != nil {
		return nil, err
	}
	if err := stream.CheckPartition(name, int(t.settings().Partitions), partition); err != nil {
		return nil, err
	}
	return &reader{log: l, topic: t, partition: partition, offset: offset}, nil
}

func (r *reader) Next(ctx context.Context, wait time.Duration) (stream.Batch, error) {
	if err := r.log.enter(ctx); err != nil {
		return stream.Batch{}, err
	}
	defer r.log.db.Leave()
	var timeout <-chan time.Time
	for {
		bounds, moved, dropped := r.topic.watch(r.partition)
		if err := r.check(bounds, dropped); err != nil {
			return stream.Batch{}, err
		}
		if r.offset < bounds.End {
			return r.read(bounds.End)
		}
		if timeout == nil {
			timeout = time.After(wait)
		}
		select {
		case <-moved:
		case <-timeout:
			return stream.Batch{Next: r.offset, End: bounds.End}, nil
		case <-ctx.Done():
			return stream.Batch{}, ctx.Err()
		case <-r.log.db.Closing():
			return stream.Batch{}, errClosed
		}
	}
}

func (r *reader) check(bounds stream.Bounds, dropped bool) error {
	if dropped {
		if _, err := r.log.find(r.topic.name); err != nil {
			return err
		}
	}
	if dropped || r.offset < bounds.Start || r.offset > bounds.End {
		return r.outOfRange()
	}
	return nil
}

func (r *reader) outOfRange() error {
	return fmt.Errorf("offset %d of %s, partition %d: %w", r.offset, r.topic.name, r.partition, stream.ErrOutOfRange)
}

func (r *reader) read(end stream.Offset) (stream.Batch, error) {
	r.records, r.plain = r.records[:0], r.plain[:0]
	err := r.log.db.Scan(chunksAfter(r.topic.id, r.partition, r.offset), chunksAfter(r.topic.id, r.partition, end), r.unpack)
	if len(r.records) > 0 {
		// Whatever stopped the scan will stop the next one too.
		return stream.Batch{Records: r.records, Next: r.offset, End: end}, nil
	}
	if err == nil {
		err = r.outOfRange()
	}
	return stream.Batch{}, err
}

func (r *reader) unpack(key, compressed []byte) error {
	at := readPlace(key)
	if at.first > r.offset {
		return r.outOfRange()
	}
	size, err := s2.DecodedLen(compressed)
	if err != nil {
		return err
	}
	if size > chunkBytes+2*stream.MaxRecordBytes {
		return codec.ErrCorrupt
	}
	used := len(r.plain)
	if used > 0 && used+size > batchBytes {
		return errBatchFull
	}
	if used+size > cap(r.plain) {
		// The batch's earlier records keep the old buffer.
		r.plain = make([]byte, used, max(min(2*(used+size), batchBytes), used+size))
	}
	r.plain = r.plain[:used+size]
	plain, err := s2.Decode(r.plain[used:], compressed)
	if err != nil {
		return err
	}
	whole := len(r.records)
	for offset, in := at.first, codec.NewReader(plain); offset < at.end; offset++ {
		record := stream.Record{Partition: r.partition, Offset: offset, Arrival: at.arrival}
		if readRecord(in, &record); in.Err() != nil {
			r.records = r.records[:whole]
			return in.Err()
		} else if offset >= r.offset {
			r.records = append(r.records, record)
		}
	}
	r.offset = at.end
	return nil
}

func (r *reader) Close() {}

// EndOfEpoch has no bound to give, as a partition here is never cut back.
func (l *log) EndOfEpoch(context.Context, string, int32, stream.Epoch) (stream.Offset, error) {
	return math.MaxInt64, nil
}
