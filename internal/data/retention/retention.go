// Package retention works out when data expires.
package retention

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
)

// Policy is how long data is kept after its time. Zero is for ever.
type Policy time.Duration

// Parse reads a retention that is at path in a spec. A mistake is a *field.Error.
func Parse(declared v1alpha1.Duration, path *field.Path) (Policy, error) {
	length, err := declared.Parse()
	if err != nil {
		return 0, field.Invalid(path, declared, err.Error())
	}
	return Policy(length), nil
}

// Horizon is the time before which data has expired. Where none expires, it is before any that an event can have.
func (p Policy) Horizon(now time.Time) time.Time {
	if p == 0 {
		return calendar.AllTime.From.Time()
	}
	return now.Add(-time.Duration(p))
}

// Remaining is how much longer the data of a time is kept. It may be negative.
func (p Policy) Remaining(of, now time.Time) time.Duration {
	if p == 0 {
		return math.MaxInt64
	}
	return of.Sub(p.Horizon(now))
}

// TTL is for a row whose latest data is of a time. It has a second to spare, as Cassandra counts from a whole second.
func (p Policy) TTL(of, now time.Time) time.Duration {
	if p == 0 {
		return 0
	}
	return min(max(p.Remaining(of, now), 0), longestTTL) + time.Second
}

// longestTTL is far beyond what Cassandra keeps, and leaves room to add to it.
const longestTTL = 200 * 365 * 24 * time.Hour

// Period is for data that expires in batches: the arrivals of a sixteenth of the retention go together.
// It is zero where none expires.
func (p Policy) Period() unix.Millis {
	if p == 0 {
		return 0
	}
	return max(unix.Millis(time.Duration(p).Milliseconds())/16, 1)
}
