package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/spool"
	"github.com/widerow/widerow/internal/storage/stream"
)

// A session belongs to the time of its start. A restatement sorts the fragments around a dirty range by key and time, joins each
// key's, and replaces the sessions that start in a window around it. It emits only those that were closed at the cut.
// The range stays dirty while one that touches it is still open, since the live path will emit that as it knows it.

// reach is longer than any session, with the silence that ends it.
func (a *Assembler) reach() time.Duration {
	return a.maxDuration + min(a.gap, a.maxDuration) + time.Second
}

// needs returns the times whose fragments it takes to restate a span, unless a key never falls silent.
func (a *Assembler) needs(span calendar.Span) calendar.Span {
	return span.Pad(2*a.reach(), 2*a.reach())
}

func (a *Assembler) Affects(d workload.Dirty) calendar.Span { return d.Pad(a.maxDuration, a.reach()) }

func (a *Assembler) Blocked(like workload.Dirty, sources workload.Availability) calendar.Spans {
	return sources.Missing(like.Input).Map(a.needs)
}

// errWider says that a key's sessions depend on fragments outside those that were read, or change sessions outside the window.
var errWider = errors.New("the window must be wider")

// replay is one try at a restatement.
type replay struct {
	*Assembler
	job workload.Restatement
	// dirty is within window, whose sessions are replaced, and that within read. None of these is outside usable.
	dirty, window, read, usable calendar.Spans
	// horizons are by partition. A writer had emitted the sessions that were over by its own.
	horizons []unix.Nanos
	slowest  unix.Nanos
	// seeds has, for a key that was split by force before the window, a time at which one of its sessions starts.
	seeds map[string]unix.Nanos
	// earlier and later are the ends that must move.
	earlier, later bool
	// open are the times that stay dirty for the sessions that are open, and wait is how long it takes the first of those to close.
	open calendar.Spans
	wait time.Duration
	// shifted are the open sessions that only follow a dirty time in their chain, each with the times of that chain before it.
	// The live path has split such a chain as the job has, unless one of those times is among the changed.
	shifted []calendar.Span
	changed calendar.Spans

	draft   draft
	chain   chain
	scratch []byte
}

// chain is the present key's fragments since it was last silent, or closed by one of them.
type chain struct {
	key        string
	partition  int32
	start, end unix.Nanos
	// anchored says that a session is known to start at start.
	anchored bool
	// lastStart and lastOrdinal are those of the key's last session.
	lastStart   unix.Nanos
	lastOrdinal uint64
}

func (a *Assembler) Restate(ctx context.Context, job workload.Restatement) ([]workload.Dirty, error) {
	input := a.input.Name
	r := &replay{Assembler: a, job: job, dirty: workload.SpansOf(job.Dirty(), input), draft: draft{values: a.fields.newObject()}}
	r.usable = calendar.Spans{calendar.AllTime}.Without(job.Missing(input))
	if err := r.readHorizons(ctx); err != nil {
		return nil, err
	}
	for before, after := a.reach(), a.reach(); ; {
		// Windows that are close share their fragments, so a session between them is replaced too.
		r.window = r.dirty.Pad(a.maxDuration+a.reach(), after+a.reach()).Pad(-a.reach(), -a.reach()).Intersect(r.usable.Pad(-a.reach(), -a.reach()).Union(r.dirty))
		r.read = r.window.Pad(before, a.reach()).Intersect(r.usable)
		err := r.try(ctx)
		if !errors.Is(err, errWider) {
			return r.residue(), err
		}
		const forEver = 250 * 366 * 24 * time.Hour
		if r.earlier {
			before = min(before, forEver/4) * 4
		}
		if r.later {
			after = min(after, forEver/4) * 4
		}
	}
}

func (r *replay) readHorizons(ctx context.Context) error {
	topic, err := r.job.Backend().Log.Describe(ctx, r.input.Topic)
	if err != nil {
		return err
	}
	r.slowest = math.MaxInt64
	for partition := range topic.Partitions {
		c, found := r.job.Cut()[checkpoint.WriterOf(r.input.Name, int32(partition))]
		if !found && partition > 0 { // it was added after the cut
			break
		}
		s, err := stateFormat.Decode(c.State)
		if err != nil {
			return err
		}
		horizon := min(s.Watermark.Horizon, s.Spill.earliestDue())
		if !s.Watermark.started() {
			horizon = calendar.AllTime.From.Nanos()
		}
		if r.horizons = append(r.horizons, horizon); c.Holding {
			r.slowest = min(r.slowest, horizon)
		}
	}
	return nil
}

func (r *replay) try(ctx context.Context) error {
	r.earlier, r.later, r.open, r.shifted, r.wait = false, false, nil, nil, math.MaxInt64
	if err := r.findSeeds(ctx); err != nil {
		return err
	}
	fragments := spool.New(spool.DefaultMemory)
	defer fragments.Close()
	if err := r.job.Read(ctx, r.input.Name, r.read, r.collector(fragments)); err != nil {
		return err
	}
	var err error
	r.changed, err = r.job.Replace(ctx, r.window, func(emit workload.Emit) error {
		r.chain = chain{}
		r.draft.reset(0)
		if err := fragments.Each(ctx, func(item []byte) error { return r.join(item, emit) }); err != nil {
			return err
		}
		if err := r.endChain(emit); err != nil || !r.earlier && !r.later {
			return err
		}
		return errWider
	})
	return err
}

// findSeeds looks among the sessions just before each window, which are right as they were emitted. One that was closed
// by force tells how a key that never falls silent is split, which saves reading its whole past.
func (r *replay) findSeeds(ctx context.Context) error {
	r.seeds = map[string]unix.Nanos{}
	margins := r.window.Pad(r.reach(), 0).Without(r.window).Intersect(r.read).Without(r.job.Unrecorded())
	if len(margins) == 0 {
		return nil
	}
	return r.job.Emitted(ctx, margins, func(start unix.Nanos, value []byte) error {
		var s struct {
			Tenant   string `json:"tenant"`
			Key      string `json:"key"`
			ClosedBy reason `json:"closedBy"`
		}
		if err := json.Unmarshal(value, &s); err != nil || s.ClosedBy == byInactivity || s.ClosedBy == byCloseWhen {
			return nil //nolint:nilerr // a session that cannot be read is no seed
		}
		key := r.seedKey(string(appendKey(nil, []byte(s.Tenant), []byte(s.Key))), start)
		if known, found := r.seeds[key]; !found || start < known {
			r.seeds[key] = start
		}
		return nil
	})
}

// seedKey names a key within the stretch of fragments that a time is in.
func (r *replay) seedKey(key string, t unix.Nanos) string {
	return string(codec.AppendVarint([]byte(key), r.stretchOf(t).From))
}

func (r *replay) stretchOf(t unix.Nanos) calendar.Span {
	second := t.Seconds()
	for _, span := range r.read {
		if span.Contains(second) {
			return span
		}
	}
	return calendar.Span{}
}

// collector adds an item for each fragment, such that items sort by key and then as compareParts has it.
func (r *replay) collector(fragments *spool.Spool) func(*event.Event) error {
	p := &processor{Assembler: r.Assembler}
	var item []byte
	var parts []part
	return func(ev *event.Event) error {
		count, _, err := p.extract(ev)
		if err != nil || count == 0 {
			return err
		}
		if err := p.readKey(ev); err != nil {
			return err
		}
		if parts, err = readParts(parts[:0], p.scratch); err != nil {
			return err
		}
		for i := range parts {
			item = codec.AppendBytes(binary.BigEndian.AppendUint64(item[:0], xxh3.Hash(p.key)), p.key)
			item = binary.BigEndian.AppendUint64(item, uint64(parts[i].start)^1<<63)
			order := uint16(parts[i].ordinal)
			if parts[i].closes {
				order |= 1 << 15
			}
			if err := fragments.Add(append(binary.BigEndian.AppendUint16(item, order), parts[i].states...)); err != nil {
				return err
			}
		}
		return nil
	}
}

// join takes the next fragment.
func (r *replay) join(item []byte, emit workload.Emit) error {
	in := codec.NewReader(item[8:])
	key := in.Bytes()
	at, order := unix.Nanos(binary.BigEndian.Uint64(in.Take(8))^1<<63), binary.BigEndian.Uint16(in.Take(2))
	// The draft may point into the states, and the item is gone after this call.
	p := part{start: at, end: at, fragments: 1, closes: order>>15 != 0, ordinal: uint64(order &^ (1 << 15)), states: bytes.Clone(in.Take(uint64(in.Len())))}
	if string(key) != r.chain.key || at > r.chain.end.Add(min(r.gap, r.maxDuration)) || r.draft.closes {
		closed := string(key) == r.chain.key && r.draft.closes && at <= r.chain.end.Add(r.gap)
		if err := r.endChain(emit); err != nil {
			return err
		}
		r.beginChain(key, at, closed)
	}
	if !r.chain.anchored && len(r.seeds) > 0 {
		if seed, found := r.seeds[r.seedKey(r.chain.key, at)]; found && seed == at {
			r.chain.start, r.chain.anchored = at, true
			r.draft.reset(0)
		}
	}
	if deadline, closedBy := r.deadline(r.draft.extent); at > deadline {
		if err := r.finish(closedBy, at, emit); err != nil {
			return err
		}
	}
	r.chain.end = at
	return r.draft.add(&p)
}

func (r *replay) beginChain(key []byte, at unix.Nanos, afterClose bool) {
	if string(key) != r.chain.key {
		r.chain.key = string(key)
		_, name := splitKey(r.chain.key)
		r.chain.partition = stream.PartitionOf(name, len(r.horizons))
	} else if at == r.chain.lastStart {
		r.draft.reset(r.chain.lastOrdinal + 1)
	}
	from := r.stretchOf(at).From
	// Nothing is known before the fragments that are to be had, so a chain there starts where they do.
	r.chain.start, r.chain.anchored = at, afterClose || at >= from.Nanos().Add(min(r.gap, r.maxDuration)) || !r.usable.Contains(from-1)
}

// endChain finishes the draft, and notes whether the chain goes beyond what this try can answer for.
func (r *replay) endChain(emit workload.Emit) error {
	if r.draft.fragments == 0 {
		return nil
	}
	_, closedBy := r.deadline(r.draft.extent)
	span := calendar.Span{From: r.chain.start.Seconds(), To: r.chain.end.Seconds() + 1}
	if !r.chain.anchored && r.window.Overlaps(span) {
		r.earlier = true
	}
	// Every split after a dirty time may have moved, so none of those may be left out.
	if touched := r.dirty.Intersect(calendar.Spans{span.Pad(r.gap, 0)}); len(touched) > 0 {
		after := calendar.SpansOf(calendar.Span{From: touched[0].From, To: span.To})
		r.later = r.later || len(after.Without(r.window).Intersect(r.usable.Pad(-r.reach(), -r.reach()))) > 0
	}
	return r.finish(closedBy, math.MinInt64, emit)
}

// finish emits the draft if it was closed at the cut, and starts one whose first fragment is at next.
func (r *replay) finish(closedBy reason, next unix.Nanos, emit workload.Emit) (err error) {
	d := &r.draft
	closes := r.closesAt(d.extent)
	horizon := r.horizons[r.chain.partition]
	if r.window.Contains(d.start.Seconds()) && closes < horizon {
		id := d.id(r.name, r.chain.key)
		r.scratch = d.appendJSON(r.scratch[:0], id[:], r.chain.key, closedBy)
		err = emit(d.start, id[:], r.scratch)
	}
	if closes >= min(horizon, r.slowest) {
		r.noteOpen(closes, min(horizon, r.slowest))
	}
	r.chain.lastStart, r.chain.lastOrdinal = d.start, d.ordinal
	if next == d.start {
		d.reset(d.ordinal + 1)
	} else {
		d.reset(0)
	}
	return err
}

// noteOpen keeps a time dirty if the draft, which the live path may still hold, can differ there from what it is here.
func (r *replay) noteOpen(closes, horizon unix.Nanos) {
	chained := calendar.Span{From: r.chain.start.Seconds(), To: closes.Seconds() + 1}.Pad(r.gap, 0)
	touched := r.dirty.Intersect(calendar.Spans{chained})
	if len(touched) == 0 {
		return
	}
	r.wait = min(r.wait, time.Duration(min(closes-horizon, unix.Nanos(r.reach()))))
	last := touched.Hull().To
	if start := calendar.SecondOf(r.draft.start); last <= start.Pad(r.gap, 0).From {
		r.shifted = append(r.shifted, start.Pad(2*r.reach(), 0))
		return
	}
	// The live path may have joined to it any fragments since a reach before, and a later job must look no further ahead than this one.
	from := min(max(touched[0].From, r.draft.start.Add(-r.reach()).Seconds()), last-1)
	r.open = append(r.open, calendar.Span{From: from, To: last})
	if len(r.open) >= 1024 {
		r.open = calendar.SpansOf(r.open...).Coarsen(64)
	}
}

// residue returns the dirty ranges that must be restated again once sessions have closed.
func (r *replay) residue() (left []workload.Dirty) {
	open := calendar.SpansOf(r.open...)
	after := unix.MillisOf(time.Now().Add(min(r.wait, r.reach()) + r.flushInterval))
	for _, span := range r.shifted {
		if r.changed.Overlaps(span) {
			left = append(left, workload.Dirty{Span: calendar.Span{From: span.To - 1, To: span.To}, Cause: checkpoint.Late, Input: r.input.Name, After: after})
		}
	}
	for _, d := range r.job.Dirty() {
		d.After = after
		for _, d.Span = range open.Intersect(calendar.Spans{d.Span}) {
			left = append(left, d)
		}
	}
	return left
}
