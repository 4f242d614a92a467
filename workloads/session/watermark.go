package session

import (
	"time"

	"github.com/widerow/widerow/internal/workload"
)

// watermark is a partition's event time. It is part of the commit.
type watermark struct {
	// Time is in Unix nanoseconds. It means nothing before the first event, while Arrival is zero.
	Time int64 `json:"time"`
	// Horizon is the earliest time that a fragment may have. What is before it is ripe. It is kept, and not
	// worked out, so that a longer allowedLateness cannot reopen what has closed.
	Horizon int64 `json:"horizon"`
	// Arrival is the moment, in Unix milliseconds, that Time stands for: the last arrival, and the idle time since.
	Arrival int64 `json:"arrival"`

	// idleSince is when the writer was found caught up, if it has had no event since.
	idleSince int64
}

func (w *watermark) started() bool { return w.Arrival != 0 }

// follow notes an event. One that is dated ahead of its arrival cannot make others late.
func (w *watermark) follow(at, arrival int64, lateness time.Duration) {
	w.raise(min(at, arrival*int64(time.Millisecond)), lateness)
	w.Arrival, w.idleSince = max(w.Arrival, arrival), 0
}

// idle runs on with the clock between two flushes that find the writer caught up with no event between them.
// So time stands still while a backlog waits, and while the worker or the log is away.
func (w *watermark) idle(f *workload.Flush, lateness time.Duration) {
	if elapsed := f.Through - w.idleSince; f.CaughtUp && w.idleSince != 0 && w.started() {
		w.raise(w.Time+elapsed*int64(time.Millisecond), lateness)
		w.Arrival += elapsed
	}
	if w.idleSince = 0; f.CaughtUp {
		w.idleSince = f.Through
	}
}

func (w *watermark) raise(to int64, lateness time.Duration) {
	if !w.started() {
		w.Time, w.Horizon = to, to-int64(lateness)
	}
	w.Time = max(w.Time, to)
	w.Horizon = max(w.Horizon, w.Time-int64(lateness))
}
