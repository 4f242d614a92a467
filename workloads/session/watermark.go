package session

import (
	"cmp"
	"math"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
)

// watermark is a partition's event time. It is part of the commit.
type watermark struct {
	// Time means nothing before the first event, while Arrival is zero.
	Time unix.Nanos `json:"time"`
	// Horizon is the earliest time that a fragment may have. What is before it can be joined. It is kept, and not
	// worked out, so that a longer allowedLateness cannot reopen what has closed.
	Horizon unix.Nanos `json:"horizon"`
	// Arrival is the moment that Time stands for: the last arrival, and the idle time since.
	Arrival unix.Millis `json:"arrival"`

	// Joined is the moment that the last flush's Horizon stood for.
	Joined unix.Millis `json:"joined,omitempty"`
	// Ahead is the time of the first event from the future. If no other comes, Time starts once the clock has reached that.
	Ahead unix.Millis `json:"ahead,omitempty"`
	// flushed is the Horizon as of the last flush. Nothing later has been joined.
	flushed unix.Nanos
	// idleSince is when the writer was found caught up, if it has had no event since.
	idleSince unix.Millis
}

// closeMargin is how far behind the clock live fragments may be without a close making them late.
const closeMargin = time.Minute

// close moves on to a moment by the clock. What comes later for earlier times is left to a restatement.
func (w *watermark) close(moment unix.Millis, lateness time.Duration) {
	w.raise(moment.Nanos(), min(lateness, closeMargin))
	w.Arrival, w.Joined = max(w.Arrival, moment), max(w.Joined, moment)
}

func (w *watermark) started() bool { return w.Arrival != 0 }

// follow notes an event. One that is dated well ahead of its arrival says nothing of how far the others have come.
func (w *watermark) follow(at unix.Nanos, arrival unix.Millis, lateness time.Duration) {
	if at > arrival.Nanos().Add(max(lateness, closeMargin)) {
		w.Ahead = cmp.Or(w.Ahead, at.Millis())
		return
	}
	w.raise(min(at, arrival.Nanos()), lateness)
	w.Arrival, w.idleSince = max(w.Arrival, arrival), 0
}

// idle runs on with the clock between two flushes that find the writer caught up with no event between them.
// So time stands still while a backlog waits, and while the worker or the log is away.
func (w *watermark) idle(f *workload.Flush, lateness time.Duration) {
	if !w.started() && w.Ahead != 0 && f.CaughtUp && f.Watermark >= w.Ahead {
		w.follow(w.Ahead.Nanos(), f.Watermark, lateness)
	}
	if elapsed := f.Watermark - w.idleSince; f.CaughtUp && w.idleSince != 0 && w.started() {
		w.raise(w.Time+elapsed.Nanos(), lateness)
		w.Arrival += elapsed
	}
	if w.idleSince = 0; f.CaughtUp {
		w.idleSince = f.Watermark
	}
}

func (w *watermark) raise(to unix.Nanos, lateness time.Duration) {
	if !w.started() {
		w.Time, w.Horizon = to, to.Add(-lateness)
	}
	w.Time = max(w.Time, to)
	w.Horizon = max(w.Horizon, w.Time.Add(-lateness))
}

// resume comes after the state has been read.
func (w *watermark) resume() {
	w.flushed = w.Horizon
	if !w.started() {
		w.flushed = math.MinInt64
	}
}

// earliest is the earliest time that a fragment may have. Where other partitions forward some, this one's say nothing of
// those, so only what has been joined makes one late.
func (w *watermark) earliest(merging bool) unix.Nanos {
	if merging || !w.started() {
		return w.flushed
	}
	return w.Horizon
}

// holdBack puts the Horizon where all partitions have come, if they have come anywhere since the last flush.
func (w *watermark) holdBack(passed checkpoint.Watermarks, lateness time.Duration) {
	w.Horizon = w.flushed
	if passed.Arrival != 0 {
		w.Horizon, w.Joined = max(w.flushed, passed.Time.Add(-lateness)), max(w.Joined, passed.Arrival)
	}
}

// join notes that a flush joins all before the Horizon.
func (w *watermark) join(merging bool) {
	if !merging {
		w.Joined = w.Arrival
	}
	if w.started() {
		w.flushed = w.Horizon
	}
}
