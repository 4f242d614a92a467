// Package columnar turns an archive's records into Parquet files and back. It does no I/O.
//
// A file has one row group. A record's place and times have fixed columns. Each common top-level member of the events has up to
// two more: "text:NAME" for strings without escapes, and "json:NAME" for any other value, as it was spelled. Both are null
// where the member is absent. The column "rest" is a JSON object of the members that are in no column.
package columnar

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	// rowBytes is the memory that a row takes beside its bytes.
	rowBytes = 64
	// Records are packed in chunks, which are never copied to grow. One that is above a quarter of that has its own.
	chunkBytes = 64 << 10
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// Buffer holds copies of records. The zero Buffer is empty.
type Buffer struct {
	rows   []row
	chunks [][]byte
	// open is the chunk that small records go in, if there is any chunk.
	open   int
	topics []string
	bytes  int
}

type row struct {
	time    unix.Nanos
	day     unix.Seconds
	arrival unix.Millis
	offset  stream.Offset
	// In the row's chunk, each of these ends where the next begins.
	tenant, token, value, end uint32
	chunk, partition, topic   int32
	duplicate                 bool
}

// Add copies a record.
func (b *Buffer) Add(record *workload.Archived) {
	topic := slices.Index(b.topics, record.TopicID)
	if topic < 0 {
		topic, b.topics = len(b.topics), append(b.topics, record.TopicID)
	}
	size := len(record.Tenant) + len(record.Token) + len(record.Value)
	chunk := b.chunkFor(size)
	r := row{
		time: record.Time, day: unix.Floor(record.Time.Seconds(), unix.Day), arrival: record.Arrival, offset: record.Offset,
		chunk: int32(chunk), partition: record.Partition, topic: int32(topic), duplicate: record.Duplicate, tenant: uint32(len(b.chunks[chunk])),
	}
	r.token = r.tenant + uint32(len(record.Tenant))
	r.value = r.token + uint32(len(record.Token))
	r.end = r.value + uint32(len(record.Value))
	b.chunks[chunk] = append(append(append(b.chunks[chunk], record.Tenant...), record.Token...), record.Value...)
	b.rows, b.bytes = append(b.rows, r), b.bytes+rowBytes+size
}

func (b *Buffer) chunkFor(size int) int {
	switch {
	case b.open < len(b.chunks) && size <= cap(b.chunks[b.open])-len(b.chunks[b.open]):
		return b.open
	case size > chunkBytes/4:
		b.chunks = append(b.chunks, make([]byte, 0, size))
	default:
		b.open, b.chunks = len(b.chunks), append(b.chunks, chunks.Get().(*[chunkBytes]byte)[:0])
	}
	return len(b.chunks) - 1
}

// Bytes is about the memory that the records take.
func (b *Buffer) Bytes() int { return b.bytes }

// Reset empties the buffer.
func (b *Buffer) Reset() {
	for _, chunk := range b.chunks {
		if cap(chunk) == chunkBytes {
			chunks.Put((*[chunkBytes]byte)(chunk[:chunkBytes]))
		}
	}
	if len(b.rows) < cap(b.rows)/4 {
		b.rows = nil
	}
	*b = Buffer{rows: b.rows[:0]}
}

// Day describes the records of one day.
type Day struct {
	Start unix.Seconds
	// Events leaves out the Duplicates.
	Events, Duplicates int
	// Bytes is what they take in a Buffer.
	Bytes int
}

// Run is the records of some whole days, until their Buffer changes.
type Run struct {
	Days []Day
	// Earliest and Latest are times of records.
	Earliest, Latest unix.Nanos

	buffer *Buffer
	rows   []row
}

// Runs sorts the records and cuts them between days. Days that have fewer than least bytes share a run until it has that many.
func (b *Buffer) Runs(least int) iter.Seq[Run] {
	slices.SortFunc(b.rows, compareRows)
	return func(yield func(Run) bool) {
		for rest := b.rows; len(rest) > 0; {
			run := b.firstRun(rest, least)
			if !yield(run) {
				return
			}
			rest = rest[len(run.rows):]
		}
	}
}

// compareRows keeps a partition's records together, where offsets and arrivals rise in small steps.
func compareRows(a, b row) int {
	switch {
	case a.day != b.day:
		return cmp.Compare(a.day, b.day)
	case a.partition != b.partition:
		return cmp.Compare(a.partition, b.partition)
	case a.time != b.time:
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Compare(a.offset, b.offset)
}

func (b *Buffer) firstRun(rows []row, least int) Run {
	run := Run{Earliest: rows[0].time, Latest: rows[0].time, buffer: b}
	for bytes := 0; len(run.rows) < len(rows) && (bytes == 0 || bytes < least); {
		day := firstDay(rows[len(run.rows):])
		if bytes > 0 && day.Bytes >= least {
			break
		}
		run.Days, run.rows = append(run.Days, day), rows[:len(run.rows)+day.Events+day.Duplicates]
		bytes += day.Bytes
	}
	for i := range run.rows {
		run.Earliest, run.Latest = min(run.Earliest, rows[i].time), max(run.Latest, rows[i].time)
	}
	return run
}

func firstDay(rows []row) Day {
	day := Day{Start: rows[0].day}
	for i := 0; i < len(rows) && rows[i].day == day.Start; i++ {
		day.Bytes += rowBytes + int(rows[i].end-rows[i].tenant)
		if rows[i].duplicate {
			day.Duplicates++
		} else {
			day.Events++
		}
	}
	return day
}

func (r Run) value(i int) []byte {
	row := &r.rows[i]
	return r.buffer.chunks[row.chunk][row.value:row.end]
}
