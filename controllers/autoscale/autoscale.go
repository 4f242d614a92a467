// Package autoscale turns a workload's lag into a number of workers.
package autoscale

import "time"

// maxBackoff bounds how many times its delay a scaler waits, once going down has proved wrong.
const maxBackoff = 16

// Policy is what a workload asks for.
type Policy struct {
	// Max is already no more than the partitions.
	Min, Max  int32
	TargetLag int64
	// UpDelay and DownDelay are how long the lag must have asked for more workers, or for fewer.
	UpDelay, DownDelay time.Duration
}

// Scaler remembers one workload's recent lag. Its zero value has seen none, and so waits a whole delay.
//
// It goes up as far as every reading of the last UpDelay agrees, and down by one worker for each DownDelay. Drained lag does not
// say that fewer would keep up. So whenever a step down is undone within two delays, the next waits twice as long, until one holds.
type Scaler struct {
	// since is when the lag began to ask for another number than the current one, and agreed is the least that it has asked for since.
	since  time.Time
	agreed int32
	// lowered is the last step down, until it is undone or has held.
	lowered time.Time
	backoff int
}

// Next returns the number of workers that should run.
func (s *Scaler) Next(p Policy, current int32, lag int64, now time.Time) int32 {
	if bounded := p.bound(current); bounded != current {
		s.since = time.Time{}
		return bounded
	}
	wanted := p.bound(int32(min((lag-1)/p.TargetLag+1, int64(p.Max))))
	if s.since.IsZero() || wanted == current || (wanted > current) != (s.agreed > current) {
		s.since, s.agreed = now, wanted
	}
	s.agreed, s.backoff = min(s.agreed, wanted), max(s.backoff, 1)
	if !s.lowered.IsZero() && now.Sub(s.lowered) > 2*p.DownDelay {
		s.lowered, s.backoff = time.Time{}, 1
	}
	switch waited := now.Sub(s.since); {
	case wanted == current:
		s.since = time.Time{}
	case wanted > current && waited >= p.UpDelay:
		if !s.lowered.IsZero() {
			s.backoff = min(2*s.backoff, maxBackoff)
		}
		s.since, s.lowered = time.Time{}, time.Time{}
		return s.agreed
	case wanted < current && waited >= time.Duration(s.backoff)*p.DownDelay:
		s.since, s.lowered = time.Time{}, now
		return current - 1
	}
	return current
}

// bound brings a number of workers within the policy. Max prevails.
func (p Policy) bound(workers int32) int32 { return min(max(workers, p.Min), p.Max) }
