package document

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// maxAhead bounds how far in the future a write may be, since until then it beats all others.
const maxAhead = time.Hour

func checkID(id string) error {
	if !storable(id) {
		return problem.Invalid.Errorf("%.80q is no id; give one of 1 to %d bytes of UTF-8, percent-encoded in a URL", id, maxIDBytes)
	}
	return nil
}

// Service is a document store's operations on one backend. A tenant is empty unless the store is PerTenant.
// It is safe for concurrent use.
type Service struct {
	documents *Documents
	keyspace  store.Keyspace
}

// Open does no I/O.
func (d *Documents) Open(backend workload.Backend) *Service { return &Service{d, backend.Keyspace} }

// Document is a document in an answer.
type Document struct {
	ID         string            `json:"id"`
	Document   json.RawMessage   `json:"document"`
	Provenance map[string]Origin `json:"provenance"`
	Sources    map[string]Part   `json:"sources"`
}

// Part is what one source has said of a document.
type Part struct {
	State State           `json:"state"`
	Time  time.Time       `json:"time"`
	Part  json.RawMessage `json:"part,omitempty"`
}

func (d *Documents) show(id string, doc *document) (Document, error) {
	s := Document{ID: id, Sources: map[string]Part{}}
	for _, p := range doc.parts {
		each := Part{State: p.state, Time: p.time.Time()}
		if p.state == Present {
			each.Part = p.appendJSON(nil)
		}
		s.Sources[p.source] = each
	}
	m, err := d.rules.merge(doc)
	if err == nil {
		s.Document, s.Provenance = m.root.appendJSON(nil), m.provenance
	}
	return s, err
}

// Get returns one document, or problem.NotFound.
func (a *Service) Get(ctx context.Context, tenant, id string) (Document, error) {
	if err := checkID(id); err != nil {
		return Document{}, err
	}
	doc, err := a.documents.read(ctx, a.keyspace, ref{tenant, id})
	if err != nil {
		return Document{}, err
	}
	if doc.exists() {
		return a.documents.show(id, doc)
	}
	var gone string
	for _, p := range doc.parts {
		gone += ", and that of " + p.source + " is " + string(p.state)
	}
	if doc.deleted != 0 {
		gone += ", and since it was deleted only a write with a time after " + doc.deleted.Time().Format(time.RFC3339Nano) + " counts"
	}
	return Document{}, problem.NotFound.Errorf("the document %.80q has no part%s; check the id, or PUT a source's part", id, gone)
}

// Change names one source's part of a document.
type Change struct {
	Tenant, ID, Source string
	// Time is when the source knew what it says. Nil is now.
	Time *time.Time
}

func (c Change) ref() ref { return ref{c.Tenant, c.ID} }

// Put replaces a part with a JSON object.
func (a *Service) Put(ctx context.Context, c Change, part jsontext.Value) error {
	whole, err := a.withObject(c, part)
	if err != nil {
		return err
	}
	return a.apply(ctx, c.ref(), whole)
}

// Patch changes a part by a JSON merge patch.
func (a *Service) Patch(ctx context.Context, c Change, patch jsontext.Value) error {
	whole, err := a.withObject(c, patch)
	if err != nil {
		return err
	}
	writes, err := flatten(nil, write{source: whole.source, time: whole.time, arrival: whole.arrival}, whole.value)
	if err != nil {
		return err
	}
	if err := checkRoom(ctx, a.keyspace, c.ref(), writes); err != nil {
		return err
	}
	return a.apply(ctx, c.ref(), writes...)
}

// Withdraw removes a part.
func (a *Service) Withdraw(ctx context.Context, c Change) error {
	removal, err := a.newWrite(c, remove)
	if err != nil {
		return err
	}
	return a.apply(ctx, c.ref(), removal)
}

func (a *Service) apply(ctx context.Context, r ref, writes ...write) error {
	var u update
	u.add(r, r.mutation(writes...))
	return u.apply(ctx, a.keyspace.Write)
}

// newWrite checks a change, and returns it as a write of a whole part.
func (a *Service) newWrite(c Change, does action) (write, error) {
	if err := checkID(c.ID); err != nil {
		return write{}, err
	}
	var sources []string
	for _, s := range a.documents.sources {
		sources = append(sources, s.name)
	}
	if !slices.Contains(sources, c.Source) {
		return write{}, problem.NotFound.Errorf("there is no source %.80q; use one of %s, or add it to spec.sources", c.Source, strings.Join(sources, ", "))
	}
	now := a.documents.now()
	known := *cmp.Or(c.Time, &now)
	if known.Year() < 1974 || known.After(now.Add(maxAhead)) {
		return write{}, problem.Invalid.Errorf("time is %s; give one from 1974 until %v from now, and a number in epoch milliseconds", known.UTC().Format(time.RFC3339), maxAhead)
	}
	return write{source: c.Source, action: does, time: unix.MicrosOf(known), arrival: unix.MicrosOf(now)}, nil
}

func (a *Service) withObject(c Change, object jsontext.Value) (write, error) {
	w, err := a.newWrite(c, set)
	if err != nil {
		return w, err
	}
	w.value = object.Clone()
	if err := w.value.Format(jsontext.PreserveRawStrings(true)); err != nil {
		return w, problem.Invalid.Errorf("the body is not valid JSON (%v); send one JSON object", err)
	}
	if w.value.Kind() != '{' {
		return w, problem.Invalid.Errorf("a part is a JSON object, and the body is not; put the value in a field, or withdraw the part with DELETE")
	}
	return w, nil
}

// Delete removes a document's rows. It leaves one, which hides what a replay or a slow source writes of an earlier time.
func (a *Service) Delete(ctx context.Context, tenant, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	r := ref{tenant, id}
	stored, err := readWrites(ctx, a.keyspace, r)
	if err != nil {
		return err
	}
	latest := unix.MicrosOf(a.documents.now())
	for _, each := range stored {
		latest = max(latest, each.time)
	}
	var u update
	u.add(r, r.mutation(write{action: remove, time: latest + 1}))
	u.parts = append(u.parts, store.Mutation{Table: parts, Partition: r.key(), Timestamp: latest, Delete: true})
	return u.apply(ctx, a.keyspace.Write)
}
