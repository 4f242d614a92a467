package session

import (
	"bytes"
	"context"
	"math"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
)

// maxEmittedBytes bounds what one flush emits. More than that goes in further flushes.
const maxEmittedBytes = 8 << 20

// emission joins what is past the watermark, and emits the sessions that are over, for one flush.
type emission struct {
	*processor
	flush *workload.Flush
	// room is the bytes that the flush can still emit.
	room  int
	parts []part
}

func (h *emission) run(ctx context.Context) error {
	for e, hot := range h.work {
		if h.flush.Unfinished = h.room <= 0; h.flush.Unfinished {
			break
		}
		if err := h.advance(ctx, e, hot); err != nil {
			return err
		}
	}
	return nil
}

// work yields the entries that are due, and then those that are too large to wait any longer.
func (h *emission) work(yield func(_ *entry, hot bool) bool) {
	for len(h.queue) > 0 && h.queue[0].due < h.Watermark.Horizon {
		if !yield(h.queue[0], false) {
			return
		}
	}
	for _, e := range h.changed {
		for hot := false; e.weight() > maxKeyBytes && e.waiting > 0; hot = true {
			if !yield(e, hot) {
				return
			}
		}
	}
}

// advance joins an entry's parts that are past the watermark, or the older half if it is hot, and emits the sessions that are over.
// It stops at the start of a session if the flush has no room.
func (h *emission) advance(ctx context.Context, e *entry, hot bool) (err error) {
	if h.parts, err = readParts(h.parts[:0], e.parts); err != nil {
		return err
	}
	if hot {
		h.Hot.raise(e.key, h.parts)
	}
	rest, emitted, horizon := h.parts, len(h.flush.Emitted), h.Hot.horizon(e.key, h.Watermark.Horizon)
	pastWatermark := func() bool { return len(rest) > 0 && (rest[0].head || rest[0].start < horizon) }
	h.draft.reset(0)
	for full := false; pastWatermark() && !full; rest = rest[1:] {
		if deadline, closedBy := h.deadline(h.draft.extent); rest[0].start > deadline {
			if err := h.emit(ctx, e, closedBy, rest[0].start); err != nil {
				return err
			}
			full = h.room <= 0
		}
		if err := h.draft.add(&rest[0]); err != nil {
			return err
		}
	}
	if deadline, closedBy := h.deadline(h.draft.extent); !pastWatermark() && deadline < horizon {
		if err := h.emit(ctx, e, closedBy, math.MinInt64); err != nil {
			return err
		}
	}
	h.keep(e, rest, len(h.flush.Emitted) > emitted || hot)
	return nil
}

// emit adds the draft to the flush, and starts one whose first fragment is at next.
func (h *emission) emit(ctx context.Context, e *entry, closedBy reason, next unix.Nanos) error {
	id := h.draft.id(h.name, e.key)
	h.scratch = h.draft.appendJSON(h.scratch[:0], id[:], e.key, closedBy)
	h.room -= len(h.scratch)
	if next == h.draft.start {
		h.draft.reset(h.draft.ordinal + 1)
	} else {
		h.draft.reset(0)
	}
	return h.emitter.Emit(ctx, h.flush, id[:], bytes.Clone(h.scratch))
}

// keep makes the draft and the parts after it an entry's parts. Unless they have lost a session or gained what
// the log lacks, a new lease would come to the same from what is logged.
func (h *emission) keep(e *entry, rest []part, differs bool) {
	kept := h.scratch[:0]
	e.waiting, e.fragments = uint32(len(rest)), uint32(len(rest))+uint32(h.draft.fragments)
	if h.draft.fragments > 0 {
		kept = h.draft.appendHead(kept)
	}
	for _, p := range rest {
		kept = append(kept, p.encoded...)
	}
	if h.scratch = kept; differs || int(e.logged) < len(e.parts) {
		e.logged = 0
		h.touch(e)
	} else {
		e.logged = uint32(len(kept))
	}
	if len(kept) == 0 {
		h.set(e, nil)
		return
	}
	h.schedule(e, h.nextDue(rest))
	h.set(e, bytes.Clone(kept))
}

// nextDue is when the draft closes if no more fragments come, or else when those that wait now are all past the watermark.
// So a fragment is looked at a few times at most, and memory is soon freed of it.
func (h *emission) nextDue(rest []part) unix.Nanos {
	joined := h.draft.extent
	deadline, _ := h.deadline(joined)
	if len(rest) == 0 {
		return deadline
	}
	if rest[0].start < h.Watermark.Horizon {
		return rest[0].start
	}
	allPast := max(rest[0].start, h.Watermark.Time)
	for i := 0; i < len(rest) && rest[i].start <= deadline; i++ {
		joined.grow(&rest[i])
		if deadline, _ = h.deadline(joined); deadline == math.MinInt64 {
			return min(rest[i].start, allPast)
		}
	}
	return min(deadline, allPast)
}
