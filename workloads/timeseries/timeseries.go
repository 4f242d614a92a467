// Package timeseries keeps each slice of a stream over a long time, for charts, with no batch job.
//
// It works in two stages. The writers of the stream's partitions combine events, and route the increments by slice
// through an internal topic. That topic's writers store them, so a series has one writer however many partitions
// its events came through. Each also indexes its slices under every subset of their dimensions.
package timeseries

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

// routedInput names the input that reads the internal topic.
const routedInput = "slices"

// Kind returns the kind TimeSeriesStore.
func Kind() workload.Kind {
	return workload.Kind{
		Name: "TimeSeriesStore", Short: "series", Path: "series", Routed: routedInput,
		New:   func() v1alpha1.Workload { return &v1alpha1.TimeSeriesStore{} },
		Build: func(definition workload.Definition) (workload.Workload, error) { return build(definition) },
	}
}

type series struct {
	spec *aggregate.Spec
	// resolutions are in order of step, and step is the longest that divides them all.
	resolutions []*resolution
	step        int64
	topic       stream.Topic

	// indexBytes bounds a partition of the index.
	indexBytes int
	now        func() time.Time
}

func build(definition workload.Definition) (*series, error) {
	spec, err := workload.SpecOf[v1alpha1.TimeSeriesStoreSpec](definition)
	if err != nil {
		return nil, err
	}
	s := &series{indexBytes: 32 << 20, now: time.Now}
	if s.resolutions, err = readResolutions(spec, field.NewPath("spec", "resolutions")); err != nil {
		return nil, err
	}
	own := aggregate.Own{Extras: map[string]string{}}
	for _, r := range s.resolutions {
		own.Extras[r.item()], s.step = fmt.Sprint("epochLength ", r.epochLength), gcd(s.step, r.step)
	}
	if s.spec, err = aggregate.Compile(definition, spec.Input, spec.Aggregation, own); err != nil {
		return nil, err
	}
	for _, r := range s.resolutions {
		r.Extra = s.spec.Extras[r.item()]
	}
	source := definition.Streams[spec.Input.StreamRef.Name].Topic()
	s.topic = stream.Topic{Name: names.InternalTopic(definition.Group(), routedInput), Partitions: source.Partitions, Retention: source.Retention}
	return s, nil
}

func (s *series) inputs() []workload.Input {
	return []workload.Input{s.spec.Input, {Name: routedInput, Topic: s.topic.Name}}
}

func (s *series) Describe() workload.Description {
	groupings, metrics, resolutions := len(s.spec.Groupings), len(s.spec.Stored), len(s.resolutions)
	cost := []string{
		fmt.Sprintf("Increments in memory: %d (groupings: %d, stored metrics: %d). An event makes no write of its own.", groupings*metrics, groupings, metrics),
		fmt.Sprintf("Rows that a flush writes for each slice that had events: %d (stored metrics: %d, resolutions: %d).", metrics*resolutions, metrics, resolutions),
	}
	for _, g := range s.spec.Groupings {
		entries := entriesOf(g.Shape())
		cost = append(cost, fmt.Sprintf("Index entries for a new slice of the grouping %s: %d (%d for each resolution), and again in each epoch that it has events in.",
			g.Name, entries*resolutions, entries))
	}
	return workload.Description{
		Layout: s.spec.Layout, Tables: []*store.Table{aggregate.CapsTable, points, index, epochs},
		Inputs: s.inputs(), Topics: []stream.Topic{s.topic}, Outputs: []string{s.topic.Name},
		PerTenant: s.spec.PerTenant, Cost: cost,
	}
}

func (s *series) Restore(_ context.Context, writer workload.Writer) (workload.Processor, error) {
	if writer.Input == routedInput {
		return s.newRecorder(writer)
	}
	return &router{series: s, log: writer.Log, combiner: s.spec.NewCombiner(writer)}, nil
}
