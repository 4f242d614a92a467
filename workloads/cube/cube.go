// Package cube keeps every slice of a stream by hour, day, week and month, for reports.
//
// Writers stage each flush as sorted runs of hourly slices. The roll-up job merges those into segments, one
// for each bucket of each grain, and records how far it has covered each writer. A query reads the segments
// and adds the flushes that they do not cover, so its answer never depends on the job having run.
package cube

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/retention"
	"github.com/widerow/widerow/internal/engine/aggregation"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// Kind returns the kind CubeDefinition.
func Kind() workload.Typed[*Cube] {
	return workload.Declare(workload.Kind{
		Name: "CubeDefinition", Short: "cube",
		New: func() v1alpha1.Workload { return &v1alpha1.CubeDefinition{} },
	}, build)
}

// Cube is a compiled CubeDefinition.
type Cube struct {
	spec      aggregation.Spec
	calendar  calendar.Calendar
	retention [calendar.Grains]retention.Policy
	schedule  string
	grace     time.Duration
	lookups   []lookup
	// parallelism is how many pods share a scheduled roll-up.
	parallelism int

	sizes sizes
	now   func() time.Time
}

// sizes decide how the work is cut up, and never what an answer is.
type sizes struct {
	// A writer starts a new window after this long, or when the last one's directory has this many bytes.
	window         time.Duration
	directoryBytes int
	// roundBytes bounds the slices that a roll-up holds.
	roundBytes int
	// A bucket whose slices of a grouping weigh up to smallBucketBytes shares a run, which weighs up to sharedRunBytes.
	smallBucketBytes, sharedRunBytes int
	// A run below smallRunBytes is always merged with a new one.
	smallRunBytes int
	// A query of more slices than rankFirstRows finds its winners before it reads their other metrics.
	rankFirstRows int
	// stagedBytes bounds the descriptions of staged runs that a query holds at once.
	stagedBytes int
}

var defaultSizes = sizes{
	window: 5 * time.Minute, directoryBytes: 4 << 20, roundBytes: 64 << 20, smallRunBytes: 2 << 20,
	smallBucketBytes: 256 << 10, sharedRunBytes: 1 << 20, rankFirstRows: 10_000, stagedBytes: 32 << 20,
}

func build(definition workload.Definition, related workload.Kinds) (*Cube, error) {
	spec, err := workload.SpecOf[v1alpha1.CubeDefinitionSpec](definition)
	if err != nil {
		return nil, err
	}
	path := field.NewPath("spec")
	c := &Cube{schedule: spec.Rollup.Schedule, parallelism: int(max(spec.Rollup.Parallelism, 1)), sizes: defaultSizes, now: time.Now}
	if c.calendar, err = calendar.New(spec.TimeZone, spec.WeekStart, path); err != nil {
		return nil, err
	}
	for g, declared := range [calendar.Grains]v1alpha1.Duration{spec.Retention.Hour, spec.Retention.Day, spec.Retention.Week, spec.Retention.Month} {
		if c.retention[g], err = retention.Parse(declared, path.Child("retention", calendar.Grain(g).String())); err != nil {
			return nil, err
		}
	}
	if c.grace, err = spec.Rollup.GracePeriod.Parse(); err != nil {
		return nil, field.Invalid(path.Child("rollup", "gracePeriod"), spec.Rollup.GracePeriod, err.Error())
	}
	if err := workload.CheckSchedule(c.schedule, path.Child("rollup", "schedule")); err != nil {
		return nil, err
	}
	fixed := map[string]string{"spec.timeZone": string(spec.TimeZone), "spec.weekStart": spec.WeekStart}
	if c.spec, err = aggregation.Compile(definition, spec.Input, spec.Aggregation, aggregate.Own{Fixed: fixed}); err != nil {
		return nil, err
	}
	for i, declared := range spec.Lookups {
		if err := c.addLookup(definition, related, declared, path.Child("lookups").Index(i)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Cube) Describe() workload.Description {
	groupings, metrics := len(c.spec.Groupings), len(c.spec.Stored)
	return workload.Description{
		Layout:   c.spec.Layout,
		Tables:   append([]*store.Table{aggregation.CapsTable, roots}, deletable...),
		Inputs:   []workload.Input{c.spec.Input},
		Jobs:     []workload.Job{{Name: "rollup", Schedule: c.schedule, Run: c.scheduledRollup, Due: c.rollupDue, Parts: c.parallelism, RunPart: c.rollupPart}},
		Restater: c, Relation: c.relation, Privacy: workload.Privacy{Erase: c.purge, Sweep: c.sweepNow},
		Consults: c.lookupKeyspaces(), PerTenant: c.spec.PerTenant, Warnings: c.spec.Warnings,
		Cost: []string{
			fmt.Sprintf("An event makes %d increments in memory (groupings: %d, stored metrics: %d), and no write of its own.", groupings*metrics, groupings, metrics),
			fmt.Sprintf("A flush writes %d rows for each block of up to 4,096 slices of a grouping, one directory row, and its checkpoint.", metrics+1),
			"The roll-up keeps each slice once for each hour, day, week and month that it occurs in.",
		},
	}
}
