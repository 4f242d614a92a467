package document

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

// maxAhead bounds how far in the future a write may be, since until then it beats all others.
const maxAhead = time.Hour

type api struct {
	*documents
	keyspace store.Keyspace
	intake   workload.Intake
}

// request is a call about one document.
type request struct {
	*http.Request
	ref
	query url.Values
}

func (d *documents) Routes(backend workload.Backend) []workload.Route {
	a := api{d, backend.Keyspace, backend.Intake}
	routes := []workload.Route{
		{Method: http.MethodGet, Scope: workload.ScopeReadRaw, Handle: a.list},
		{Method: http.MethodPost, Scope: workload.ScopeReadRaw, Handle: a.fetchPosted},
	}
	for _, path := range httpapi.IDPaths {
		routes = append(routes,
			route(http.MethodGet, path, workload.ScopeReadRaw, a.get),
			route(http.MethodDelete, path, workload.ScopeErase, a.delete),
			route(http.MethodPut, path+"/sources/{source}", workload.ScopeWrite, a.change, "time"),
			route(http.MethodPatch, path+"/sources/{source}", workload.ScopeWrite, a.change, "time"),
			route(http.MethodDelete, path+"/sources/{source}", workload.ScopeWrite, a.change, "time"))
	}
	return routes
}

func route(method, path string, scope workload.Scope, handle func(http.ResponseWriter, request) error, parameters ...string) workload.Route {
	return workload.Route{Method: method, Path: path, Scope: scope, Handle: func(w http.ResponseWriter, r *http.Request, tenant string) error {
		query, err := httpapi.Parameters(r, parameters...)
		if err != nil {
			return err
		}
		if err := checkID(httpapi.ID(r)); err != nil {
			return err
		}
		return handle(w, request{r, ref{tenant, httpapi.ID(r)}, query})
	}}
}

func checkID(id string) error {
	if !storable(id) {
		return problem.BadRequest("%.80q is no id; give one of 1 to %d bytes of UTF-8, percent-encoded in a URL", id, maxIDBytes)
	}
	return nil
}

// shown is a document in an answer.
type shown struct {
	ID         string               `json:"id"`
	Document   json.RawMessage      `json:"document"`
	Provenance map[string]origin    `json:"provenance"`
	Sources    map[string]shownPart `json:"sources"`
}

type shownPart struct {
	State state           `json:"state"`
	Time  time.Time       `json:"time"`
	Part  json.RawMessage `json:"part,omitempty"`
}

func (d *documents) show(id string, doc *document) (shown, error) {
	s := shown{ID: id, Sources: map[string]shownPart{}}
	for _, p := range doc.parts {
		each := shownPart{State: p.state, Time: timeOf(p.time)}
		if p.state == present {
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

func (a api) get(w http.ResponseWriter, r request) error {
	doc, err := a.read(r.Context(), a.keyspace, r.ref)
	if err != nil {
		return err
	}
	if !doc.exists() {
		var gone string
		for _, p := range doc.parts {
			gone += ", and that of " + p.source + " is " + string(p.state)
		}
		if doc.deleted != 0 {
			gone += ", and since it was deleted only a write with a time after " + timeOf(doc.deleted).Format(time.RFC3339Nano) + " counts"
		}
		return problem.New(http.StatusNotFound, "the document %.80q has no part%s; check the id, or PUT a source's part", r.id, gone)
	}
	answer, err := a.show(r.id, doc)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, answer)
}

// change replaces, patches or withdraws a source's part.
func (a api) change(w http.ResponseWriter, r request) error {
	whole, err := a.readWrite(r)
	if err != nil {
		return err
	}
	writes := []write{whole}
	if r.Method == http.MethodPatch {
		if writes, err = flatten(nil, write{source: whole.source, time: whole.time, arrival: whole.arrival}, whole.value); err != nil {
			return err
		}
		if err := checkRoom(r.Context(), a.keyspace, r.ref, writes); err != nil {
			return err
		}
	}
	var u update
	u.add(r.ref, r.mutation(writes...))
	return a.finish(w, r, &u)
}

func (a api) finish(w http.ResponseWriter, r request, u *update) error {
	if err := u.apply(r.Context(), a.keyspace); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// readWrite reads a request as a write of a whole part.
func (a api) readWrite(r request) (write, error) {
	now := a.now()
	w := write{source: r.PathValue("source"), action: remove, arrival: now.UnixMicro()}
	if !slices.ContainsFunc(a.sources, func(s source) bool { return s.name == w.source }) {
		var known []string
		for _, s := range a.sources {
			known = append(known, s.name)
		}
		return w, problem.New(http.StatusNotFound, "there is no source %.80q; use one of %s, or add it to spec.sources", w.source, strings.Join(known, ", "))
	}
	known, err := httpapi.Time("time", r.query.Get("time"), time.UTC, now, now)
	if err != nil {
		return w, err
	}
	if w.time = known.UnixMicro(); known.Year() < 1974 || known.After(now.Add(maxAhead)) {
		return w, problem.BadRequest("time is %s; give one from 1974 until %v from now, and a number in epoch milliseconds", known.UTC().Format(time.RFC3339), maxAhead)
	}
	if r.Method == http.MethodDelete {
		return w, nil
	}
	if w.value, err = httpapi.Text(r.Request, event.MaxBytes); err != nil {
		return w, err
	}
	if err := w.value.Format(jsontext.PreserveRawStrings(true)); err != nil {
		return w, problem.BadRequest("the body is not valid JSON (%v); send one JSON object", err)
	}
	if w.action = set; w.value.Kind() != '{' {
		return w, problem.BadRequest("a part is a JSON object, and the body is not; put the value in a field, or withdraw the part with DELETE")
	}
	return w, nil
}

// delete removes the document's rows. It leaves one, which hides what a replay or a slow source writes of an earlier time.
func (a api) delete(w http.ResponseWriter, r request) error {
	stored, err := readWrites(r.Context(), a.keyspace, r.ref)
	if err != nil {
		return err
	}
	through := a.now().UnixMicro()
	for _, each := range stored {
		through = max(through, each.time)
	}
	var u update
	u.add(r.ref, r.mutation(write{action: remove, time: through + 1}))
	u.parts = append(u.parts, store.Mutation{Table: parts, Partition: r.key(), Timestamp: through, Delete: true})
	return a.finish(w, r, &u)
}
