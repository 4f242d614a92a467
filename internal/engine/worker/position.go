package worker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
)

// source is a partition that a writer reads: its input's, or that of the events that are forwarded to it.
type source struct {
	workload.Input
	// at points into the writer's progress.
	at       *checkpoint.Position
	reader   stream.Reader
	caughtUp bool
	// start and described are the bounds of the partition when its topic was last described.
	start, described stream.Offset
}

// seek compares each position with its topic, and commits new ones if the old are not in them. Where that could
// count events twice or keep ones that are gone, it stalls unless the spec accepts that.
func (w *writer) seek(ctx context.Context) error {
	var causes []string
	for _, s := range w.sources {
		topic, err := w.describe(ctx, s)
		if err != nil {
			return err
		}
		cause, err := w.reposition(ctx, s, topic)
		if err != nil {
			return err
		}
		if cause != "" {
			causes = append(causes, cause)
		}
	}
	if len(causes) > 0 {
		fault := w.faultOf(strings.Join(causes, "; and "), 0)
		if !integrity.Accepts(w.Definition, fault) {
			return w.stall(ctx, fault)
		}
		w.lose(0, "accepted: "+fault.Cause)
	}
	// The fault of a record that cannot be read stays until the position has passed it.
	if len(causes) > 0 || w.progress.Fault.After <= w.sources[len(w.sources)-1].at.Offset {
		w.progress.Fault = checkpoint.Fault{}
	}
	if err := w.resumeHistory(); err != nil {
		return err
	}
	if was, now := w.lease.Progress, w.progress; was.Position == now.Position && was.Forwarding == now.Forwarding && was.Fault == now.Fault {
		return nil
	}
	return w.lease.Commit(ctx, w.progress)
}

func (w *writer) describe(ctx context.Context, s *source) (stream.Description, error) {
	topic, err := w.Log.Describe(ctx, s.Topic)
	if err == nil {
		err = stream.CheckPartition(s.Topic, len(topic.Partitions), w.claim.Partition)
	}
	if err != nil {
		return topic, err
	}
	s.start, s.described = topic.Partitions[w.claim.Partition].Start, topic.Partitions[w.claim.Partition].End
	if s.Forwards != nil {
		w.notePartitions(len(topic.Partitions))
	}
	return topic, nil
}

// reposition moves a position into its topic. It returns the cause, with how to undo it, if that must be accepted first.
func (w *writer) reposition(ctx context.Context, s *source, topic stream.Description) (cause string, err error) {
	bounds, at := topic.Partitions[w.claim.Partition], s.at
	if at.TopicID != topic.ID {
		return w.changeTopic(ctx, s, topic)
	}
	if at.Offset < bounds.Start {
		w.lose(bounds.Start-at.Offset, fmt.Sprintf("offsets %d to %d of %s left the topic unread; raise the stream's retention, or add workers",
			at.Offset, bounds.Start-1, w.nameOf(s)))
		*at = checkpoint.Position{TopicID: topic.ID, Offset: bounds.Start}
	}
	intact, err := w.intact(ctx, s)
	intact = min(intact, bounds.End)
	if err == nil && intact < at.Offset {
		cause = fmt.Sprintf("%s was cut back to below offset %d, which was counted, as after an unclean leader election or a broker's loss of power; "+
			"set a new spec.storageName to count only what the topic holds", w.nameOf(s), at.Offset)
		*at = checkpoint.Position{TopicID: topic.ID, Offset: max(intact, bounds.Start)}
	}
	return cause, err
}

// changeTopic is reposition to the start of a topic that the writer has not read before.
func (w *writer) changeTopic(ctx context.Context, s *source, topic stream.Description) (cause string, _ error) {
	isNew := s.at.TopicID == ""
	*s.at = checkpoint.Position{TopicID: topic.ID, Offset: topic.Partitions[w.claim.Partition].Start}
	if starts := w.keyspace.Starts[topic.ID]; int(w.claim.Partition) < len(starts) {
		s.at.Offset = max(s.at.Offset, starts[w.claim.Partition])
	}
	switch {
	case isNew:
		return "", w.awaitFirstWriter(ctx, s)
	case w.MadeEmpty != nil && w.MadeEmpty(s.Topic, topic.ID):
		w.lose(0, fmt.Sprintf("topic %s was recreated, so whatever the old one held unread is lost", s.Topic))
		return "", nil
	}
	return fmt.Sprintf("topic %s was recreated or replaced, and reading it from its start would count again any events that were copied to it; "+
		"go back to the old topic, or set a new spec.storageName to count only what the new one holds", s.Topic), nil
}

// awaitFirstWriter fails while that one has read another topic of this name, of which this partition may hold a copy.
func (w *writer) awaitFirstWriter(ctx context.Context, s *source) error {
	first, err := checkpoint.LoadOne(ctx, w.backend.Keyspace, checkpoint.WriterOf(s.Name, 0))
	if known := s.PositionIn(&first.Progress).TopicID; err != nil || known == "" || known == s.at.TopicID {
		return err
	}
	return fmt.Errorf("topic %s was recreated or replaced, and its first partition has yet to go on in it", s.Topic)
}

// intact returns an offset up to which a partition is as it was read.
func (w *writer) intact(ctx context.Context, s *source) (stream.Offset, error) {
	if s.at.Epoch == 0 {
		return s.at.Offset, nil
	}
	return w.Log.EndOfEpoch(ctx, s.Topic, w.claim.Partition, s.at.Epoch)
}

// changeEpoch comes before the first record of another leader, which may have lacked some of the last one's.
func (w *writer) changeEpoch(ctx context.Context, s *source, epoch stream.Epoch) error {
	intact, err := w.intact(ctx, s)
	if err == nil && intact < s.at.Offset {
		return fmt.Errorf("%s was cut back to offset %d: %w", w.nameOf(s), intact, stream.ErrOutOfRange)
	}
	s.at.Epoch = epoch
	return err
}

func (w *writer) nameOf(s *source) string {
	return fmt.Sprintf("partition %d of %s", w.claim.Partition, s.Topic)
}

// faultOf keeps the time at which a fault was first met.
func (w *writer) faultOf(cause string, after stream.Offset) checkpoint.Fault {
	if known := w.lease.Fault; known.Cause == cause {
		return known
	}
	return checkpoint.Fault{Since: unix.MillisOf(w.now()), Cause: cause, After: after}
}

// stall commits a fault and nothing else, for queries and the operator to see. It always returns an error.
func (w *writer) stall(ctx context.Context, fault checkpoint.Fault) error {
	if stalled := w.lease.Progress; stalled.Fault != fault {
		stalled.Fault = fault
		if err := w.lease.Commit(ctx, stalled); err != nil {
			return err
		}
	}
	return cmp.Or(w.lease.Release(ctx), integrity.Stalled(checkpoint.Snapshot{w.id: w.lease.Checkpoint}))
}

func (w *writer) lose(events stream.Offset, what string) {
	w.progress.Lost += int64(events)
	w.progress.LastLoss = w.now().UTC().Format(time.RFC3339) + " " + what
	w.metrics.lost.Add(float64(events))
	w.metrics.losses.Inc()
	w.Logger.Error("events were lost", "detail", what)
}
