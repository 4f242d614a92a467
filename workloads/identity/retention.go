package identity

import "time"

// periods is how many parts the retention is cut into.
const periods = 16

// retention expires events by periods of arrival. Only sightings of one period are merged, and a period expires
// whole, so what is left does not depend on what was merged. Times are in milliseconds, and the zero value keeps all.
type retention struct{ length, periodLength int64 }

func newRetention(length time.Duration) retention {
	if length == 0 {
		return retention{}
	}
	return retention{length.Milliseconds(), max(length.Milliseconds()/periods, 1)}
}

// period returns the start of an arrival's period.
func (r retention) period(arrival int64) int64 {
	if r.periodLength == 0 {
		return 0
	}
	return arrival - arrival%r.periodLength
}

// horizon is the earliest arrival that still counts.
func (r retention) horizon(now time.Time) int64 { return r.period(max(now.UnixMilli()-r.length, 0)) }

// ttl lasts until an arrival is behind the horizon, and a second more, as Cassandra counts from a whole second.
func (r retention) ttl(arrival int64, now time.Time) time.Duration {
	if r.periodLength == 0 {
		return 0
	}
	return max(time.UnixMilli(r.period(arrival)+r.periodLength+r.length).Add(time.Second).Sub(now), time.Second)
}
