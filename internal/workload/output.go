package workload

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/stream"
)

// Output is a stream that a workload emits events to. Each has "id", "timestamp" in RFC 3339 and, where there is one, "tenant".
type Output struct {
	Topic  string
	schema *event.Schema
}

// Output compiles the reference to an output stream that is at path in the spec.
// A mistake is a *field.Error or a *MissingStream.
func (d Definition) Output(ref v1alpha1.Reference, path *field.Path) (Output, error) {
	s, found := d.Streams[ref.Name]
	if !found {
		return Output{}, &MissingStream{Name: ref.Name}
	}
	if s.Spec.TimeField == "timestamp" && s.Spec.TimeFormat != "auto" {
		return Output{}, field.Invalid(path, ref.Name, "that stream's timeFormat cannot read the RFC 3339 times that are emitted; remove it")
	}
	s.Spec.TenantField = "" // so that the key is found in any event
	schema, err := event.NewSchema(s.Spec)
	return Output{Topic: s.Topic().Name, schema: schema}, err
}

// Emitter adds one writer's events to its flushes. It is not safe for concurrent use.
type Emitter struct {
	topic   string
	log     stream.Log
	decoder *event.Decoder
}

// NewEmitter returns an emitter for one writer.
func (o Output) NewEmitter(log stream.Log) *Emitter {
	return &Emitter{topic: o.Topic, log: log, decoder: o.schema.NewDecoder()}
}

// Emit adds an event of at most event.MaxBytes to a flush, which keeps its bytes. As over HTTP, the event is partitioned
// by the stream's keyField, or else by its id.
func (e *Emitter) Emit(ctx context.Context, f *Flush, id, value []byte) error {
	partitions, err := e.log.Partitions(ctx, e.topic)
	if err != nil {
		return fmt.Errorf("the output topic %s: %w", e.topic, err)
	}
	key := id
	if ev, _ := e.decoder.Decode(value, 0); len(ev.Key) > 0 { // the stream's readers reject what is wrong with it
		key = ev.Key
	}
	key = append([]byte(nil), key...)
	f.Emitted = append(f.Emitted, Emitted{Topic: e.topic, Partition: stream.PartitionOf(key, partitions), Key: key, Value: value})
	return nil
}
