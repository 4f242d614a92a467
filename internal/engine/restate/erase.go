package restate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
)

// A workload follows the Backend's requests for erasure in four steps, each of which can be repeated:
//
//  1. A round has its writers pass over the erased events. The job then finds the times of those that were counted.
//  2. The writers drop what they hold of them, and those times are restated.
//  3. The kind purges what is left in its tables. No answer shows the data from then on.
//  4. After a pause for the reads that are under way, it sweeps what those steps have replaced.

const (
	sweepPause = 3 * time.Second
	// maxErasedKeys bounds the state. An open session of a further key is repaired once it closes.
	maxErasedKeys = 20_000
)

// Erasure is how far a workload has followed the requests.
type Erasure struct {
	// Begun says that the keyspace has been told which requests came before it.
	Begun bool `json:"begun,omitempty"`
	// Found, Purged and Swept count the requests that are through the first, the third and the last step.
	Found  int `json:"found,omitempty"`
	Purged int `json:"purged,omitempty"`
	Swept  int `json:"swept,omitempty"`
	// Withheld counts those that a restored keyspace must have purged before it answers.
	Withheld int `json:"withheld,omitempty"`
	// Upstream is the sum of the Erasures of its streams' emitters at the last purge, and UpstreamSwept that at the last sweep.
	Upstream      int `json:"upstream,omitempty"`
	UpstreamSwept int `json:"upstreamSwept,omitempty"`
	// Restores counts the times that the processors were to be restored anew. See workload.Privacy.
	Restores int `json:"restores,omitempty"`
	// Parted counts a graph's purges that have split a cluster. Parting says that the present one does.
	Parted  int  `json:"parted,omitempty"`
	Parting bool `json:"parting,omitempty"`
	// Until the purge, Times has those of the erased events, by input, and Keys the hashes of the latest ones' keys.
	Times map[string]calendar.Spans `json:"times,omitempty"`
	Keys  []uint32                  `json:"keys,omitempty"`
}

func (t Target) requests() *history.Erasures {
	return history.ErasuresOf(t.Backend.Store, t.Definition)
}

func (f facts) upstreamErasures() (sum int) {
	for _, in := range f.inputs {
		for _, emitter := range in.ledger.Emitters {
			sum += emitter.Erasures
		}
	}
	return sum
}

// finds says that the first step is next. Requests that come meanwhile wait until the present ones are through.
func (f facts) finds(e Erasure) bool { return e.Found < f.erasures && e.Found == e.Purged }

func (f facts) purges(e Erasure) bool {
	return e.Purged < e.Found || e.Upstream != f.upstreamErasures()
}

func (f facts) erases(e Erasure) bool {
	return f.finds(e) || f.purges(e) || e.Swept < e.Purged || e.UpstreamSwept != e.Upstream
}

// beginErasures spares a new keyspace the requests of before, whose events its writers never apply. A successor takes on those that its predecessor had not finished.
func (t Target) beginErasures(ctx context.Context, from *Succession) error {
	state, err := Load(ctx, t.Backend.Keyspace)
	if err != nil || state.Erasure.Begun {
		return err
	}
	count, err := t.requests().Count(ctx)
	if err != nil {
		return err
	}
	if from != nil {
		count = from.state.Erasure.Swept
	}
	snapshot, err := checkpoint.Load(ctx, t.Backend.Keyspace)
	if err != nil {
		return err
	}
	_, err = update(ctx, t.Backend.Keyspace, func(s *State) error {
		if e := &s.Erasure; !e.Begun && len(snapshot) == 0 {
			e.Found, e.Purged, e.Swept = count, count, count
		}
		s.Erasure.Begun = true
		return nil
	})
	return err
}

// between returns the requests after the first so many, up to another count.
func (t Target) between(ctx context.Context, from, to int) ([]erasure.Request, error) {
	requests, err := t.requests().After(ctx, from)
	return requests[:min(to-from, len(requests))], err
}

func (t Target) hashKey(tenant, key []byte) uint32 {
	if !t.Description.PerTenant {
		tenant = nil
	}
	return uint32(xxh3.HashSeed(key, xxh3.Hash(tenant)))
}

// ErasedKeys returns workload.Flush.Erased for the writers of an input.
func (t Target) ErasedKeys(ctx context.Context, e Erasure, input workload.Input) (func(tenant, key []byte) bool, error) {
	p, err := t.newPurge(ctx, e)
	if err != nil {
		return nil, err
	}
	person := p.Subject(input.Name, string(t.Definition.Streams[input.Stream].Spec.KeyField))
	return func(tenant, key []byte) bool {
		_, listed := slices.BinarySearch(e.Keys, t.hashKey(tenant, key))
		return listed || p.Tenant(string(tenant)) != 0 || person != nil && person(string(tenant), string(key)) != 0
	}, nil
}

// find is the first step, once the writers have cut.
func (a *attempt) find(ctx context.Context) error {
	requests, err := a.between(ctx, a.state.Erasure.Found, a.facts.erasures)
	if err != nil {
		return err
	}
	missed, err := a.requests().Missed(ctx, a.Definition.Keyspace())
	if err != nil {
		return err
	}
	times, latest := map[string]calendar.Spans{}, map[uint32]unix.Nanos{}
	var dirty []workload.Dirty
	for _, input := range a.streams() {
		recent, err := a.findRecent(ctx, input, requests, latest)
		if err != nil {
			return err
		}
		var restated calendar.Spans
		for i, r := range requests {
			number := a.state.Erasure.Found + i + 1 // a restore tells nothing of who was in use at the requests before it
			days, err := a.erasedDays(r, input, number <= missed && number > a.state.Erasure.Withheld)
			if err != nil {
				return err
			}
			days = days.Union(recent)
			if times[input.Name] = times[input.Name].Union(days).Coarsen(maxRanges); !a.purgeSuffices(r, input) {
				restated = restated.Union(days)
			}
		}
		for _, span := range restated {
			dirty = append(dirty, workload.Dirty{Span: span, Cause: checkpoint.Erased, Input: input.Name})
		}
	}
	if err := a.awaitAll(ctx); err != nil { // what was applied before the cut must have passed the internal topics
		return err
	}
	keys := slices.SortedFunc(maps.Keys(latest), func(x, y uint32) int { return cmp.Compare(latest[y], latest[x]) })
	keys = keys[:min(len(keys), maxErasedKeys)]
	slices.Sort(keys)
	a.state, err = a.change(ctx, func(s *State) {
		s.Erasure.Found, s.Erasure.Times, s.Erasure.Keys = a.facts.erasures, times, keys
		s.Dirty = coalesce(append(s.Dirty, dirty...))
	})
	return err
}

// findRecent returns the days of the erased events that have arrived since the requests were made, and notes the keys that the writers may still hold.
func (a *attempt) findRecent(ctx context.Context, input workload.Input, requests []erasure.Request, keys map[uint32]unix.Nanos) (calendar.Spans, error) {
	stream := a.Definition.Streams[input.Stream]
	filter, err := a.history().Filter(ctx, stream, erasure.Set{}.With(requests...))
	if err != nil || filter == nil {
		return nil, err
	}
	since := slices.MinFunc(requests, func(x, y erasure.Request) int { return cmp.Compare(x.Marker, y.Marker) }).Marker
	if input.Keyed {
		since = since.Add(-2 * a.Description.MaxEmitDelay)
	}
	days := map[calendar.Span]bool{}
	err = history.FindErased(ctx, a.Backend.Log, a.Registry, stream, filter, since, func(_ *workload.Archived, ev *event.Event) error {
		if days[calendar.SecondOf(ev.Time).Align(unix.Day)] = true; input.Keyed {
			key := a.hashKey(ev.Tenant, ev.Key)
			keys[key] = max(keys[key], ev.Time)
		}
		return nil
	})
	return calendar.SpansOf(slices.Collect(maps.Keys(days))...), err
}

// purgeSuffices says that a request needs no restatement of an input.
func (a *attempt) purgeSuffices(r erasure.Request, input workload.Input) bool {
	if a.Description.Restater == nil {
		return true
	}
	if len(r.People) == 0 {
		return a.Description.PerTenant && len(a.Description.Outputs) == 0
	}
	privacy := a.Description.Privacy
	subjects := erasure.Join(erasure.Declared(a.Definition.Streams[input.Stream].Spec), a.facts.inputs[input.Name].ledger.Subjects...)
	return privacy.SidesSuffice && (a.Description.PerTenant || !r.InOneTenant()) && !slices.ContainsFunc(subjects, func(subject erasure.Field) bool {
		return slices.Contains(r.Names, subject.Name) &&
			!slices.ContainsFunc(privacy.Sides, func(side workload.InputField) bool { return side.Field == subject.Path })
	})
}

// awaitAll is awaitInputs, also for a workload that reads no stream.
func (t Target) awaitAll(ctx context.Context) error {
	if len(t.streams()) > 0 || len(t.Description.Inputs) == 0 {
		return t.awaitInputs(ctx)
	}
	own := []progress.Reader{{Name: t.Definition.String(), Keyspace: t.Backend.Keyspace, Description: t.Description}}
	return progress.Await(ctx, t.Backend.Log, t.Description.Inputs[0].Topic, own, t.hurry())
}

// awaitDropped returns once every writer has dropped what it held for the requests that are found, and has been restored as often as asked.
func (t Target) awaitDropped(ctx context.Context, e Erasure) error {
	ctx, cancel := context.WithTimeout(ctx, cutTimeout)
	defer cancel()
	hurry := t.hurry()
	return poll(ctx, func() (bool, error) {
		snapshot, err := checkpoint.Load(ctx, t.Backend.Keyspace)
		if err != nil {
			return false, err
		}
		for _, input := range t.Description.Inputs {
			partitions, err := t.Backend.Log.Partitions(ctx, input.Topic)
			if err != nil {
				return false, err
			}
			for partition := range partitions {
				if c := snapshot[checkpoint.WriterOf(input.Name, int32(partition))]; c.Erased < e.Found || c.Restored.Count < e.Restores {
					hurry()
					return false, nil
				}
			}
		}
		return true, nil
	})
}

// purge is the last two steps.
func (a *attempt) purge(ctx context.Context) (err error) {
	if e := a.state.Erasure; a.facts.purges(e) {
		if err := a.removeErased(ctx, e); err != nil {
			return err
		}
	}
	if sweep := a.Description.Privacy.Sweep; sweep != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sweepPause):
		}
		if err := sweep(ctx, a.Backend); err != nil {
			return err
		}
	}
	a.state, err = a.change(ctx, func(s *State) { s.Erasure.Swept, s.Erasure.UpstreamSwept = s.Erasure.Purged, s.Erasure.Upstream })
	return err
}

func (a *attempt) removeErased(ctx context.Context, e Erasure) error {
	p, err := a.newPurge(ctx, e)
	if err != nil {
		return err
	}
	anew := a.Description.Privacy.Anew
	if anew {
		if a.state, err = a.change(ctx, func(s *State) { s.Erasure.Restores++ }); err != nil {
			return err
		}
	}
	if anew || e.Purged < e.Found {
		if err := a.awaitDropped(ctx, a.state.Erasure); err != nil {
			return fmt.Errorf("waiting for the workers to follow an erasure: %w", err)
		}
	}
	if err := p.prepare(ctx); err != nil {
		return err
	}
	if erase := a.Description.Privacy.Erase; erase != nil {
		if err := erase(ctx, a.Backend, p); err != nil {
			return err
		}
	}
	if output := a.Description.Emission.Output.Stream; output != "" {
		if err := a.history().UpdateEmitter(ctx, output, a.Definition.String(), func(e *history.Emitter) error { e.Erasures++; return nil }); err != nil {
			return err
		}
	}
	a.state, err = a.change(ctx, func(s *State) {
		s.Erasure.Purged, s.Erasure.Upstream, s.Erasure.Times, s.Erasure.Keys = e.Found, a.facts.upstreamErasures(), nil, nil
		if s.Erasure.Parting {
			s.Erasure.Parted, s.Erasure.Parting = s.Erasure.Parted+1, false
		}
		s.Dirty = coalesce(append(s.Dirty, p.overreach()...))
		if anew {
			s.Erasure.Restores++
		}
	})
	return err
}

// AwaitErasure returns once no answer of the workload shows what so many requests cover, or with swept, once it has deleted that too.
// Its emitters must have come as far.
func (t Target) AwaitErasure(ctx context.Context, count int, swept bool) error {
	requested, hurry := now()+1, t.hurry()
	if _, err := update(ctx, t.Backend.Keyspace, func(s *State) error { s.Requested = max(s.Requested, requested); return nil }); err != nil {
		return err
	}
	_, before, err := t.observe(ctx)
	if err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		status, err := t.Survey(ctx)
		if err != nil || status.Erasure.Reached(count, swept) && status.Erasure.follows(before.upstreamErasures(), swept) {
			return true, err
		}
		if !status.Running {
			hurry()
		}
		return false, status.failure(requested)
	})
}

// ErasureStatus counts the requests that a workload no longer shows, and those that it has deleted too.
type ErasureStatus struct {
	Hidden, Deleted int
	// upstream is the present sum of its emitters' Erasures.
	upstream int
	own      Erasure
}

// follows says whether it has purged, or swept, since that sum was so much.
func (s ErasureStatus) follows(upstream int, swept bool) bool {
	upstream = min(upstream, s.upstream) // an emitter may have left the ledger
	return s.own.UpstreamSwept >= upstream || !swept && s.own.Upstream >= upstream
}

// Reached says whether so many requests are hidden, or deleted.
func (s ErasureStatus) Reached(count int, deleted bool) bool {
	return s.Deleted >= count || !deleted && s.Hidden >= count
}

// erasureStatus takes a purge that is due for its emitters' sake to concern the latest request, as it cannot tell which.
func (f facts) erasureStatus(ctx context.Context, s State) (ErasureStatus, error) {
	e := s.Erasure
	status := ErasureStatus{Hidden: e.Purged, Deleted: e.Swept, upstream: f.upstreamErasures(), own: e}
	if e.Upstream != f.upstreamErasures() {
		status.Hidden = min(status.Hidden, f.erasures-1)
	}
	if e.UpstreamSwept != f.upstreamErasures() {
		status.Deleted = min(status.Deleted, f.erasures-1)
	}
	if s.Predecessor == nil || f.erasures == 0 {
		return status, nil
	}
	earlier, err := Load(ctx, f.Backend.Store.Keyspace(s.Predecessor.Keyspace()))
	if err != nil {
		return status, ignoreMissing(err)
	}
	status.Hidden, status.Deleted = min(status.Hidden, earlier.Erasure.Purged), min(status.Deleted, earlier.Erasure.Swept)
	return status, nil
}
