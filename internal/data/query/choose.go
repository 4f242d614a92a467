package query

import (
	"fmt"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
)

// Warning says why a result may not be what its reader takes it for.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Spans, if set, are the only times that it is about.
	Spans calendar.Spans `json:"-"`
}

// Added warns that something, such as a metric, was added to the spec after some events of the range were counted.
func Added(what, name, outcome string) Warning {
	return Warning{Code: what + "Added", Message: fmt.Sprintf("the %s %s was added or put back after some events in this range were counted, and those that came without it %s; "+
		"they are counted again if they are still to be had, and else ask for a later range", what, name, outcome)}
}

// Expired warns that part of the range is past its retention.
func Expired(gap calendar.Span, zone *time.Location) Warning {
	return Warning{Code: "expired", Message: fmt.Sprintf("the range from %s to %s is past its retention, and is left out; a coarser grain may still have it",
		gap.From.Time().In(zone).Format(time.RFC3339), gap.To.Time().In(zone).Format(time.RFC3339))}
}

// Stored is what a grouping has within a query's range.
type Stored struct {
	shapes []aggregate.Shape
	slices int
}

// Add notes some slices of a shape.
func (s *Stored) Add(shape aggregate.Shape, count int) {
	if s.slices += count; !slices.ContainsFunc(s.shapes, shape.Equal) {
		s.shapes = append(s.shapes, shape)
	}
}

// Choose picks the cheapest of the Groupings that have the most of what the query asks for, and says what that one
// lacks. Oldest is the oldest revision that an event in the range was counted under.
func (p *Plan) Choose(oldest aggregate.Revision, stored func(*aggregate.Grouping) Stored) (chosen *aggregate.Grouping, warnings []Warning) {
	var least []int
	for _, g := range p.Groupings {
		has := stored(g)
		var lacks []Warning
		added := 0
		if g.Since >= oldest {
			added = int(g.ID) // the earlier that it was first added, the more it has
			lacks = append(lacks, Added("grouping", g.Name, "are left out"))
		}
		for _, d := range p.dimensions() {
			if slices.ContainsFunc(has.shapes, func(s aggregate.Shape) bool { return !slices.Contains(s.Dimensions, d.ID) }) {
				lacks = append(lacks, Added("dimension", d.Name, "have null for it"))
			}
		}
		if cost := []int{added, len(lacks), has.slices, len(g.Dimensions)}; chosen == nil || slices.Compare(cost, least) < 0 {
			chosen, warnings, least = g, lacks, cost
		}
	}
	for _, m := range p.Stored() {
		if m.Since >= oldest {
			warnings = append(warnings, Added("metric", m.Name, "are left out of it"))
		}
	}
	return chosen, warnings
}
