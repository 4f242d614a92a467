package restate

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/workload"
)

// catchUpPause lets restored writers emit what is due before a job cuts them.
const catchUpPause = time.Minute

func (t Target) backups() history.Backups { return history.BackupsOf(t.Backend.Store, t.Definition) }

// RestatedSince says whether a job has done anything to the workload's tables since it had an earlier state.
func (s State) RestatedSince(earlier State) bool {
	was, is := earlier.Erasure, s.Erasure
	return s.Round != earlier.Round || !slices.Equal(s.Overshadows, earlier.Overshadows) ||
		is.Purged != was.Purged || is.Swept != was.Swept || is.Upstream != was.Upstream || is.UpstreamSwept != was.UpstreamSwept
}

// Restoration is what has become of a workload's surroundings since its backup.
type Restoration struct {
	// Common counts the requests for erasure that the backup's log shares with the present one, which has Requests.
	Common, Requests int
	// Round is later than any that the workload has had.
	Round checkpoint.Round
	// Emitted are the timestamps of what it had emitted since, and its output still has.
	Emitted calendar.Spans
	// Unknown says that there may have been more.
	Unknown bool
	// Keyspaces has the present name of each of the backup's.
	Keyspaces map[string]string
}

// Restored brings the state that a backup had up to date.
func (t Target) Restored(ctx context.Context, r Restoration) error {
	_, err := update(ctx, t.Backend.Keyspace, func(s *State) error {
		s.Lease, s.Retired, s.Predecessor = Lease{}, "", nil
		if renamed, known := r.Keyspaces[s.Followed.Keyspace]; known {
			s.Followed.Keyspace = renamed
		}
		e := &s.Erasure
		e.Found, e.Purged, e.Swept, e.Withheld = min(e.Found, r.Common), min(e.Purged, r.Common), min(e.Swept, r.Common), r.Requests
		if len(t.Description.Outputs) == 0 {
			return nil
		}
		// The writers leave out what they emit again as it was. A job compares the rest, once they have caught up.
		s.Round = max(s.Round, r.Round)
		for _, span := range r.Emitted {
			s.Dirty = append(s.Dirty, workload.Dirty{Span: span, Cause: checkpoint.Late, Input: t.Description.Emission.Input, After: now().Add(catchUpPause)})
		}
		if r.Unknown {
			s.Dirty = append(s.Dirty, workload.Dirty{Span: calendar.AllTime, Cause: checkpoint.Suspected, Input: t.Description.Emission.Input, After: now().Add(catchUpPause)})
		}
		s.Dirty = coalesce(s.Dirty)
		return nil
	})
	if err != nil || len(t.Description.ErasureScopes) == 0 {
		return err
	}
	return t.erasures().CopyTo(ctx, t.Backend)
}
