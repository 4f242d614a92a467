package identity

import (
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/retention"
)

// expiry expires events by periods of arrival. Only sightings of one period are merged, and a period expires
// whole, so what is left does not depend on what was merged.
type expiry struct{ retention.Policy }

// period returns the start of an arrival's period.
func (r expiry) period(arrival unix.Millis) unix.Millis {
	if r.Policy == 0 {
		return 0
	}
	return unix.Floor(arrival, r.Period())
}

// horizon is the earliest arrival that still counts.
func (r expiry) horizon(now time.Time) unix.Millis {
	return r.period(max(unix.MillisOf(r.Horizon(now)), 0))
}

// ttl lasts until an arrival is behind the horizon.
func (r expiry) ttl(arrival unix.Millis, now time.Time) time.Duration {
	return r.TTL((r.period(arrival) + r.Period()).Time(), now)
}
