package restate

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/workload"
)

// maxFailures is how often in a row a job may fail before those who wait for it are told.
const maxFailures = 4

// startTimeout is how long those who wait give a job to start. A pod may have to wait for a node, and for its image.
const startTimeout = 15 * time.Minute

// Failure is a restatement that keeps failing. Its cause may quote any tenant's event.
type Failure struct{ Cause string }

func (f *Failure) Error() string { return "its restatement keeps failing: " + f.Cause }

// Downstream returns the workloads that read a topic, and all that follow from those, each after those that it follows from.
func Downstream(all []Target, topic string) []Target {
	return following(all, func(t Target) bool { return t.reads(topic) })
}

// WithUpstream adds to some workloads all that they follow from, and returns them in order.
func WithUpstream(all, some []Target) []Target {
	ordered := InOrder(all)
	needed := slices.Clone(some)
	isNeeded := func(t Target) bool {
		return slices.ContainsFunc(needed, func(other Target) bool { return other.Definition.Keyspace() == t.Definition.Keyspace() })
	}
	for _, t := range slices.Backward(ordered) {
		if slices.ContainsFunc(needed, func(later Target) bool { return later.follows(t) }) {
			needed = append(needed, t)
		}
	}
	return slices.DeleteFunc(ordered, func(t Target) bool { return !isNeeded(t) })
}

// InOrder returns workloads so that each comes after those that it follows from.
func InOrder(all []Target) []Target { return following(all, func(Target) bool { return true }) }

// WithDownstream returns a workload, and then all that follow from it, in that order.
func (t Target) WithDownstream(all []Target) []Target {
	return following(all, func(other Target) bool { return other.Definition.Keyspace() == t.Definition.Keyspace() })
}

func (t Target) reads(topic string) bool {
	return slices.ContainsFunc(t.streams(), func(in workload.Input) bool { return in.Topic == topic })
}

func (t Target) follows(other Target) bool {
	return t.Description.Follows == other.Definition.Keyspace() || slices.ContainsFunc(other.Description.Outputs, t.reads)
}

func following(all []Target, first func(Target) bool) (ordered []Target) {
	visited := make([]bool, len(all))
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		for j, next := range all {
			if next.follows(all[i]) {
				visit(j)
			}
		}
		ordered = append(ordered, all[i])
	}
	for i, t := range all {
		if first(t) {
			visit(i)
		}
	}
	slices.Reverse(ordered)
	return ordered
}

// Request makes a span dirty, and lets a restatement go ahead there that was held or had been given up.
func (t Target) Request(ctx context.Context, span calendar.Span) error {
	if t.Description.Restater == nil {
		return problem.Invalid.Errorf("%s keeps what it was sent, so there is nothing to work out again; rebuild a workload that counts events", t.Definition)
	}
	_, f, err := t.observe(ctx)
	if err != nil {
		return err
	}
	asked := calendar.Spans{span}
	_, err = update(ctx, t.Backend.Keyspace, func(s *State) error {
		if !s.Leased() {
			s.Dirty, s.Running = append(s.Dirty, s.Running...), nil
		}
		f.gather(s)
		var next []workload.Dirty
		for _, d := range s.Dirty {
			spans := calendar.Spans{d.Span}
			for _, d.Span = range spans.Without(asked) {
				next = append(next, d)
			}
			d.Stuck, d.Approved = false, true
			for _, d.Span = range spans.Intersect(asked) {
				next = append(next, d)
			}
		}
		for _, input := range t.streams() {
			next = append(next, workload.Dirty{Span: span, Cause: checkpoint.Requested, Input: input.Name})
		}
		s.Dirty, s.Failures = coalesce(next), 0
		return nil
	})
	return err
}

// Settle returns once the workload's results are complete for all that its streams hold now, as far as they can be.
func (t Target) Settle(ctx context.Context) error {
	if err := t.awaitInputs(ctx); err != nil || t.Description.Restater == nil {
		return err
	}
	if err := t.close(ctx); err != nil {
		return err
	}
	state, f, err := t.observe(ctx)
	if err != nil {
		return err
	}
	if f.gather(&state); !slices.ContainsFunc(slices.Concat(state.Dirty, state.Running), t.actionable) {
		if withholds, err := t.withholds(ctx, t.Definition.Keyspace()); !withholds || err != nil {
			return err
		}
	}
	requested := now() + 1 // a job that began in this millisecond may have seen less
	if _, err := update(ctx, t.Backend.Keyspace, func(s *State) error { s.Requested = max(s.Requested, requested); return nil }); err != nil {
		return err
	}
	hurry := t.hurry()
	return poll(ctx, func() (bool, error) {
		state, err := Load(ctx, t.Backend.Keyspace)
		if err != nil || state.Served >= requested {
			return true, err
		}
		backup, err := t.backups().Latest(ctx)
		if err != nil {
			return false, err
		}
		if !state.Leased() && !backup.Running() {
			hurry()
		}
		return false, Status{Outcome: state.Outcome, Ended: state.Ended, Leased: max(state.Ended, state.Lease.Until, backup.Until)}.failure(requested)
	})
}

// close has the writers emit what they hold back only for events that might still come for earlier times.
func (t Target) close(ctx context.Context) error {
	if t.Description.MaxEmitDelay == 0 {
		return nil
	}
	moment, asked, hurry := now(), false, t.hurry()
	return poll(ctx, func() (done bool, _ error) {
		snapshot, err := checkpoint.Load(ctx, t.Backend.Keyspace)
		if err != nil {
			return false, err
		}
		done = true
		for _, c := range snapshot {
			done = done && (c.Closed >= moment || !c.Holding) && c.Complete()
		}
		if !done && !asked {
			asked = true
			_, err = update(ctx, t.Backend.Keyspace, func(s *State) error { s.Close = max(s.Close, moment); return nil })
		}
		if err == nil && !done {
			hurry()
			err = integrity.Stalled(snapshot)
		}
		return done, err
	})
}

// CheckReplacement returns a *problem.Error if one of some workloads could not follow a client's replacement in a stream.
func CheckReplacement(ctx context.Context, all []Target, s workload.Stream, r history.Replacement) error {
	downstream := Downstream(all, s.Topic().Name)
	if len(downstream) == 0 {
		return problem.Invalid.Errorf("no workload reads stream/%s, so there is nothing to replace; declare one first", s.Name)
	}
	// changed has the times of each stream's events that the replacement can change.
	changed := map[string]calendar.Spans{s.Name: {r.Span}}
	for _, t := range downstream {
		switch kind, _ := t.Kinds.Find(t.Definition.Kind); { // the kind has built the workload
		case kind.Archive != nil:
		case t.Description.Restater == nil:
			return problem.Invalid.Errorf("stream/%s feeds %s, which cannot take events back, so nothing was replaced; send the corrected events as new ones", s.Name, t.Definition)
		default:
			if err := t.checkReplacement(ctx, proposal{s.Name, r}, changed); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkReplacement adds to changed what the workload may emit anew.
func (t Target) checkReplacement(ctx context.Context, proposed proposal, changed map[string]calendar.Spans) error {
	a, err := t.available(ctx, proposed)
	if err != nil {
		return err
	}
	for _, input := range t.streams() {
		for _, span := range changed[input.Stream] {
			d := workload.Dirty{Span: span, Cause: checkpoint.Replaced, Input: input.Name}
			blocked := t.Description.Restater.Blocked(d, a).Intersect(calendar.Spans{span})
			if t.Description.RestatedWhole {
				blocked = a.Missing(input.Name)
			}
			if len(blocked) > 0 {
				return problem.Invalid.Errorf("nothing was replaced: %s could not work out its results %s again, %s; replace a wider interval, with all its events",
					t.Definition, blocked.Hull().Describe(), noSource)
			}
			if output := t.Description.Emission.Output.Stream; output != "" {
				changed[output] = changed[output].Union(calendar.Spans{t.Description.Restater.Affects(d).Pad(t.drift(), t.drift())})
			}
		}
	}
	return nil
}
