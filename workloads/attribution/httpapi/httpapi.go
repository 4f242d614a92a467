// Package httpapi serves the operations of package attribution over HTTP.
package httpapi

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads/attribution"
)

//go:embed openapi.yaml
var description []byte

// Kind returns the kind with its routes.
func Kind() adapter.Kind {
	return adapter.Serve(attribution.Kind(), routes, adapter.API{Path: "attribution", OpenAPI: description})
}

// maxModelBytes has room for the longest expressions that a spec may have.
const maxModelBytes = 32 << 10

func routes(a *attribution.Attribution, backend workload.Backend) []adapter.Route {
	h := handlers{a.Open(backend)}
	return adapter.WithIDs(
		adapter.On(http.MethodGet, "/conversions/{id}", protocol.ScopeReadRaw, adapter.JSON(h.explain), "match"),
		adapter.On(http.MethodPost, "/conversions/{id}/try", protocol.ScopeReadRaw, adapter.JSON(h.try), "match"),
		adapter.On(http.MethodGet, "/visitors/{id}", protocol.ScopeReadRaw, adapter.JSON(h.history), "from", "to", "limit"),
		adapter.On(http.MethodDelete, "/visitors/{id}", protocol.ScopeErase, adapter.NoContent(h.erase)),
	)
}

type handlers struct{ *attribution.Service }

func readRef(r *adapter.Request) (attribution.ConversionRef, error) {
	match, err := adapter.Count(r.Query, "match", 1, attribution.MaxMatches)
	return attribution.ConversionRef{Tenant: r.Tenant, ID: r.ID(), Match: match}, err
}

func (h handlers) explain(r *adapter.Request) (attribution.Explanation, error) {
	ref, err := readRef(r)
	if err != nil {
		return attribution.Explanation{}, err
	}
	return h.Explain(r.Context(), ref)
}

func (h handlers) try(r *adapter.Request) (attribution.Explanation, error) {
	model, err := readModel(r)
	if err != nil {
		return attribution.Explanation{}, err
	}
	ref, err := readRef(r)
	if err != nil {
		return attribution.Explanation{}, err
	}
	return h.Try(r.Context(), ref, model)
}

func readModel(r *adapter.Request) (model v1alpha1.CreditModel, _ error) {
	const example = `send one model as JSON, such as {"type": "timeDecay", "halfLife": "2d"}`
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxModelBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return model, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(err, decoder.Decode(&model)); err != nil {
		return model, problem.Invalid.Errorf("the body cannot be read (%v); %s", err, example)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return model, problem.Invalid.Errorf("the body goes on after the model; %s", example)
	}
	return model, nil
}

func (h handlers) history(r *adapter.Request) (attribution.History, error) {
	limit, err := adapter.Count(r.Query, "limit", attribution.DefaultLimit, attribution.MaxLimit)
	if err != nil {
		return attribution.History{}, err
	}
	span, err := calendar.ParseSpan(r.Query.Get("from"), r.Query.Get("to"), time.UTC, time.Now())
	if err != nil {
		return attribution.History{}, err
	}
	return h.History(r.Context(), r.Tenant, r.ID(), span, limit)
}

func (h handlers) erase(r *adapter.Request) error { return h.Erase(r.Context(), r.Tenant, r.ID()) }
