// Package privacy finds all that a Backend holds of a person or a tenant, and has it erased.
//
// A request is one entry in a log, which every workload then follows by itself. So it needs this process only until it is there.
package privacy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
)

// Backend is all that one server has.
type Backend struct {
	Store store.Store
	Log   stream.Log
	// Registry is optional.
	Registry  *registry.Client
	Streams   []workload.Stream
	Workloads []restate.Target
}

// logName tells apart the logs of erasures. Only `dev` can serve more than one.
type logName struct{ namespace, backend string }

func logOf(d workload.Definition) logName { return logName{d.Namespace, d.Common.BackendRef.Name} }

func (b Backend) logs() map[logName]*history.Erasures {
	logs := map[logName]*history.Erasures{}
	add := func(name logName) { logs[name] = b.namespace(name.namespace).Erasures(name.backend) }
	for _, s := range b.Streams {
		add(logName{s.Namespace, s.Spec.BackendRef.Name})
	}
	for _, t := range b.Workloads {
		add(logOf(t.Definition))
	}
	return logs
}

// noteFollowers tells a log of its workloads' keyspaces, and of those that still answer in their place.
func (b Backend) noteFollowers(ctx context.Context, name logName, log *history.Erasures) error {
	var keyspaces []string
	for _, t := range b.Workloads {
		if logOf(t.Definition) != name {
			continue
		}
		state, err := restate.Load(ctx, t.Backend.Keyspace)
		if err != nil {
			return err
		}
		if keyspaces = append(keyspaces, t.Definition.Keyspace()); state.Predecessor != nil {
			keyspaces = append(keyspaces, state.Predecessor.Keyspace())
		}
	}
	return log.NoteFollowers(ctx, keyspaces)
}

func (b Backend) namespace(name string) history.Namespace {
	return history.Namespace{Store: b.Store, Name: name}
}

// Export yields all that is held of a person.
func (b Backend) Export(ctx context.Context, asked protocol.PrivacyRequest, yield func(protocol.Held) error) error {
	for _, t := range b.Workloads {
		if err := t.CheckPurged(ctx, t.Definition.Keyspace()); err != nil {
			return err
		}
	}
	s, err := b.newSearch(ctx, asked)
	if err != nil {
		return err
	}
	s.whole, s.yield = true, yield
	return s.run(ctx)
}

// Erase counts what is held of a person, or without a Subject of a tenant. If that is confirmed, it returns once no answer shows any of it.
func (b Backend) Erase(ctx context.Context, asked protocol.PrivacyRequest) (protocol.Erased, error) {
	s, err := b.newSearch(ctx, asked)
	if err != nil {
		return protocol.Erased{}, err
	}
	answer := protocol.Erased{Subjects: s.people, Found: []protocol.HeldCount{}, Failures: []string{}}
	s.yield = func(held protocol.Held) error {
		at := slices.IndexFunc(answer.Found, func(c protocol.HeldCount) bool { return c.Resource == held.Resource && c.Type == held.Type })
		if at < 0 {
			at, answer.Found = len(answer.Found), append(answer.Found, protocol.HeldCount{Resource: held.Resource, Type: held.Type})
		}
		answer.Found[at].Count++
		return nil
	}
	if err := s.run(ctx); err != nil {
		return answer, err
	}
	if answer.Stays, err = s.stays(ctx); err != nil || !asked.Yes {
		return answer, err
	}
	answer.ID = strings.ToLower(rand.Text()[:12])
	counts, err := s.commit(ctx, answer.ID)
	if err != nil {
		return answer, err
	}
	for _, t := range restate.InOrder(b.Workloads) {
		if t.Definition.Common.Suspend {
			answer.Failures = append(answer.Failures, t.Definition.String()+" is suspended, and keeps the data until it is resumed")
		} else if err := t.AwaitErasure(ctx, counts[logOf(t.Definition)], false); errors.As(err, new(*restate.Failure)) {
			answer.Failures = append(answer.Failures, t.Definition.String()+" keeps the data for now, as its job fails; see its status")
		} else if err != nil {
			return answer, fmt.Errorf("erasure %s is recorded and goes on, but waiting for %s failed: %w", answer.ID, t.Definition, err)
		}
	}
	if !asked.Wait || len(answer.Failures) > 0 {
		return answer, nil
	}
	for _, t := range b.Workloads {
		if err := t.AwaitErasure(ctx, counts[logOf(t.Definition)], true); err != nil {
			return answer, fmt.Errorf("erasure %s is recorded and goes on, but waiting for %s failed: %w", answer.ID, t.Definition, err)
		}
	}
	return answer, nil
}

// commit returns the request's number in each log. The streams' subjects go first, so that whoever reads the request finds them.
func (s *search) commit(ctx context.Context, id string) (map[logName]int, error) {
	for _, declared := range s.Streams {
		err := s.namespace(declared.Namespace).Update(ctx, declared.Name, func(l *history.Ledger) error {
			l.Subjects = erasure.Join(l.Subjects, s.subjects[declared.Name]...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	s.request.ID = id
	counts := map[logName]int{}
	for name, log := range s.logs() {
		// The backups go before the log, since another try would not find what this request had erased meanwhile.
		backups := history.Backups{Namespace: s.namespace(name.namespace), Backend: name.backend}
		err := s.noteFollowers(ctx, name, log)
		if err == nil {
			err = backups.Amend(ctx, history.Amendment{Erasure: &s.request, Subjects: s.subjects})
		}
		if err == nil {
			counts[name], err = log.Append(ctx, s.request)
		}
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// listed is how many requests Progress goes back.
const listed = 1000

// Progress tells of the latest requests: all, or those within one tenant.
func (b Backend) Progress(ctx context.Context, tenant string) ([]protocol.Erasure, error) {
	byID := map[string]*protocol.Erasure{}
	for name, log := range b.logs() {
		count, err := log.Count(ctx)
		if err != nil {
			return nil, err
		}
		before := max(count-listed, 0)
		requests, err := log.After(ctx, before)
		if err != nil {
			return nil, err
		}
		statuses, err := b.statuses(ctx, name)
		if err != nil {
			return nil, err
		}
		for i, r := range requests {
			if tenant != "" && r.Tenant != erasure.TenantOf(tenant) {
				continue
			}
			if byID[r.ID] == nil {
				byID[r.ID] = describe(r)
			}
			for _, resource := range slices.Sorted(maps.Keys(statuses)) {
				holdBack(byID[r.ID], resource, statuses[resource], before+i+1)
			}
		}
	}
	all := []protocol.Erasure{}
	for _, e := range byID {
		all = append(all, *e)
	}
	slices.SortFunc(all, func(x, y protocol.Erasure) int { return cmp.Or(x.Time.Compare(y.Time), strings.Compare(x.ID, y.ID)) })
	return all, nil
}

// statuses reads each workload after its emitters, which make it go back a step when they finish.
func (b Backend) statuses(ctx context.Context, name logName) (map[string]restate.ErasureStatus, error) {
	statuses := map[string]restate.ErasureStatus{}
	for _, t := range restate.InOrder(b.Workloads) {
		if logOf(t.Definition) != name {
			continue
		}
		status, err := t.Survey(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Definition, err)
		}
		statuses[t.Definition.String()] = status.Erasure
	}
	return statuses, nil
}

func describe(r erasure.Request) *protocol.Erasure {
	e := &protocol.Erasure{ID: r.ID, Time: r.Marker.Time(), Of: "subject", State: protocol.ErasureDeleted, WaitingFor: []string{}}
	if len(r.People) == 0 {
		e.Of = "tenant"
	}
	return e
}

func holdBack(e *protocol.Erasure, resource string, status restate.ErasureStatus, number int) {
	switch {
	case status.Reached(number, true):
		return
	case !status.Reached(number, false):
		e.State = protocol.ErasurePending
	case e.State == protocol.ErasureDeleted:
		e.State = protocol.ErasureHidden
	}
	e.WaitingFor = append(e.WaitingFor, resource)
}
