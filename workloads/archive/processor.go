package archive

import (
	"context"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/archive/internal/columnar"
)

// processor holds one writer's records, and stages them at each flush. It is a workload.Keeper.
type processor struct {
	sizes  sizes
	writer checkpoint.Writer
	state  writerState
	buffer columnar.Buffer
}

func (a *Archive) Restore(_ context.Context, writer workload.Writer) (workload.Processor, error) {
	state, err := stateFormat.Decode(writer.Checkpoint.State)
	return &processor{sizes: a.sizes, writer: writer.ID, state: state}, err
}

func (p *processor) Apply(context.Context, *event.Event) error { return nil }

func (p *processor) Keep(record *workload.Archived) { p.buffer.Add(record) }

// Buffered is full at the size of a file, which bounds a flush's partition.
func (p *processor) Buffered() (bytes int, full bool) {
	return p.buffer.Bytes(), p.buffer.Bytes() >= p.sizes.fileBytes
}

func (p *processor) Flush(_ context.Context, f *workload.Flush) (err error) {
	defer p.buffer.Reset()
	var files []file
	for run := range p.buffer.Runs(max(p.buffer.Bytes()/p.sizes.stagedShares, p.sizes.stagedBytes)) {
		staged, encoded, err := encodeFile(run, stagedAt(p.writer, f.Version), len(files))
		if err != nil {
			return err
		}
		f.Add(staged.mutation(encoded, f.Version.Timestamp()))
		files = append(files, staged)
	}
	if len(files) == 0 {
		return nil
	}
	f.Add(listing(p.writer, p.state.Flushes, f.Version, files))
	p.state.Flushes++
	f.State, err = stateFormat.Encode(p.state)
	return err
}

func stagedAt(writer checkpoint.Writer, version checkpoint.Version) location {
	return location{Owner: string(writer), Serial: int64(version)}
}

// discardAborted deletes the files of a flush. Its row of the directory goes with its window.
func discardAborted(writer checkpoint.Writer, aborted checkpoint.Version, timestamp unix.Micros) []store.Mutation {
	return []store.Mutation{{Table: contents, Partition: stagedAt(writer, aborted).key(), Timestamp: timestamp, Delete: true}}
}
