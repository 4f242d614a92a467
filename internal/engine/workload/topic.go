package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/stream"
)

// InternalTopic declares a topic that the workload has to itself, to repartition what it reads, and returns the input
// that reads it. Name is one of its kind's InternalTopics. All else follows from listing that input in the Description:
// the topic is provisioned, waited for and dropped.
func (d Definition) InternalTopic(name string, partitions int32, retention time.Duration) Input {
	topic := &stream.Topic{Name: d.internalTopic(name), Partitions: partitions, Retention: retention}
	return Input{Name: name, Topic: topic.Name, Internal: topic}
}

func (d Definition) internalTopic(name string) string { return names.InternalTopic(d.Group(), name) }

// forwardedTopic is the internal topic that all inputs of a workload share for events that lie in the wrong partition.
const forwardedTopic = "forwarded"

func (d Definition) forwards(s Stream) *stream.Topic {
	source := s.Topic()
	if source.Partitions == 1 && !source.Foreign {
		return nil
	}
	return &stream.Topic{Name: d.internalTopic(forwardedTopic), Partitions: source.Partitions, Retention: source.Retention}
}

// Sources lists each topic that the writers of some inputs read: an input's own, and then that of its forwarded events.
func Sources(inputs ...Input) (sources []Input) {
	for _, input := range inputs {
		sources = append(sources, input)
		if input.Forwards != nil {
			sources = append(sources, Input{Name: input.Name, Topic: input.Forwards.Name, ForwardedFrom: input.Topic})
		}
	}
	return sources
}

// Forwarded says whether one of Sources is the topic of forwarded events.
func (in Input) Forwarded() bool { return in.ForwardedFrom != "" }

// Describe reads the bounds of one of Sources. Of the forwarded events' topic, which a workload's inputs share,
// it leaves out the partitions that this input has no writer for.
func (in Input) Describe(ctx context.Context, log stream.Metadata) (stream.Description, error) {
	topic, err := log.Describe(ctx, in.Topic)
	if err != nil || !in.Forwarded() {
		return topic, err
	}
	writers, err := log.Partitions(ctx, in.ForwardedFrom)
	topic.Partitions = topic.Partitions[:min(len(topic.Partitions), writers)]
	return topic, err
}

// PositionIn returns how far a checkpoint has come in one of Sources.
func (in Input) PositionIn(p *checkpoint.Progress) *checkpoint.Position {
	if in.Forwarded() {
		return &p.Forwarding.Position
	}
	return &p.Position
}

// TopicsOf names a workload's internal topics without compiling it, which may no longer be possible when it is deleted.
func (k Kind) TopicsOf(d Definition) (topics []string) {
	for _, name := range append([]string{forwardedTopic}, k.InternalTopics...) {
		topics = append(topics, d.internalTopic(name))
	}
	return topics
}

// checkTopics refuses an internal topic that TopicsOf does not know of, which would never be dropped.
func (k Kind) checkTopics(w Workload) error {
	for _, input := range w.Describe().Inputs {
		if input.Internal != nil && !slices.Contains(k.InternalTopics, input.Name) {
			return fmt.Errorf("the kind %s reads the internal topic %q, and does not list it in its InternalTopics", k.Name, input.Name)
		}
	}
	return nil
}

// InternalTopics returns the topics that the workload owns.
func (d Description) InternalTopics() (topics []stream.Topic) {
	var forwards stream.Topic
	for _, input := range d.Inputs {
		if input.Internal != nil {
			topics = append(topics, *input.Internal)
		}
		if own := input.Forwards; own != nil {
			forwards = stream.Topic{Name: own.Name, Partitions: max(forwards.Partitions, own.Partitions), Retention: max(forwards.Retention, own.Retention)}
		}
	}
	if forwards.Name != "" {
		topics = append(topics, forwards)
	}
	return topics
}

// Destinations names all the topics that the workload's processors may emit to: its Outputs and its internal ones.
func (d Description) Destinations() []string {
	topics := slices.Clone(d.Outputs)
	for _, topic := range d.InternalTopics() {
		topics = append(topics, topic.Name)
	}
	return topics
}

// batchRecordBytes is where a Batch begins another record.
const batchRecordBytes = 256 << 10

// Batch packs small messages into few records of an internal topic, in order within each partition.
type Batch struct {
	topic   string
	header  []byte
	records []stream.Record
	// open has the index of each partition's last record.
	open  map[int32]int
	bytes int
}

// NewBatch returns a batch for the input's topic, each record of which starts with a header.
func (in Input) NewBatch(header []byte) *Batch {
	return &Batch{topic: in.Topic, header: header, open: map[int32]int{}}
}

// Add copies a message.
func (b *Batch) Add(partition int32, message []byte) {
	at, open := b.open[partition]
	if !open || len(b.records[at].Value) >= batchRecordBytes {
		at = len(b.records)
		b.open[partition] = at
		b.records = append(b.records, stream.Record{Partition: partition, Value: slices.Clone(b.header)})
	}
	b.records[at].Value = append(b.records[at].Value, message...)
	b.bytes += len(message)
}

// Bytes is the size of the messages so far.
func (b *Batch) Bytes() int { return b.bytes }

// Emit adds the records to a flush.
func (b *Batch) Emit(f *Flush) {
	for _, record := range b.records {
		f.Emitted = append(f.Emitted, Emitted{Topic: b.topic, Partition: record.Partition, Value: record.Value})
	}
}

// Append produces the records at once, for an operation that is no part of a flush.
func (b *Batch) Append(ctx context.Context, log stream.Log) error {
	if len(b.records) == 0 {
		return nil
	}
	return log.Append(ctx, b.topic, b.records)
}
