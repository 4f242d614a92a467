package document

import (
	"context"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/workload"
)

// partOverhead is about what a part takes in memory, until it has been written, beside its id and its JSON.
const partOverhead = 800

// maxExplodedBytes bounds the parts of one event, each of which repeats what is outside the exploded array.
const maxExplodedBytes = 32 << 20

// loader stores the parts that come from one partition of a source's stream.
type loader struct {
	source    source
	perTenant bool

	pending  update
	buffered int
	ties     ties
}

func (l *loader) Apply(_ context.Context, ev *event.Event) error {
	type keyedPart struct {
		ref
		write
	}
	if ev.Time.Micros() < 1 {
		return event.Reject("the event's time is not after the start of 1970, as a part's must be; correct it, or set the stream's useArrivalTime and leave it out")
	}
	var found []keyedPart
	part, bytes := write{source: l.source.name, action: set, time: ev.Time.Micros(), arrival: ev.Arrival.Micros()}, 0
	for ev.Next() {
		id, _, err := ev.Text(l.source.id)
		if err != nil {
			return err
		}
		r := ref{id: string(id)}
		if !storable(r.id) {
			return event.Reject("%q, the idField of the source %s, must hold a document's id, of 1 to %d bytes", l.source.id, l.source.name, maxIDBytes)
		}
		if l.perTenant {
			r.tenant = string(ev.Tenant)
		}
		if part.value, err = ev.Whole(); err != nil {
			return err
		}
		if found, bytes = append(found, keyedPart{r, part}), bytes+len(part.value)+2*len(id)+partOverhead; bytes > maxExplodedBytes {
			return event.Reject("the parts of the exploded event have more than %d MiB together; split the event", maxExplodedBytes>>20)
		}
	}
	if ev.Err() != nil {
		return ev.Err()
	}
	for _, p := range found {
		if p.time == p.arrival {
			p.time += l.ties.turn(p.ref, ev.Arrival)
		}
		l.pending.add(p.ref, p.mutation(p.write))
	}
	l.buffered += bytes
	return nil
}

func (l *loader) Buffered() (bytes int, full bool) { return l.buffered, false }

func (l *loader) Flush(ctx context.Context, f *workload.Flush) (err error) {
	if f.State, err = stateFormat.Encode(l.ties); err != nil {
		return err
	}
	pending := l.pending
	if l.pending, l.buffered = (update{}), 0; len(pending.parts) == 0 {
		return nil
	}
	return pending.apply(ctx, f.EndStage)
}
