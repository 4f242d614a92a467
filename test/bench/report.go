package main

import (
	"fmt"
	"io"
	"log"
	"runtime"
	"slices"
	"text/tabwriter"
)

const mebibyte = 1 << 20

// report collects figures. A scenario adds them only after it has checked its answers.
type report struct {
	scenario string
	lines    []string
	missed   bool
}

func (r *report) add(what, figure, target, verdict string) {
	r.lines = append(r.lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", r.scenario, what, figure, target, verdict))
	log.Printf("  %s: %s %s", what, figure, verdict)
}

func (r *report) judge(met bool) string {
	if met {
		return "met"
	}
	r.missed = true
	return "MISSED"
}

// note adds a figure that has no target.
func (r *report) note(what string, value float64, unit string) {
	r.add(what, figure(value, unit), "", "")
}

func (r *report) atLeast(what string, value, target float64, unit string) {
	r.add(what, figure(value, unit), ">= "+figure(target, unit), r.judge(value >= target))
}

func (r *report) atMost(what string, value, target float64, unit string) {
	r.add(what, figure(value, unit), "<= "+figure(target, unit), r.judge(value <= target))
}

func (r *report) holds(what string, met bool) {
	r.add(what, map[bool]string{true: "yes", false: "no"}[met], "yes", r.judge(met))
}

func figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

func (r *report) print(out io.Writer, o options) {
	fmt.Fprintf(out, "\n%s/%s, %d cores, scale %g, %d rounds\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.scale, o.rounds)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tWHAT\tFIGURE\tTARGET\tVERDICT")
	for _, line := range r.lines {
		fmt.Fprintln(table, line)
	}
	_ = table.Flush()
}

// series holds a figure from each round.
type series []float64

func (s series) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over is the median of each round's ratio, so a slow spell of the machine that hits both sides cancels out.
func (s series) over(other series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios.median()
}

// outcome is one run of one side.
type outcome struct{ seconds, eventsPerSecond, peakMiB float64 }

// outcomes are all the runs of one side.
type outcomes struct{ seconds, rate, peak series }

type side struct {
	name string
	run  func() (outcome, error)
}

// inTurn runs each side once in each round.
func inTurn(rounds int, sides ...side) ([]outcomes, error) {
	all := make([]outcomes, len(sides))
	for range rounds {
		for i, s := range sides {
			o, err := s.run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			if o.eventsPerSecond > 0 {
				log.Printf("    %s: %.2f s, %.0f events/s", s.name, o.seconds, o.eventsPerSecond)
			}
			all[i] = outcomes{append(all[i].seconds, o.seconds), append(all[i].rate, o.eventsPerSecond), append(all[i].peak, o.peakMiB)}
		}
	}
	return all, nil
}
