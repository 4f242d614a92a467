package restate

import (
	"context"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/workload"
)

// withholds says that a keyspace may show someone whose erasure did not wait for it, as it was not in use then, or was restored from an earlier backup.
func (t Target) withholds(ctx context.Context, keyspace string) (bool, error) {
	missed, err := t.requests().Missed(ctx, keyspace)
	if err != nil {
		return false, err
	}
	state, err := Load(ctx, t.Backend.Store.Keyspace(keyspace))
	return state.Erasure.Purged < max(missed, state.Erasure.Withheld), err
}

// CheckPurged returns a *problem.Error until a keyspace that the workload reads has followed the erasures that it missed.
func (t Target) CheckPurged(ctx context.Context, keyspace string) error {
	if withholds, err := t.withholds(ctx, keyspace); !withholds || err != nil {
		return err
	}
	return problem.Unavailable.Errorf("%s reads data that missed an erasure, as it was restored or was not in use, and answers once that is carried out; "+
		"`widerow erasures` names the workloads to wait for, which must not be suspended", t.Definition)
}

// erasedDays returns those on which an input had events of a request. Any may, if the request's search lacked the stream, or
// missed this workload, whose events may then have been in an archive that it missed too.
func (a *attempt) erasedDays(r erasure.Request, input workload.Input, missed bool) (calendar.Spans, error) {
	if days, searched := r.Days[input.Stream]; searched && !missed {
		return days, nil
	}
	filter, err := erasure.NewFilter(erasure.Set{}.With(r), a.Definition.Streams[input.Stream].Spec, a.facts.inputs[input.Name].ledger.Subjects)
	if filter == nil {
		return nil, err
	}
	return calendar.Spans{calendar.AllTime}, nil
}
