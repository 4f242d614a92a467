package tracing

import (
	"net/http"
	"net/url"
	"strings"

	json "github.com/go-json-experiment/json"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/workload"
)

type api struct {
	*traces
	workload.Backend
}

// request is a read whose parameters are all known.
type request struct {
	*http.Request
	query  url.Values
	tenant string
}

func (t *traces) Routes(backend workload.Backend) []workload.Route {
	a := api{t, backend}
	return []workload.Route{
		{Method: http.MethodPost, Path: "/api/v2/spans", Scope: workload.ScopeWrite, Handle: a.receiveZipkin},
		{Method: http.MethodPost, Path: "/v1/traces", Scope: workload.ScopeWrite, Handle: a.receiveOTLP},
		read("/services", a.list(service, "")),
		read("/spans", a.list(spanName, "serviceName"), "serviceName"),
		read("/remoteServices", a.list(remoteService, "serviceName"), "serviceName"),
		read("/autocompleteKeys", func(w http.ResponseWriter, _ request) error { return httpapi.Answer(w, t.indexed) }),
		read("/autocompleteValues", a.list(tagValue, "key"), "key"),
		read("/trace/{id}", a.one),
		read("/traceMany", a.many, "traceIds"),
		read("/traces", a.find, "serviceName", "remoteServiceName", "spanName", "annotationQuery", "minDuration", "maxDuration", "endTs", "lookback", "limit"),
		read("/dependencies", a.graph, "endTs", "lookback"),
	}
}

func read(path string, handle func(http.ResponseWriter, request) error, parameters ...string) workload.Route {
	return workload.Route{Method: http.MethodGet, Path: "/api/v2" + path, Scope: workload.ScopeReadRaw,
		Handle: func(w http.ResponseWriter, r *http.Request, tenant string) error {
			query, err := httpapi.Parameters(r, parameters...)
			if err != nil {
				return err
			}
			return handle(w, request{r, query, tenant})
		}}
}

// list serves the names of one class. A parameter, if there is one, says whose.
func (a api) list(c class, parameter string) func(http.ResponseWriter, request) error {
	return func(w http.ResponseWriter, r request) error {
		if parameter != "" && !r.query.Has(parameter) {
			return problem.BadRequest("%s= is missing; add it", parameter)
		}
		of := r.query.Get(parameter)
		if c != tagValue {
			of = strings.ToLower(of)
		}
		names, err := readList(r.Context(), a.Keyspace, digestOf(r.tenant, c, of, ""), a.listed)
		if err != nil {
			return err
		}
		return httpapi.Answer(w, names)
	}
}

func (t *trace) json() ([]byte, error) {
	if t.truncated {
		t.spans[0].Tags = t.spans[0].Tags.with(truncatedTag, "the trace is over the limits, and its later spans were dropped")
	}
	return json.Marshal(t.spans, lenient)
}

// byID returns those of some traces that exist, in the order of their ids.
func (a api) byID(r request, texts ...string) ([]hit, error) {
	if len(texts) > maxLimit {
		return nil, problem.BadRequest("there are more than %d ids; ask for fewer at once", maxLimit)
	}
	var ids []traceID
	asked := map[traceID]bool{}
	for _, text := range texts {
		var id traceID
		if err := id.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return nil, problem.BadRequest("%v", err)
		}
		if !asked[id] {
			asked[id], ids = true, append(ids, id)
		}
	}
	found := hits{limit: len(ids)}
	err := a.fetch(r.Context(), a.Keyspace, r.tenant, ids, func(i int, t *trace) error { return found.add(place{start: -int64(i)}, t) })
	return found.all, err
}

func (a api) one(w http.ResponseWriter, r request) error {
	found, err := a.byID(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return problem.New(http.StatusNotFound, "there is no trace %s; it may not have been flushed yet, or have been sampled out or expired", r.PathValue("id"))
	}
	return send(w, found[0].json)
}

func (a api) many(w http.ResponseWriter, r request) error {
	if r.query.Get("traceIds") == "" {
		return problem.BadRequest("traceIds= is missing; list the traces' ids with commas between")
	}
	found, err := a.byID(r, strings.Split(r.query.Get("traceIds"), ",")...)
	if err != nil {
		return err
	}
	return sendAll(w, found)
}

func (a api) find(w http.ResponseWriter, r request) error {
	c, err := readCriteria(r.query, a.now())
	if err != nil {
		return err
	}
	found, err := a.search(r.Context(), a.Keyspace, r.tenant, c)
	if err != nil {
		return err
	}
	return sendAll(w, found)
}

func (a api) graph(w http.ResponseWriter, r request) error {
	times, err := readTimes(r.query, a.now())
	if err != nil {
		return err
	}
	found, err := a.dependencies(r.Context(), a.Keyspace, r.tenant, times)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, found)
}

func sendAll(w http.ResponseWriter, found []hit) error {
	parts := [][]byte{[]byte("[")}
	for i, each := range found {
		parts = append(parts, []byte(","[:min(i, 1)]), each.json)
	}
	return send(w, append(parts, []byte("]"))...)
}

func send(w http.ResponseWriter, parts ...[]byte) error {
	w.Header().Set("Content-Type", "application/json")
	for _, part := range parts {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
