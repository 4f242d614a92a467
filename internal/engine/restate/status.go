package restate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
)

// Status is how a workload's restatement stands.
type Status struct {
	// The times of its results that are being restated or soon will be, that wait for `widerow rebuild`, and that cannot be restated.
	Pending, Held, Stuck calendar.Spans
	// Due says that a job should start. Running says that one runs, and has come as far as Percent.
	Due, Running bool
	Percent      int
	// Holding says that the workload holds events back for time to pass, as it does sessions that are open.
	Holding bool
	Erasure ErasureStatus
	Outcome
	// Ended is when the last job did, and Leased about when one last held the lease or had to wait for a backup.
	Ended, Leased unix.Millis
	// Predecessor, if set, is the definition that is to answer queries.
	Predecessor *workload.Definition
	// open says that all of Pending waits only for time to pass.
	open bool
}

// Survey reads how the workload stands.
func (t Target) Survey(ctx context.Context) (Status, error) {
	state, f, err := t.observe(ctx)
	if err != nil {
		return Status{}, err
	}
	f.gather(&state)
	status := Status{Running: state.Leased(), Percent: state.Lease.Percent, Outcome: state.Outcome, Ended: state.Ended, Leased: max(state.Ended, state.Lease.Until, f.backup.Until), Predecessor: state.Predecessor}
	status.Due = !status.Running && f.due(state)
	if status.Erasure, err = f.erasureStatus(ctx, state); err != nil {
		return Status{}, err
	}
	for _, d := range slices.Concat(state.Dirty, state.Running) {
		switch span := t.Description.Restater.Affects(d); {
		case d.Stuck:
			status.Stuck = append(status.Stuck, span)
		case t.held(d):
			status.Held = append(status.Held, span)
		case !d.Cause.InDoubt():
			status.open = d.Open && (status.open || len(status.Pending) == 0)
			status.Pending = append(status.Pending, span)
		}
	}
	status.Pending, status.Held, status.Stuck = calendar.SpansOf(status.Pending...), calendar.SpansOf(status.Held...), calendar.SpansOf(status.Stuck...)
	for _, c := range f.snapshot {
		status.Holding = status.Holding || c.Holding
	}
	if status.Predecessor == nil || len(status.Pending) > 0 {
		return status, nil
	}
	if caughtUp, err := f.caughtUp(ctx); !caughtUp || err != nil {
		return status, err
	}
	if withholds, err := t.withholds(ctx, t.Definition.Keyspace()); withholds || err != nil {
		return status, err
	}
	status.Predecessor = nil
	_, err = update(ctx, t.Backend.Keyspace, func(s *State) error { s.Predecessor = nil; return nil })
	return status, err
}

// failure is nil for as long as it is worth waiting for a job that was asked for at a moment.
func (s Status) failure(requested unix.Millis) error {
	if s.Failures >= maxFailures && s.Ended >= requested {
		return &Failure{s.Error}
	}
	if now() > max(requested, s.Leased).Add(startTimeout) {
		return &Failure{fmt.Sprintf("no job has started in %s; see the operator's log, and the events of the workload's Job", startTimeout)}
	}
	return nil
}

// caughtUp says whether the writers are no further behind than live traffic keeps them.
func (f facts) caughtUp(ctx context.Context) (bool, error) {
	report, err := progress.Measure(ctx, f.Backend, f.Description.Inputs)
	begun := !slices.ContainsFunc(f.streams(), func(in workload.Input) bool { return f.beganAt(in, f.inputs[in.Name].partitions) < 0 })
	complete := true
	for _, c := range f.snapshot {
		begun, complete = begun && c.Watermark != 0, complete && c.Complete()
	}
	return complete && report.LagEvents == 0 || begun && report.LagSeconds <= 2*f.Definition.FlushInterval().Seconds()+1, err
}

// String is a few words for a table, or none if nothing is dirty.
func (s Status) String() string {
	switch {
	case s.Running:
		return fmt.Sprintf("Running, %d%%", s.Percent)
	case s.Failures > 0:
		return "Failing"
	case len(s.Pending) > 0 || s.Due:
		return "Pending"
	case len(s.Held) > 0:
		return "Held"
	case len(s.Stuck) > 0:
		return "Incomplete"
	}
	return ""
}

// Warnings are about the results of the workload of a name.
func (s Status) Warnings(name string) (warnings []query.Warning) {
	add := func(code string, spans calendar.Spans, text string) {
		if len(spans) > 0 {
			warnings = append(warnings, query.Warning{Code: code, Message: "the results of " + name + " " + spans.Hull().Describe() + " " + text, Spans: spans})
		}
	}
	progress := "`widerow rebuild " + name + " --wait-only` returns when that is done"
	if s.open {
		progress = "the rest follows once what is still open there, such as a session, has closed"
	}
	if s.Failures > 0 {
		progress = "the last try failed: " + strings.Join(strings.Fields(s.Error), " ")
	}
	add("restating", s.Pending, "are being worked out again, and until then may be out of date; "+progress)
	add("rebuildHeld", s.Held, "still follow the earlier spec; run `widerow rebuild "+name+"`")
	add("notRestated", s.Stuck, "may lack a change of the spec, a replacement or late events, "+noSource+"; "+resend)
	if s.Predecessor != nil {
		add("restating", calendar.Spans{calendar.AllTime}, "are being built under a new storageName, and until then come from the earlier one")
	}
	return warnings
}

const (
	watchAge     = time.Second
	watchTimeout = 2 * time.Second
)

// Watch keeps a workload's Status for queries. It is safe for concurrent use.
type Watch struct {
	Target
	mutex   sync.Mutex
	checked time.Time
	status  Status
}

// Expire makes the next Status look again.
func (w *Watch) Expire() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.checked = time.Time{}
}

// Status is as of a moment ago. In an outage it holds to what it knew, and the query meets that outage itself.
func (w *Watch) Status(ctx context.Context) Status {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if time.Since(w.checked) < watchAge {
		return w.status
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), watchTimeout)
	defer cancel()
	if status, err := w.Survey(ctx); err == nil {
		w.status = status
	}
	w.checked = time.Now()
	return w.status
}

// Warnings are those of the workload, and of those among others whose events it counts, with the times that they affect here.
// A job's error may quote any tenant's event, so it is told only if detailed.
func (w *Watch) Warnings(ctx context.Context, others []*Watch, detailed bool) []query.Warning {
	status := w.Status(ctx)
	if !detailed {
		status.Failures = 0
	}
	warnings := status.Warnings(w.Definition.String())
	for _, input := range w.streams() {
		for i, emitter := range others {
			if !slices.Contains(emitter.Description.Outputs, input.Topic) || w.Description.Restater == nil {
				continue
			}
			for _, warning := range emitter.Warnings(ctx, slices.Concat(others[:i], others[i+1:]), detailed) {
				drift := emitter.drift()
				warning.Spans = warning.Spans.Pad(drift, drift).Map(func(span calendar.Span) calendar.Span {
					return w.Description.Restater.Affects(workload.Dirty{Span: span, Input: input.Name, Cause: checkpoint.Replaced})
				})
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
