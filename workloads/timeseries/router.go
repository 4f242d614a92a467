package timeseries

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// recordBytes leaves a record room for one more of the largest slices, or of the largest states.
	recordBytes = 192 << 10
	// recordWrites bounds the rows and index entries that one record can cause, since its reader cannot flush halfway through it.
	recordWrites = 8 << 10
)

// router is the first stage: it combines one partition's events, and emits the increments to their slices' writers.
type router struct {
	*series
	log      stream.Log
	combiner *aggregate.Combiner
}

func (r *router) Apply(ctx context.Context, ev *event.Event) error {
	second := time.Unix(0, ev.Time).Unix()
	return r.combiner.Add(ctx, ev, floor(second, r.step), floor(second, 60*60))
}

func (r *router) Held() int { return r.combiner.Held() }

func (r *router) Flush(ctx context.Context, f *workload.Flush) error {
	mutations, err := r.combiner.Flush(f.Version, func(g *aggregate.Grouping, table *aggregate.Table) error {
		partitions, err := r.log.Partitions(ctx, r.topic.Name)
		if err != nil {
			return err
		}
		slots := table.Slots()
		table.Sort(slots)
		routed := make([][]uint32, partitions)
		for _, slot := range slots {
			slice, _ := aggregate.CutBucket(table.Key(slot))
			partition := xxh3.Hash(slice) % uint64(partitions)
			routed[partition] = append(routed[partition], slot)
		}
		for partition, slots := range routed {
			if err := r.emit(f, int32(partition), g, table, slots); err != nil {
				return err
			}
		}
		return nil
	})
	f.Stages = [][]store.Mutation{mutations}
	return err
}

func (r *router) emit(f *workload.Flush, partition int32, g *aggregate.Grouping, table *aggregate.Table, slots []uint32) error {
	described := header{
		Incarnation: r.spec.Incarnation, Revision: r.spec.Revision, Step: r.step, Shape: g.Shape(), Columns: aggregate.ColumnsOf(r.spec.Stored),
	}
	maxKeys := recordWrites / (len(r.resolutions) * (len(described.Columns) + entriesOf(described.Shape)))
	for sizes := table.Sizes(slots); len(slots) > 0; {
		in := increments{header: described}
		for bytes := 0; len(in.keys) < min(len(slots), maxKeys) && bytes < recordBytes; {
			bytes, in.keys = bytes+int(sizes[len(in.keys)]), append(in.keys, table.Key(slots[len(in.keys)]))
		}
		// One slice's states can be too large for a record, and then its columns go in several.
		for column := 0; column < len(in.Columns); {
			in.columns = make([][]byte, len(in.Columns))
			for bytes := 0; column < len(in.Columns) && bytes < recordBytes; column++ {
				in.columns[column] = table.Encode(nil, column, slots[:len(in.keys)])
				bytes += len(in.columns[column])
			}
			value, err := in.encode()
			if err != nil {
				return err
			}
			f.Emitted = append(f.Emitted, workload.Emitted{Topic: r.topic.Name, Partition: partition, Value: value})
		}
		slots, sizes = slots[len(in.keys):], sizes[len(in.keys):]
	}
	return nil
}
