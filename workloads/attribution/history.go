package attribution

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/store"
)

const (
	// maxPathBytes bounds the visitors' ids and the fields of the touches that one read keeps.
	maxPathBytes = 3 << 20
	// historyPageRows keeps most histories to one request.
	historyPageRows = 512
	// parallelHistories is for each conversion or request.
	parallelHistories = 8
)

// touch is a touch as it is read.
type touch struct {
	moments
	visitor string
	// fields is a JSON object.
	fields []byte
}

// compareTouches breaks ties by what touches say, and never by when they came.
func compareTouches(a, b touch) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(bytes.Compare(a.fields, b.fields), strings.Compare(a.visitor, b.visitor))
}

// search asks for the latest touches of some visitors.
type search struct {
	tenant   string
	visitors []string
	// from and to are in Unix nanoseconds, and both included. Buckets has those between them that may have touches.
	from, to int64
	buckets  []int64
	limit    int
	// checkpoints tell which rows count.
	checkpoints checkpoint.Snapshot
}

// finder gathers the result of a search from several partitions at once, in bounded memory.
type finder struct {
	*attribution
	search
	keyspace store.Keyspace

	mutex   sync.Mutex
	touches []touch
	bytes   int
	// dropped is the latest touch that did not fit, if any did not. None before it fits either.
	dropped *touch
}

// find returns touches in order. Truncated says that there are earlier ones.
func (a *attribution) find(ctx context.Context, keyspace store.Keyspace, s search) (_ []touch, truncated bool, _ error) {
	f := &finder{attribution: a, search: s, keyspace: keyspace}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelHistories)
	for _, visitor := range s.visitors {
		marker := sync.OnceValues(func() (int64, error) { return erasure.Marker(ctx, keyspace, erasure.SubjectOf(s.tenant, visitor)) })
		for _, bucket := range slices.Backward(s.buckets) {
			group.Go(func() error { return f.read(ctx, place{s.tenant, visitor, bucket}, marker) })
		}
	}
	err := group.Wait()
	f.trim()
	return f.touches, f.dropped != nil, err
}

var errEnough = errors.New("no earlier touch is wanted")

// read goes backwards through a partition. It asks for the visitor's erasure marker only if it finds a row.
func (f *finder) read(ctx context.Context, at place, erased func() (int64, error)) error {
	query := store.Query{Table: histories, Partition: at.key(), From: store.Int(f.from), Reverse: true, PageRows: historyPageRows}
	err := f.keyspace.Read(ctx, query, func(row store.Row) error {
		latest, writer, version := row.Clustering[0].Int, row.Clustering[1].Int, row.Clustering[2].Int
		if !f.checkpoints[checkpoint.WriterOf(touchesInput, int32(writer))].Counts(version) {
			return nil
		}
		marker, err := erased()
		if err != nil {
			return err
		}
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if f.dropped != nil && latest < f.dropped.time {
			return errEnough
		}
		return readHistoryRow(row.Value, func(when moments, fields []byte) {
			if when.time >= f.from && when.time <= f.to && !f.erases(marker, when) {
				f.add(touch{when, at.visitor, fields})
			}
		})
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (f *finder) add(t touch) {
	if f.dropped != nil && compareTouches(t, *f.dropped) < 0 {
		return
	}
	f.touches, f.bytes = append(f.touches, t), f.bytes+t.size()
	if len(f.touches) > 2*f.limit || f.bytes > 2*maxPathBytes {
		f.trim()
	}
}

func (t touch) size() int { return len(t.visitor) + len(t.fields) }

// trim sorts the touches, and keeps the latest that fit.
func (f *finder) trim() {
	slices.SortFunc(f.touches, compareTouches)
	first := 0
	for ; len(f.touches)-first > f.limit || f.bytes > maxPathBytes; first++ {
		f.bytes -= f.touches[first].size()
	}
	if first > 0 {
		f.dropped = new(f.touches[first-1])
		f.touches = slices.Delete(f.touches, 0, first)
	}
}

// listBuckets returns the buckets that any history has between two times in Unix nanoseconds, both included.
func listBuckets(ctx context.Context, keyspace store.Keyspace, from, to int64) (listed []int64, err error) {
	query := store.Query{Table: buckets, Partition: bucketList, From: store.Int(bucketOf(from)), To: store.Int(bucketOf(to) + 1)}
	err = keyspace.Read(ctx, query, func(row store.Row) error {
		listed = append(listed, row.Clustering[0].Int)
		return nil
	})
	return listed, err
}
