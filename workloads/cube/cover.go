package cube

import (
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
)

// piece is whole buckets of one grain.
type piece struct {
	grain calendar.Grain
	calendar.Span
}

// cover is how a span is made up of buckets that are still kept.
type cover struct {
	calendar.Span
	// pieces and gaps are in order, and together are the span.
	pieces []piece
	gaps   []calendar.Span
}

func (c *cover) holds(hour unix.Seconds) bool {
	return slices.ContainsFunc(c.pieces, func(p piece) bool { return p.Contains(hour) })
}

// coverer finds covers, given the first bucket of each grain that is kept.
type coverer struct {
	calendar.Calendar
	horizons [calendar.Grains]unix.Seconds
}

// atGrain covers a span with the buckets of one grain.
func (c coverer) atGrain(g calendar.Grain, span calendar.Span) cover {
	return c.with(c.Widen(g, span), g)
}

// whole covers a span with few buckets, for one total. Where the fine buckets that its ends need have
// expired, it widens to the finest that are kept.
func (c coverer) whole(span calendar.Span) cover {
	span = c.Widen(calendar.Hour, span)
	for {
		// Weeks do not nest in months, so where days have expired the two can leave a gap between them.
		best := c.with(span, calendar.Month, calendar.Week, calendar.Day, calendar.Hour)
		if byWeeks := c.with(span, calendar.Week, calendar.Day, calendar.Hour); length(byWeeks.gaps) < length(best.gaps) {
			best = byWeeks
		}
		wider := span
		for _, gap := range best.gaps {
			wider = c.widenOver(wider, gap)
		}
		if wider == span {
			return best
		}
		span = wider
	}
}

func (c coverer) widenOver(span, gap calendar.Span) calendar.Span {
	for g := range calendar.Grains {
		if c.horizons[g] < gap.To {
			kept := c.Widen(g, calendar.Span{From: max(gap.From, c.horizons[g]), To: gap.To})
			return calendar.Span{From: min(span.From, kept.From), To: max(span.To, kept.To)}
		}
	}
	return span
}

// with covers a span with as many buckets of the first grain as fit, and the rest with the following ones.
func (c coverer) with(span calendar.Span, grains ...calendar.Grain) cover {
	result := cover{Span: span}
	var fill func(span calendar.Span, grains []calendar.Grain)
	fill = func(span calendar.Span, grains []calendar.Grain) {
		if span.From >= span.To {
			return
		}
		if len(grains) == 0 {
			result.gaps = append(result.gaps, span)
			return
		}
		g := grains[0]
		inner := calendar.Span{From: c.Ceil(g, max(span.From, c.horizons[g])), To: c.Floor(g, span.To)}
		if inner.From >= inner.To {
			fill(span, grains[1:])
			return
		}
		fill(calendar.Span{From: span.From, To: inner.From}, grains[1:])
		result.pieces = append(result.pieces, piece{g, inner})
		fill(calendar.Span{From: inner.To, To: span.To}, grains[1:])
	}
	fill(span, grains)
	return result
}

func length(spans []calendar.Span) (seconds unix.Seconds) {
	for _, span := range spans {
		seconds += span.To - span.From
	}
	return seconds
}
