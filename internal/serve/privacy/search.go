package privacy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/engine/reject"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/stream"
)

// maxSpans bounds the ranges of days that a request keeps of one stream. Past it, the nearest are joined.
const maxSpans = 64

// search goes through a Backend for one request.
type search struct {
	Backend
	tenant  string
	request erasure.Request
	// people spells the ids as NAME/ID.
	people []string
	// These are by stream.
	subjects map[string][]erasure.Field
	ledgers  map[string]history.Ledger
	filters  map[string]*erasure.Filter
	// aliases has, for the name of each subject, all that are read from one of its fields.
	aliases map[string][]string

	// whole says that events are wanted with all their members.
	whole bool
	yield func(protocol.Held) error
}

func (b Backend) newSearch(ctx context.Context, asked protocol.PrivacyRequest) (_ *search, err error) {
	s := &search{
		Backend: b, tenant: asked.Tenant, ledgers: map[string]history.Ledger{}, filters: map[string]*erasure.Filter{},
		request: erasure.Request{Tenant: erasure.TenantOf(asked.Tenant), Days: map[string]calendar.Spans{}},
	}
	if asked.AllTenants {
		s.request.Tenant = erasure.AllTenants
	}
	if err := s.findSubjects(ctx); err != nil {
		return nil, err
	}
	if asked.Subject != "" {
		if err := s.findPerson(ctx, asked); err != nil {
			return nil, err
		}
	}
	var topics []string
	for _, declared := range b.Streams {
		topics = append(topics, declared.Topic().Name, declared.Rejects().Name)
	}
	if s.request.Marker, err = erasure.MarkerFor(ctx, b.Log, topics...); err != nil {
		return nil, err
	}
	set := erasure.Set{}.With(s.request)
	for _, declared := range b.Streams {
		if s.filters[declared.Name], err = erasure.NewFilter(set, declared.Spec, s.subjects[declared.Name]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *search) run(ctx context.Context) error {
	logs := s.logs()
	for _, declared := range s.Streams {
		if s.filters[declared.Name] == nil {
			continue
		}
		if err := s.stream(ctx, declared, logs[logName{declared.Namespace, declared.Spec.BackendRef.Name}]); err != nil {
			return fmt.Errorf("searching stream/%s: %w", declared.Name, err)
		}
	}
	for _, t := range s.Workloads {
		err := t.Search(ctx, s.request, s.filters, func(sort string, item jsontext.Value) error {
			return s.yield(protocol.Held{Resource: t.Definition.String(), Type: sort, Data: item})
		})
		if err != nil {
			return fmt.Errorf("searching %s: %w", t.Definition, err)
		}
	}
	return nil
}

func (s *search) stream(ctx context.Context, declared workload.Stream, log *history.Erasures) error {
	hidden, err := log.Filter(ctx, declared)
	if err != nil {
		return err
	}
	asErased := declared
	asErased.Spec.Subjects = nil // the ledger has those that earlier requests went by
	purged, err := log.Filter(ctx, asErased)
	if err != nil {
		return err
	}
	if err := s.events(ctx, declared, hidden, purged); err != nil {
		return err
	}
	return s.rejects(ctx, declared, hidden)
}

// events reads the topic before the archives, so that none is missed that moves from the one to the others.
// It passes over Kafka's copy of all that earlier requests have hidden. An archive may still hold some of that,
// as it has not purged by the subjects that were declared since.
func (s *search) events(ctx context.Context, declared workload.Stream, hidden, purged *erasure.Filter) error {
	filter, ledger, days := s.filters[declared.Name], s.ledgers[declared.Name], map[calendar.Span]bool{}
	found := &places{inTopic: map[partition]stream.Offset{}}
	take := func(record *workload.Archived) error {
		days[calendar.SecondOf(record.Time).Align(unix.Day)] = true
		covers := func(f *erasure.Filter) bool {
			return f.Covers(record.Value, record.Tenant, record.Time, record.Arrival)
		}
		if !found.isNew(record, covers(hidden)) || covers(purged) || ledger.Supersedes(record) {
			return nil
		}
		held := protocol.Held{Resource: "stream/" + declared.Name, Type: "event", Data: record.Value}
		if !ledger.Counts(record) {
			held.Type = "replaced event"
		}
		return s.yield(held)
	}
	if err := history.FindErased(ctx, s.Log, s.Registry, declared, filter, 0, func(record *workload.Archived, _ *event.Event) error { return take(record) }); err != nil {
		return err
	}
	wanted := workload.Selection{Spans: calendar.Spans{calendar.AllTime}}
	if declared.Spec.TenantField != "" {
		wanted.Tenant = s.tenant
	}
	if !s.whole {
		wanted.Needs = func(member string) bool {
			return member == "timestamp" || filter.Needs(member) || hidden.Needs(member)
		}
	}
	archives := slices.DeleteFunc(slices.Clone(s.Workloads), func(t restate.Target) bool {
		return kindOf(t).Archive == nil || t.Description.Inputs[0].Stream != declared.Name
	})
	if found.pastTopic = true; len(archives) > 1 {
		found.archived = map[place]bool{}
	}
	for _, t := range archives {
		archive, err := kindOf(t).Archive(t.Definition, t.Kinds)
		if err != nil {
			return err
		}
		err = archive.Read(ctx, t.Backend, wanted, func(record *workload.Archived) error {
			if !filter.Covers(record.Value, record.Tenant, record.Time, record.Arrival) {
				return nil
			}
			return take(record)
		})
		if err != nil {
			return err
		}
	}
	s.request.Days[declared.Name] = calendar.SpansOf(slices.Collect(maps.Keys(days))...).Coarsen(maxSpans)
	return nil
}

// places tells the records that have been met before.
type places struct {
	// inTopic has the first offset that was met in each partition. The topic had all that follow.
	inTopic   map[partition]stream.Offset
	pastTopic bool
	// archived is nil unless there are several archives.
	archived map[place]bool
}

type partition struct {
	topicID string
	number  int32
}

type place struct {
	partition
	offset stream.Offset
}

// isNew meets a hidden record only in an archive.
func (p *places) isNew(record *workload.Archived, hidden bool) bool {
	at := place{partition{record.TopicID, record.Partition}, record.Offset}
	first, met := p.inTopic[at.partition]
	switch {
	case !p.pastTopic:
		if !met {
			p.inTopic[at.partition] = at.offset
		}
		return !hidden
	case met && at.offset >= first && !hidden || p.archived[at]:
		return false
	case p.archived != nil:
		p.archived[at] = true
	}
	return true
}

func (s *search) rejects(ctx context.Context, declared workload.Stream, hidden *erasure.Filter) error {
	name := declared.Rejects().Name
	topic, err := s.Log.Describe(ctx, name)
	if err != nil {
		return err
	}
	schema, err := event.NewSchema(declared.Spec)
	if err != nil {
		return err
	}
	decoder, filter := schema.NewDecoder(), s.filters[declared.Name]
	for partition, bounds := range topic.Partitions {
		err := stream.Scan(ctx, s.Log, name, int32(partition), bounds, func(record stream.Record) error {
			var r reject.Reject
			if json.Unmarshal(record.Value, &r) != nil || !r.Erased(filter, decoder) || r.Erased(hidden, decoder) {
				return nil
			}
			// One that cannot be read is erased if it has the id anywhere, so it may be a stranger's.
			if s.whole && (r.Tenant != s.tenant && s.request.Tenant != erasure.AllTenants || !filter.Reads([]byte(r.Event))) {
				return nil
			}
			return s.yield(protocol.Held{Resource: "stream/" + declared.Name, Type: "reject", Data: record.Value})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
