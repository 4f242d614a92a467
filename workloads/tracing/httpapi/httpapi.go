// Package httpapi serves the operations of package tracing over HTTP.
package httpapi

import (
	"context"
	_ "embed"
	"net/http"
	"strings"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/tracing"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(tracing.Kind(), Routes, adapter.API{Path: "traces", OpenAPI: description})
}

// Routes returns those of one trace store: Zipkin's API, and OTLP's intake.
func Routes(t *tracing.Traces, backend workload.Backend) []adapter.Route {
	h := handlers{t.Open(backend)}
	read := func(path string, handle adapter.Handler, parameters ...string) adapter.Route {
		return adapter.On(http.MethodGet, "/api/v2"+path, protocol.ScopeReadRaw, handle, parameters...)
	}
	return []adapter.Route{
		adapter.On(http.MethodPost, "/api/v2/spans", protocol.ScopeWrite, adapter.Raw(h.receiveZipkin), "wait"),
		adapter.On(http.MethodPost, "/v1/traces", protocol.ScopeWrite, adapter.Raw(h.receiveOTLP), "wait"),
		read("/services", adapter.JSON(func(r *adapter.Request) ([]string, error) { return h.Services(r.Context(), r.Tenant) })),
		read("/spans", namesOf("serviceName", h.SpanNames), "serviceName"),
		read("/remoteServices", namesOf("serviceName", h.RemoteServices), "serviceName"),
		read("/autocompleteKeys", adapter.JSON(func(*adapter.Request) ([]string, error) { return h.TagKeys(), nil })),
		read("/autocompleteValues", namesOf("key", h.TagValues), "key"),
		read("/trace/{id}", adapter.Raw(h.one)),
		read("/traceMany", adapter.Raw(h.many), "traceIds"),
		read("/traces", adapter.Raw(h.search),
			"serviceName", "remoteServiceName", "spanName", "annotationQuery", "minDuration", "maxDuration", "endTs", "lookback", "limit"),
		read("/dependencies", adapter.JSON(h.dependencies), "endTs", "lookback"),
		adapter.On(http.MethodGet, "/config.json", protocol.ScopeReadRaw, adapter.JSON(configureUI)),
	}
}

// uiConfig is what Zipkin's UI fetches before it draws anything. It has defaults for the members that are left out.
type uiConfig struct {
	SearchEnabled bool `json:"searchEnabled"`
}

func configureUI(*adapter.Request) (uiConfig, error) { return uiConfig{SearchEnabled: true}, nil }

type handlers struct{ *tracing.Service }

// namesOf serves a list of names. A parameter says whose.
func namesOf(parameter string, list func(ctx context.Context, tenant, of string) ([]string, error)) adapter.Handler {
	return adapter.JSON(func(r *adapter.Request) ([]string, error) {
		if !r.Query.Has(parameter) {
			return nil, problem.Invalid.Errorf("%s= is missing; add it", parameter)
		}
		return list(r.Context(), r.Tenant, r.Query.Get(parameter))
	})
}

func (h handlers) one(r *adapter.Request) (adapter.Response, error) {
	found, err := h.Trace(r.Context(), r.Tenant, r.PathValue("id"))
	return adapter.Response{ContentType: "application/json", Body: [][]byte{found}}, err
}

func (h handlers) many(r *adapter.Request) (adapter.Response, error) {
	if r.Query.Get("traceIds") == "" {
		return adapter.Response{}, problem.Invalid.Errorf("traceIds= is missing; list the traces' ids with commas between")
	}
	found, err := h.Traces(r.Context(), r.Tenant, strings.Split(r.Query.Get("traceIds"), ","))
	return arrayOf(found), err
}

func (h handlers) search(r *adapter.Request) (adapter.Response, error) {
	search, err := readSearch(r.Query)
	if err != nil {
		return adapter.Response{}, err
	}
	found, err := h.Search(r.Context(), r.Tenant, search)
	return arrayOf(found), err
}

func (h handlers) dependencies(r *adapter.Request) ([]tracing.Dependency, error) {
	period, err := readPeriod(r.Query)
	if err != nil {
		return nil, err
	}
	return h.Dependencies(r.Context(), r.Tenant, period)
}

func arrayOf(traces []tracing.Trace) adapter.Response {
	pieces := [][]byte{[]byte("[")}
	for i, trace := range traces {
		pieces = append(pieces, []byte(","[:min(i, 1)]), trace)
	}
	return adapter.Response{ContentType: "application/json", Body: append(pieces, []byte("]"))}
}
