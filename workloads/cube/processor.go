package cube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

// processor combines one writer's events into hourly slices, and stages them at each flush.
type processor struct {
	*cube
	writer   string
	combiner *aggregate.Combiner
	// hour is the last event's, which is most often the next one's too.
	hour query.Span

	state writerState
	// packer fills the shards of the open window. An earlier owner's are never continued,
	// as they may hold void blocks of unknown size.
	packer   *block.Packer
	newShard block.Address
}

func (c *cube) Restore(_ context.Context, writer workload.Writer) (workload.Processor, error) {
	state, err := stateOf(writer.Checkpoint)
	return &processor{cube: c, writer: string(writer.ID), combiner: c.spec.NewCombiner(writer), state: state}, err
}

func (p *processor) Apply(ctx context.Context, ev *event.Event) error {
	if second := time.Unix(0, ev.Time).Unix(); !within(p.hour, second) {
		p.hour = p.calendar.bucket(hour, second)
	}
	return p.combiner.Add(ctx, ev, p.hour.From, p.hour.From)
}

func (p *processor) Held() int { return p.combiner.Held() }

func (p *processor) Flush(_ context.Context, f *workload.Flush) error {
	p.newShard = block.Address{Writer: p.writer, Version: f.Version}
	if p.packer == nil {
		p.packer = block.NewPacker(staged, func() (block.Address, error) {
			p.newShard.Shard++
			return p.newShard, nil
		})
	}
	entry := flush{Revision: p.spec.Revision}
	encoder := block.Encoder{Effort: wire.Quick, Buckets: true}
	others, err := p.combiner.Flush(f.Version, func(g *aggregate.Grouping, table *aggregate.Table) error {
		if len(entry.Runs) == 0 { // every grouping has every event
			entry.Hours = hoursOf(table)
		}
		run, err := p.stage(g, table, &encoder)
		entry.Runs = append(entry.Runs, run)
		return err
	})
	if err != nil {
		return err
	}
	if len(entry.Runs) > 0 {
		listing, err := p.list(entry, f.Version)
		if err != nil {
			return err
		}
		// The directory goes first, so that the blocks of a flush that never counts can be found and deleted.
		f.Stages = [][]store.Mutation{append(others, listing), p.packer.Take(f.Version)}
	}
	if p.state.Opened != 0 && (f.Version-p.state.Opened >= p.sizes.window.Microseconds() || p.state.Bytes >= p.sizes.directoryBytes) {
		p.state, p.packer = writerState{Format: stateFormat, Window: p.state.Window + 1, Last: p.state.Last}, nil
	}
	f.State, err = json.Marshal(p.state)
	return err
}

func (p *processor) stage(g *aggregate.Grouping, table *aggregate.Table, encoder *block.Encoder) (*block.Run, error) {
	run := &block.Run{Shape: g.Shape(), Columns: aggregate.ColumnsOf(p.spec.Stored)}
	slots := table.Slots()
	table.Sort(slots)
	for _, b := range encoder.Encode(table, len(run.Columns), slots) {
		if err := p.packer.Add(run, b); err != nil {
			return nil, err
		}
	}
	return run, p.packer.Finish(run, false)
}

// list returns the directory's row for a flush, and notes it in the writer's state.
func (p *processor) list(entry flush, version int64) (store.Mutation, error) {
	value, err := wire.Marshal(entry)
	if p.state.Opened == 0 {
		p.state.Opened = version
	}
	p.state.Last, p.state.Bytes = version, p.state.Bytes+len(value)+store.RowOverhead
	return store.Mutation{
		Table: directory, Partition: store.Key{store.Text(p.writer), store.Int(p.state.Window)}, Timestamp: version,
		Rows: []store.Row{{Clustering: store.Key{store.Int(version)}, Value: value}},
	}, err
}

func hoursOf(table *aggregate.Table) []int64 {
	hours := map[int64]bool{}
	for slot := range uint32(table.Len()) {
		_, bucket := aggregate.CutBucket(table.Key(slot))
		hours[bucket] = true
	}
	return slices.Sorted(maps.Keys(hours))
}
