package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// A tenant's first maxFields fields are listed, if their names have up to maxNameBytes.
const maxFields, maxNameBytes = 1000, 128

const fieldsFormat = 1

// reading is how the stream's present spec reads archived events.
type reading struct {
	input workload.Input
	// derived names the fields that the spec adds, and typed those that it gives a type. Derivation is a hash of how it does, and of how it types others.
	derived, typed []string
	derivation     int64
}

func newReading(spec v1alpha1.EventStreamSpec, input workload.Input) (r reading, err error) {
	if input.Schema, err = event.NewSchema(spec); err != nil {
		return r, err
	}
	input.Schema.SkipTime()
	for _, derived := range spec.Derive {
		r.derived = append(r.derived, derived.Name)
	}
	for _, typed := range spec.FieldTypes {
		r.typed = append(r.typed, string(typed.Name))
	}
	spelled, err := json.Marshal(v1alpha1.EventStreamSpec{Derive: spec.Derive, FieldTypes: spec.FieldTypes}, json.Deterministic(true))
	r.input, r.derivation = input, int64(xxh3.Hash(spelled)|1)
	return r, err
}

// fieldKinds has the sorts of value that a field was sent with, and those that the present spec makes of it.
type fieldKinds struct{ sent, added datatype.Kinds }

// fieldList is one tenant's fields, by name.
type fieldList map[string]*fieldKinds

func (l fieldList) add(name string, more fieldKinds) {
	if l[name] == nil && len(l) < maxFields {
		l[name] = &fieldKinds{}
	}
	if known := l[name]; known != nil {
		known.sent, known.added = known.sent|more.sent, known.added|more.added
	}
}

func (l fieldList) addAll(more fieldList) {
	for _, name := range slices.Sorted(maps.Keys(more)) {
		l.add(name, *more[name])
	}
}

// census finds the fields of records.
type census struct {
	reading
	perTenant bool
	decoder   *event.Decoder
	splitter  event.Splitter
	tenants   map[string]fieldList
	members   []member
}

type member struct {
	name  []byte
	kinds fieldKinds
}

func (r reading) newCensus(perTenant bool) *census {
	return &census{reading: r, perTenant: perTenant, decoder: r.input.Schema.NewDecoder(), tenants: map[string]fieldList{}}
}

func (c *census) add(record *workload.Archived) {
	ev, err := c.decoder.Decode(record.Value, record.Arrival)
	if err != nil { // the present spec rejects it, so no read gives it
		return
	}
	var tenant []byte
	if c.perTenant {
		tenant = record.Tenant
	}
	list := c.tenants[string(tenant)]
	if list == nil {
		list = fieldList{}
		c.tenants[string(tenant)] = list
	}
	c.members = c.members[:0]
	ev.Fields(&c.splitter, func(name, value []byte, added bool) {
		kinds, _ := ev.Sort(value, added)
		m := member{name, fieldKinds{sent: kinds}}
		if added {
			m.kinds = fieldKinds{added: kinds}
		}
		c.members = append(c.members, m)
	})
	for _, m := range c.members {
		if known := list[string(m.name)]; known != nil { // fast path
			known.sent, known.added = known.sent|m.kinds.sent, known.added|m.kinds.added
		} else if len(m.name) > 0 && len(m.name) <= maxNameBytes && !slices.Contains(m.name, 0) {
			list.add(string(m.name), m.kinds)
		}
	}
}

// of returns one tenant's fields, or everyone's.
func (c *census) of(tenant string) fieldList {
	if tenant != "" {
		return c.tenants[tenant]
	}
	all := fieldList{}
	for _, tenant := range slices.Sorted(maps.Keys(c.tenants)) {
		all.addAll(c.tenants[tenant])
	}
	return all
}

// store adds what the census has found to the table, and empties it. Those rows stay true whether or not the attempt wins.
func (c *census) store(ctx context.Context, keyspace store.Keyspace, timestamp unix.Micros) error {
	if len(c.tenants) == 0 {
		return nil
	}
	defer clear(c.tenants)
	c.tenants[""] = c.of("")
	return parallel.Each(ctx, parallelRequests, slices.Collect(maps.Keys(c.tenants)), func(ctx context.Context, tenant string) error {
		stored, err := c.load(ctx, keyspace, tenant)
		if err != nil {
			return err
		}
		m := store.Mutation{Table: fields, Partition: fieldsOf(tenant), Timestamp: timestamp}
		write := func(name string, derivation int64, known, found datatype.Kinds) {
			if found&^known != 0 {
				m.Rows = append(m.Rows, store.Row{Clustering: store.Key{store.Text(name), store.Int(derivation), store.Int(int(found))}, Value: []byte{fieldsFormat}})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(c.tenants[tenant])) {
			if stored.add(name, fieldKinds{}); stored[name] != nil {
				write(name, 0, stored[name].sent, c.tenants[tenant][name].sent)
				write(name, c.derivation, stored[name].added, c.tenants[tenant][name].added)
			}
		}
		if len(m.Rows) == 0 {
			return nil
		}
		return keyspace.Write(ctx, m)
	})
}

func fieldsOf(tenant string) store.Key { return store.Key{store.Int(0), store.Text(tenant)} }

// load returns the fields that the merged files have.
func (r reading) load(ctx context.Context, keyspace store.Reader, tenant string) (fieldList, error) {
	list := fieldList{}
	return list, keyspace.Read(ctx, store.Query{Table: fields, Partition: fieldsOf(tenant)}, func(row store.Row) error {
		switch kinds := datatype.Kinds(row.Clustering[2].Int); row.Clustering[1].Int {
		case 0:
			list.add(row.Clustering[0].Text, fieldKinds{sent: kinds})
		case r.derivation:
			list.add(row.Clustering[0].Text, fieldKinds{added: kinds})
		}
		return nil
	})
}

// kindsOf gives each field the kinds of the values that are read of it.
func (r reading) kindsOf(list fieldList) map[string]datatype.Kinds {
	kinds := map[string]datatype.Kinds{}
	for _, name := range r.derived {
		kinds[name] = 0
	}
	for name, known := range list {
		if kinds[name] = known.added; known.added == 0 && !slices.Contains(r.derived, name) {
			kinds[name] = known.sent
		}
	}
	return kinds
}
