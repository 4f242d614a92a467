package timeseries

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	parallelReads = 32
	// maxReads bounds the partitions that one query reads, to about half a minute's worth.
	maxReads = 250_000
	// foundBytes is about the memory that a found slice takes beside its values.
	foundBytes = 96
	// sketchPage bounds the rows of sketches that one read holds.
	sketchPage = 64
)

// read is one partition of points, and the column of the result that it goes to. With none, it only makes the rows.
type read struct {
	*found
	metric *aggregate.Metric
	column int
}

// gather reads the points of slices within a span into the rows of the result.
func (q *seriesQuery) gather(ctx context.Context, all []found, span calendar.Span) error {
	inRatio := map[*aggregate.Metric]bool{}
	for _, m := range q.spec.Metrics {
		if slices.Contains(q.rows.Metrics, m.Numerator) && slices.Contains(q.rows.Metrics, m.Denominator) {
			inRatio[m.Numerator], inRatio[m.Denominator] = true, true
		}
	}
	var batches [][]read
	for i, f := range all {
		if q.listing && f.sure {
			q.rows.Finder(f.Dimensions)([]byte(f.slice), 0)
		} else if q.listing {
			batches = append(batches, []read{{&all[i], q.probe(), -1}})
		}
		var together []read
		for column, metric := range q.rows.Metrics {
			if r := (read{&all[i], metric, column}); inRatio[metric] {
				together = append(together, r)
			} else {
				batches = append(batches, []read{r})
			}
		}
		if len(together) > 0 {
			batches = append(batches, together)
		}
	}
	return parallel.Each(ctx, parallelReads, batches, func(ctx context.Context, reads []read) error {
		if len(reads) > 1 {
			return q.readTogether(ctx, reads, span)
		}
		merge := q.merger(reads[0], span)
		return q.readRows(ctx, reads[0], span, func(r storedRow) error { return merge(r, q.snapshot[r.writer]) })
	})
}

// maxRereads bounds how often the flushes of a slice's writer may overtake a query.
const maxRereads = 10

// readTogether reads some metrics of a slice as of one flush, as the two sides of a ratio need. A row holds only its last two states,
// so where one is further ahead of the checkpoint, all are read again under a later checkpoint.
func (q *seriesQuery) readTogether(ctx context.Context, reads []read, span calendar.Span) error {
	snapshot := q.snapshot
	for range maxRereads {
		columns, err := parallel.Map(ctx, len(reads), reads, func(ctx context.Context, r read) (rows []storedRow, err error) {
			err = q.readRows(ctx, r, span, func(row storedRow) error {
				rows = append(rows, row)
				return nil
			})
			return rows, err
		})
		if err != nil {
			return err
		}
		all := slices.Concat(columns...)
		ahead := slices.IndexFunc(all, func(r storedRow) bool { return r.committed.present != 0 && r.version > snapshot[r.writer].Version })
		if ahead < 0 {
			return q.mergeTogether(reads, columns, span, snapshot)
		}
		snapshot = maps.Clone(snapshot)
		if snapshot[all[ahead].writer], err = checkpoint.LoadOne(ctx, q.keyspace, all[ahead].writer); err != nil {
			return err
		}
	}
	return problem.Unavailable.Errorf("the workers rewrite a slice faster than both sides of its ratio can be read; ask for a shorter range, or raise workers.flushInterval")
}

func (q *seriesQuery) mergeTogether(reads []read, columns [][]storedRow, span calendar.Span, snapshot checkpoint.Snapshot) error {
	for i, rows := range columns {
		merge := q.merger(reads[i], span)
		for _, r := range rows {
			if err := merge(r, snapshot[r.writer]); err != nil {
				return err
			}
		}
	}
	return nil
}

// storedRow is a row of points with its key.
type storedRow struct {
	row
	start  unix.Seconds
	writer checkpoint.Writer
}

func (q *seriesQuery) readRows(ctx context.Context, r read, span calendar.Span, yield func(storedRow) error) error {
	rowSeconds := r.resolution.step * unix.Seconds(rowSteps(r.metric.Type))
	rows := store.Query{
		Table: points, Partition: r.points([]byte(r.slice), r.metric.ID),
		From: store.Int(r.epoch + unix.Floor(span.From-r.epoch, rowSeconds)), To: store.Int(span.To),
	}
	if isSketch(r.metric.Type) {
		rows.PageRows = sketchPage
	}
	return q.keyspace.Read(ctx, rows, func(stored store.Row) error {
		decoded, err := decodeRow(stored.Value, checkpoint.Version(stored.Clustering[2].Int))
		if err != nil {
			return err
		}
		return yield(storedRow{decoded, unix.Seconds(stored.Clustering[0].Int), checkpoint.WriterOf(repartitionedInput, int32(stored.Clustering[1].Int))})
	})
}

// merger returns what adds a partition's rows to the result, as far as their writer has committed them.
func (q *seriesQuery) merger(r read, span calendar.Span) func(storedRow, checkpoint.Checkpoint) error {
	slice, step, find := []byte(r.slice), r.resolution.step, q.rows.Finder(r.Dimensions)
	var slots []uint32
	merge := func(start unix.Seconds, s steps) error {
		slots = s.offsets(slots[:0])
		for i, offset := range slots {
			slots[i] = aggregate.Skip
			if t := start + unix.Seconds(offset)*step; t >= span.From && t < span.To {
				slots[i] = find(slice, q.bucketOf(t))
			}
		}
		if r.column < 0 || len(slots) == 0 {
			return nil
		}
		return q.rows.Table.Merge(r.column, s.states, slots)
	}
	return func(stored storedRow, at checkpoint.Checkpoint) error {
		if !at.IsCommitted(stored.version) {
			stored.pending = steps{}
		}
		q.mutex.Lock()
		defer q.mutex.Unlock()
		return cmp.Or(merge(stored.start, stored.committed), merge(stored.start, stored.pending), q.rows.Progress(nil))
	}
}

func (q *seriesQuery) bucketOf(t unix.Seconds) unix.Seconds {
	if q.grain == 0 {
		return 0
	}
	return unix.Floor(t, q.grain)
}
