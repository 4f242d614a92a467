package timeseries

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
)

// readGrain returns a grain in seconds, or zero if there is none.
func (s *Series) readGrain(text string) (unix.Seconds, error) {
	if alias, found := map[string]string{"minute": "1m", "hour": "1h", "day": "1d"}[text]; found {
		text = alias
	}
	grain, err := v1alpha1.Duration(text).Parse()
	fits := func(r *resolution) bool { return grain%(time.Duration(r.step)*time.Second) == 0 }
	if err == nil && grain <= maxStep && slices.ContainsFunc(s.resolutions, fits) {
		return unix.Seconds(grain / time.Second), nil
	}
	var steps []string
	for _, r := range s.resolutions {
		steps = append(steps, r.name)
	}
	return 0, problem.Invalid.Errorf("grain is %q; give a duration of up to 366d that is a multiple of one of the steps: %s", text, strings.Join(steps, ", "))
}

func expired(r *resolution, gap calendar.Span) query.Warning {
	stamp := func(t unix.Seconds) string { return t.Time().Format(time.RFC3339) }
	return query.Warning{Code: "expired", Message: fmt.Sprintf("the range from %s to %s is left out, as the resolution %s no longer has all of it; "+
		"ask for a later range, or for a grain that is a multiple of a step with a longer retention", stamp(gap.From), stamp(gap.To), r.name)}
}

// chooseResolution scans the resolution that answers best: of those that fit the grain, the ones that have
// the most of the range, and of those the cheapest that does not widen it.
func (q *seriesQuery) chooseResolution(ctx context.Context) (*epochScan, []query.Warning, error) {
	fitting := slices.DeleteFunc(slices.Clone(q.resolutions), func(r *resolution) bool { return q.grain%r.step != 0 })
	oldest := aggregate.Revision(math.MaxInt)
	if slices.ContainsFunc(fitting, func(r *resolution) bool { return r.Added }) {
		// Only the earlier resolutions can tell whether the range has events from before one was added.
		for _, r := range q.resolutions {
			s, err := q.scanEpochs(ctx, r, q.span)
			if err != nil {
				return nil, nil, err
			}
			oldest = min(oldest, s.oldest)
		}
	}
	cost := func(r *resolution) []int64 {
		var added int64
		var expired, widening unix.Seconds
		if r.Since >= oldest {
			added = int64(r.ID)
		}
		if r.retention > 0 {
			expired = max(r.horizon(q.asked)-q.span.From, 0)
		}
		wide := widen(q.span, r.step)
		if q.span.From > calendar.AllTime.From {
			widening += q.span.From - wide.From
		}
		if q.span.To < calendar.AllTime.To {
			widening += wide.To - q.span.To
		}
		return []int64{added, int64(expired), int64(widening), int64(-r.step)}
	}
	best := slices.MinFunc(fitting, func(a, b *resolution) int { return slices.Compare(cost(a), cost(b)) })
	if q.grain == 0 {
		q.span = widen(q.span, best.step)
	}
	var warnings []query.Warning
	if best.Since >= oldest {
		warnings = append(warnings, query.Added("resolution", best.name, "are left out"))
	}
	// A bucket of which some steps have expired would show too little, so it is left out whole.
	kept := q.span
	if best.retention > 0 {
		kept.From = max(kept.From, widen(calendar.Span{To: best.horizon(q.asked)}, max(q.grain, best.step)).To)
	}
	gap := calendar.Span{From: q.span.From, To: min(kept.From, q.span.To)}
	if gap.From <= calendar.AllTime.From && kept.From > unix.SecondsOf(q.asked) { // even the present bucket is left out
		gap.From = kept.From - max(q.grain, best.step)
	}
	if gap.From > calendar.AllTime.From && gap.From < gap.To {
		warnings = append(warnings, expired(best, gap))
	}
	if lost := q.expiredEarlier(best); kept.From < lost && q.span.From > calendar.AllTime.From {
		warnings = append(warnings, query.Warning{Code: "expired", Message: fmt.Sprintf("points from before %s had expired when the retention "+
			"of the resolution %s was raised; ask for a later range", lost.Time().Format(time.RFC3339), best.name)})
	}
	s, err := q.scanEpochs(ctx, best, kept)
	return s, warnings, err
}
