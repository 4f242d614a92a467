package cube

import (
	"slices"

	"github.com/widerow/widerow/internal/query"
)

// piece is whole buckets of one grain.
type piece struct {
	grain grain
	query.Span
}

// cover is how a span is made up of buckets that are still kept.
type cover struct {
	query.Span
	// pieces and gaps are in order, and together are the span.
	pieces []piece
	gaps   []query.Span
}

func (c *cover) holds(hour int64) bool {
	return slices.ContainsFunc(c.pieces, func(p piece) bool { return within(p.Span, hour) })
}

// coverer finds covers, given the first bucket of each grain that is kept.
type coverer struct {
	calendar
	horizons [grains]int64
}

// atGrain covers a span with the buckets of one grain.
func (c coverer) atGrain(g grain, span query.Span) cover { return c.with(c.widen(g, span), g) }

// whole covers a span with few buckets, for one total. Where the fine buckets that its ends need have
// expired, it widens to the finest that are kept.
func (c coverer) whole(span query.Span) cover {
	span = c.widen(hour, span)
	for {
		// Weeks do not nest in months, so where days have expired the two can leave a gap between them.
		best := c.with(span, month, week, day, hour)
		if byWeeks := c.with(span, week, day, hour); length(byWeeks.gaps) < length(best.gaps) {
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

func (c coverer) widenOver(span, gap query.Span) query.Span {
	for g := range grains {
		if c.horizons[g] < gap.To {
			kept := c.widen(g, query.Span{From: max(gap.From, c.horizons[g]), To: gap.To})
			return query.Span{From: min(span.From, kept.From), To: max(span.To, kept.To)}
		}
	}
	return span
}

// with covers a span with as many buckets of the first grain as fit, and the rest with the following ones.
func (c coverer) with(span query.Span, grains ...grain) cover {
	result := cover{Span: span}
	var fill func(span query.Span, grains []grain)
	fill = func(span query.Span, grains []grain) {
		if span.From >= span.To {
			return
		}
		if len(grains) == 0 {
			result.gaps = append(result.gaps, span)
			return
		}
		g := grains[0]
		inner := query.Span{From: c.ceil(g, max(span.From, c.horizons[g])), To: c.floor(g, span.To)}
		if inner.From >= inner.To {
			fill(span, grains[1:])
			return
		}
		fill(query.Span{From: span.From, To: inner.From}, grains[1:])
		result.pieces = append(result.pieces, piece{g, inner})
		fill(query.Span{From: inner.To, To: span.To}, grains[1:])
	}
	fill(span, grains)
	return result
}

func length(spans []query.Span) (seconds int64) {
	for _, span := range spans {
		seconds += span.To - span.From
	}
	return seconds
}
