package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/engine/reject"
	"github.com/widerow/widerow/internal/storage/stream"
)

// The limits of a listing.
const (
	MaxLimit = 10_000

	maxPageBytes = 16 << 20
	// maxScanned bounds the records, of all partitions together, that are searched for a tenant's.
	maxScanned = 1_000_000
	// duplicateReach is how far before a cursor the original of a duplicate is looked for.
	duplicateReach = 1000
	parallelScans  = 8
)

// Listing asks for a stream's events or rejects.
type Listing struct {
	// Tenant is empty for a stream that has none.
	Tenant string
	// Unowned adds the rejects whose tenant could not be read.
	Unowned bool
	Limit   int
	// After, if set, asks for what follows it in place of the latest.
	After *Cursor
}

// Page is the answer to a Listing.
type Page struct {
	// Items are in order of arrival.
	Items []json.RawMessage
	// Cursor follows the Items.
	Cursor Cursor
	// Truncated says that a limit other than the Listing's ended the search, or that more follows the Cursor.
	Truncated bool
}

// Events lists events. Records that the stream would not have accepted are left to the rejects.
func (s *Stream) Events(ctx context.Context, listing Listing) (Page, error) {
	return s.list(ctx, s.topic, listing, func() func(stream.Record) bool {
		decoder := s.schema.NewDecoder()
		return func(record stream.Record) bool {
			ev, err := decoder.Decode(record.Value, record.Arrival)
			return err == nil && string(ev.Tenant) == listing.Tenant
		}
	})
}

// Rejects lists the events that the API or a workload rejected.
func (s *Stream) Rejects(ctx context.Context, listing Listing) (Page, error) {
	return s.list(ctx, s.rejects, listing, func() func(stream.Record) bool {
		return func(record stream.Record) bool {
			var r reject.Reject
			return json.Unmarshal(record.Value, &r) == nil &&
				(listing.Tenant == "" || r.Tenant == listing.Tenant || r.Tenant == "" && listing.Unowned)
		}
	})
}

// search is one listing at work.
type search struct {
	*Stream
	Listing
	name  string
	topic stream.Description
	// newFilter returns a filter for one goroutine.
	newFilter func() func(stream.Record) bool

	mutex     sync.Mutex
	found     []stream.Record
	bytes     int
	truncated bool
}

func (s *Stream) list(ctx context.Context, name string, listing Listing, newFilter func() func(stream.Record) bool) (Page, error) {
	topic, err := s.log.Describe(ctx, name)
	if err != nil {
		return Page{}, err
	}
	held := arena{memory: s.memory}
	defer held.release()
	if err := held.charge(ctx, maxPageBytes/2); err != nil {
		return Page{}, err
	}
	q := &search{Stream: s, Listing: listing, name: name, topic: topic, newFilter: newFilter}
	page := Page{Items: []json.RawMessage{}, Cursor: EndOf(topic)}
	err = parallel.Range(ctx, parallelScans, len(topic.Partitions), func(ctx context.Context, partition int) error {
		if listing.After == nil {
			return q.backwards(ctx, partition)
		}
		return q.forwards(ctx, partition, &page.Cursor.offsets[partition])
	})
	if err != nil {
		return Page{}, err
	}
	q.trim()
	for _, record := range q.found {
		page.Items = append(page.Items, record.Value)
	}
	page.Truncated = q.truncated
	return page, nil
}

// originals returns a filter that also drops the records whose token it has seen.
func (q *search) originals() func(stream.Record) bool {
	matches, seen := q.newFilter(), map[uint64]bool{}
	return func(record stream.Record) bool {
		if !matches(record) {
			return false
		}
		token := xxh3.Hash(record.Token)
		duplicate := len(record.Token) > 0 && seen[token]
		seen[token] = true
		return !duplicate
	}
}

// backwards reads ever longer spans from the end of a partition, until it has found Limit records.
func (q *search) backwards(ctx context.Context, partition int) error {
	bounds, wanted := q.topic.Partitions[partition], q.originals()
	oldest := max(bounds.Start, bounds.End-stream.Offset(max(maxScanned/len(q.topic.Partitions), q.Limit)))
	found := 0
	for end, length := bounds.End, stream.Offset(q.Limit); end > oldest && found < q.Limit; end, length = end-length, length*4 {
		err := stream.Scan(ctx, q.log, q.name, int32(partition), stream.Bounds{Start: max(oldest, end-length), End: end}, func(record stream.Record) error {
			if wanted(record) {
				found++
				q.keepLatest(record)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.truncated = q.truncated || found < q.Limit && oldest > bounds.Start
	return nil
}

func (q *search) keepLatest(record stream.Record) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.keep(record); len(q.found) > 2*q.Limit || q.bytes > 2*maxPageBytes {
		q.trim()
	}
}

func (q *search) keep(record stream.Record) {
	record.Key, record.Token, record.Value = nil, nil, bytes.Clone(record.Value)
	q.found, q.bytes = append(q.found, record), q.bytes+len(record.Value)
}

// trim orders what was found, and drops the oldest until the rest fits a page.
func (q *search) trim() {
	slices.SortFunc(q.found, func(a, b stream.Record) int {
		return cmp.Or(cmp.Compare(a.Arrival, b.Arrival), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	drop := 0
	for ; len(q.found)-drop > q.Limit || q.bytes > maxPageBytes; drop++ {
		q.truncated = q.truncated || len(q.found)-drop <= q.Limit
		q.bytes -= len(q.found[drop].Value)
	}
	q.found = slices.Delete(q.found, 0, drop)
}

// forwards reads a partition from the cursor until the page is full, and sets next to where it stopped.
func (q *search) forwards(ctx context.Context, partition int, next *stream.Offset) error {
	span, from := q.topic.Partitions[partition], q.After.offset(q.topic, partition)
	if from == span.End {
		return nil
	}
	span.Start = max(span.Start, from-duplicateReach)
	wanted, last := q.originals(), from+stream.Offset(maxScanned/len(q.topic.Partitions))
	err := stream.Scan(ctx, q.log, q.name, int32(partition), span, func(record stream.Record) error {
		isWanted := wanted(record) && record.Offset >= from
		if !isWanted && record.Offset < last {
			return nil
		}
		q.mutex.Lock()
		defer q.mutex.Unlock()
		if record.Offset >= last || len(q.found) == q.Limit || q.bytes+len(record.Value) > maxPageBytes {
			*next, q.truncated = record.Offset, true
			return errEnough
		}
		q.keep(record)
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// errEnough stops a scan early.
var errEnough = errors.New("enough records")
