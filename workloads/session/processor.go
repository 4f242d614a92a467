package session

import (
	"context"
	"encoding/json"
	"time"

	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

const (
	stateFormat = 1
	maxKeyBytes = 16 << 20
)

// state is what a writer commits.
type state struct {
	Format    int       `json:"format"`
	Watermark watermark `json:"watermark"`
	Log       log       `json:"log"`
}

// processor holds the open sessions of one partition.
type processor struct {
	*assembler
	table
	state
	place   place
	emitter *workload.Emitter
	budget  int
	// grown is the memory that has been added since the last flush.
	grown int

	draft   draft
	key     []byte
	scratch []byte
}

func (a *assembler) Restore(ctx context.Context, writer workload.Writer) (workload.Processor, error) {
	began := time.Now()
	partitions, err := writer.Log.Partitions(ctx, a.input.Topic)
	if err != nil {
		return nil, err
	}
	p := &processor{
		assembler: a, table: table{entries: map[string]*entry{}}, state: state{Format: stateFormat}, place: place{writer.Keyspace, writer.ID},
		emitter: a.output.NewEmitter(writer.Log), budget: a.budget(partitions), draft: draft{values: a.fields.newObject()},
	}
	if err := store.DecodeJSON("session state", writer.Checkpoint.State, &p.state, &p.Format); err != nil {
		return nil, err
	}
	for _, version := range writer.Checkpoint.Uncleared {
		voided := segment{Version: version, Chunks: maxChunks}
		if err := writer.Keyspace.Write(ctx, voided.discard(p.place, writer.Checkpoint.Version)...); err != nil {
			return nil, err
		}
	}
	if err := p.Log.replay(ctx, p.place, &p.table); err != nil {
		return nil, err
	}
	writer.Logger.Info("restored", "sessions", len(p.entries), "seconds", time.Since(began).Seconds())
	return p, nil
}

func (p *processor) Apply(_ context.Context, ev *event.Event) error {
	fragments, closes, err := p.extract(ev)
	if err != nil {
		return err
	}
	if fragments > 0 {
		if err := p.admit(ev); err != nil {
			return err
		}
	}
	p.Watermark.follow(ev.Time, ev.Arrival, p.lateness)
	if fragments > 0 {
		p.hold(ev, fragments, closes)
	}
	return nil
}

// extract leaves in scratch a part for each fragment of an event, and says whether any of them closes its session.
func (p *processor) extract(ev *event.Event) (fragments uint32, closes bool, err error) {
	parts := p.scratch[:0]
	for ; ev.Next(); fragments++ {
		fragment := part{start: ev.Time, ordinal: uint64(fragments)}
		if p.closeWhen != nil {
			if fragment.closes, err = ev.Holds(p.closeWhen); err != nil {
				return 0, false, err
			}
		}
		var start int
		parts, start = fragment.appendHeader(parts)
		if parts, err = p.fields.extract(parts, ev); err != nil {
			return 0, false, err
		}
		if len(parts) > maxFragmentBytes {
			return 0, false, event.Reject("the fields take more than %d KiB from this event; send smaller values, or declare fewer fields", maxFragmentBytes>>10)
		}
		parts, closes = closeFrame(parts, start), closes || fragment.closes
	}
	p.scratch = parts
	return fragments, closes, ev.Err()
}

func (p *processor) admit(ev *event.Event) error {
	if len(ev.Key) == 0 {
		return event.Reject("the fragment has no key, so it belongs to no session; add the stream's keyField, or leave such events out with the input's filter")
	}
	if w := p.Watermark; w.started() && ev.Time < w.Horizon {
		return event.Reject("the fragment is late: its time is %s, and its partition takes none before %s; send fragments in the order of their times "+
			"and with no pause, or raise allowedLateness from %v, which delays every session by as much", event.AppendTime(nil, ev.Time), event.AppendTime(nil, w.Horizon), p.lateness)
	}
	return nil
}

// hold adds the parts in scratch to their key. They are joined at a flush, once they are ripe.
func (p *processor) hold(ev *event.Event, fragments uint32, closes bool) {
	var tenant []byte
	if p.perTenant {
		tenant = ev.Tenant
	}
	p.key = appendKey(p.key[:0], tenant, ev.Key)
	before := p.memory
	e := p.find(p.key)
	p.set(e, append(e.parts, p.scratch...))
	p.touch(e)
	e.fragments, e.waiting, e.latest = e.fragments+fragments, e.waiting+fragments, max(e.latest, ev.Time)
	// The margin keeps a key that stays near the limit from causing a flush with every fragment.
	if p.grown += p.memory - before; e.weight() > p.keyLimit()/4*5 {
		p.grown = maxPartitionMemory // more than any share, so a flush comes next
	}

	due := min(max(ev.Time, p.Watermark.Time), ev.Time+int64(min(p.gap, p.maxDuration)))
	if closes || uint64(e.fragments) >= p.maxFragments {
		due = ev.Time
	}
	if due < e.due {
		p.schedule(e, due)
	}
}

// keyLimit bounds an entry's weight, so that one key cannot crowd the others out.
func (p *processor) keyLimit() int { return min(maxKeyBytes, p.budget/4) }

func (p *processor) Held() int { return p.grown }

func (p *processor) Flush(ctx context.Context, f *workload.Flush) (err error) {
	p.Watermark.idle(f, p.lateness)
	if err := (&harvest{processor: p, flush: f, room: min(f.Share, maxEmittedBytes)}).run(ctx); err != nil {
		return err
	}
	if err := p.Log.append(ctx, p.place, f, &p.table); err != nil {
		return err
	}
	if p.grown = 0; len(p.entries) > 0 {
		// Whoever waits for a moment to be passed also waits for the sessions that were over by then.
		f.Through, f.Wake = min(f.Through, p.Watermark.Arrival), time.Now().Add(p.flushInterval)
	}
	f.State, err = json.Marshal(p.state)
	return err
}
