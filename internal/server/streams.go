package server

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/files"
	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/workload"
)

const defaultLimit = 100

// streamAPI is the routes of one stream.
type streamAPI struct {
	options  Options
	declared workload.Stream
	stream   *ingest.Stream
	fields   []string
	intake   *intake
}

func (a *streamAPI) routes() []route {
	write, read := []workload.Scope{workload.ScopeWrite}, []workload.Scope{workload.ScopeReadRaw}
	return []route{
		{method: http.MethodGet, path: "", scopes: slices.Concat(write, read), tenant: anyTenant, handle: a.describe},
		{method: http.MethodPost, path: "/events", scopes: write, tenant: anyTenant, handle: a.write},
		{method: http.MethodGet, path: "/events", scopes: read, tenant: oneTenant, handle: a.events},
		{method: http.MethodGet, path: "/rejects", scopes: read, tenant: oneTenant, handle: a.rejects},
	}
}

// StreamInfo is what a sender needs to know of a stream.
type StreamInfo struct {
	Name string                   `json:"name"`
	Spec v1alpha1.EventStreamSpec `json:"spec"`
	// Fields are those that its workloads read.
	Fields []string `json:"fields"`
	// TopicID differs between a topic and any other, also of the same name.
	TopicID string `json:"topicId"`
	// Cursor follows all that the stream holds now.
	Cursor string `json:"cursor"`
}

func (a *streamAPI) describe(w http.ResponseWriter, r *http.Request, _ call) error {
	if _, err := httpapi.Parameters(r); err != nil {
		return err
	}
	topic, err := a.options.Log.Describe(r.Context(), a.declared.Topic().Name)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, StreamInfo{
		Name: a.declared.Name, Spec: a.declared.Spec, Fields: a.fields, TopicID: topic.ID, Cursor: ingest.EndOf(topic).String(),
	})
}

func (a *streamAPI) write(w http.ResponseWriter, r *http.Request, call call) error {
	query, err := httpapi.Parameters(r, "wait", "since")
	if err != nil {
		return err
	}
	wait, err := httpapi.Boolean(query, "wait", false)
	if err != nil {
		return err
	}
	request, err := readRequest(r, query)
	if err != nil {
		return err
	}
	if a.declared.Spec.Suspend && r.ContentLength != 0 {
		return a.suspended()
	}
	request.Tenant = call.tenant
	result, err := a.stream.Write(r.Context(), request)
	if err != nil {
		return err
	}
	if a.count(result); wait {
		if err := a.intake.Await(r.Context(), a.declared.Topic().Name, result.Accepted); err != nil {
			return err
		}
	}
	return httpapi.Answer(w, result)
}

func (a *streamAPI) suspended() error {
	return problem.New(http.StatusServiceUnavailable, "stream/%s is suspended, and takes no events until its spec.suspend is false", a.declared.Name)
}

func (a *streamAPI) count(result ingest.Result) {
	ingestedTotal.WithLabelValues(a.declared.Name, "accepted").Add(float64(result.Accepted))
	ingestedTotal.WithLabelValues(a.declared.Name, "rejected").Add(float64(result.Rejected))
}

func readRequest(r *http.Request, query url.Values) (ingest.Request, error) {
	request := ingest.Request{Body: r.Body, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	if r.ContentLength > ingest.MaxBodyBytes {
		return request, ingest.ErrBodyTooLarge
	}
	if _, err := httpapi.Gzipped(r); err != nil { // the reader knows gzip by its first bytes
		return request, err
	}
	mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // what it cannot read counts as absent
	request.HeaderFirst = options["header"] == "present"
	switch mediaType {
	case "text/csv", "application/csv":
		request.Format = files.CSV
	case "text/tab-separated-values", "text/tsv":
		request.Format = files.TSV
	case "", "text/plain", "application/octet-stream", "application/gzip", "application/x-www-form-urlencoded": // tools' defaults
		request.Format = files.JSON
	default:
		if request.Format = files.JSON; !strings.Contains(mediaType, "json") {
			return request, problem.New(http.StatusUnsupportedMediaType, "Content-Type is %.100q; send the events as the body itself, "+
				"as application/json, application/x-ndjson, text/csv or text/tab-separated-values", mediaType)
		}
	}
	var err error
	if request.Since, err = ingest.ParseCursor(query.Get("since")); request.Since != nil && request.IdempotencyKey == "" {
		return request, problem.BadRequest("since= finds the events of an earlier try by its Idempotency-Key; send that header too")
	}
	return request, err
}

// Listing is the answer of the routes that list events or rejects. It has one of the two.
type Listing struct {
	Events    []json.RawMessage `json:"events,omitzero"`
	Rejects   []json.RawMessage `json:"rejects,omitzero"`
	Cursor    string            `json:"cursor"`
	Truncated bool              `json:"truncated"`
}

func (a *streamAPI) events(w http.ResponseWriter, r *http.Request, call call) error {
	page, err := list(r, call, a.stream.Events)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, Listing{Events: page.Items, Cursor: page.Cursor.String(), Truncated: page.Truncated})
}

func (a *streamAPI) rejects(w http.ResponseWriter, r *http.Request, call call) error {
	page, err := list(r, call, a.stream.Rejects)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, Listing{Rejects: page.Items, Cursor: page.Cursor.String(), Truncated: page.Truncated})
}

func list(r *http.Request, call call, read func(context.Context, ingest.Listing) (ingest.Page, error)) (ingest.Page, error) {
	query, err := httpapi.Parameters(r, "limit", "cursor")
	if err != nil {
		return ingest.Page{}, err
	}
	listing := ingest.Listing{Tenant: call.tenant, Unowned: call.token.Tenant == ""}
	if listing.Limit, err = httpapi.Count(query, "limit", defaultLimit, ingest.MaxLimit); err != nil {
		return ingest.Page{}, err
	}
	if listing.After, err = ingest.ParseCursor(query.Get("cursor")); err != nil {
		return ingest.Page{}, err
	}
	return read(r.Context(), listing)
}
