// Package adapter puts a kind's typed operations behind HTTP. It does what is the same for every kind: routes, ids,
// parameters, bodies and statuses. A kind's own httpapi package only says which operation each route calls.
package adapter

import (
	"bytes"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
)

// API describes a kind's part of the HTTP API.
type API struct {
	// Path is the kind's segment in URLs, such as "cubes".
	Path string
	// OpenAPI is YAML with the tags, paths and components that the kind adds to the API's description.
	OpenAPI []byte
	// Outline, if not nil, picks the part of a spec that /v1/resources shows. See OutlineOf.
	Outline func(spec json.RawMessage) (json.RawMessage, error)
}

// Kind is a kind with its part of the HTTP API.
type Kind struct {
	workload.Kind
	API
	// Open compiles a definition, and returns its routes on a backend. It does no I/O.
	Open func(workload.Definition, workload.Kinds, workload.Backend) (workload.Workload, []Route, error)
}

// Serve joins a kind with its routes, which are nil if it has none.
func Serve[W workload.Workload](kind workload.Typed[W], routes func(W, workload.Backend) []Route, api API) Kind {
	open := func(definition workload.Definition, kinds workload.Kinds, backend workload.Backend) (workload.Workload, []Route, error) {
		built, err := kind.Compile(definition, kinds)
		if err != nil || routes == nil {
			return built, nil, err
		}
		return built, routes(built, backend), nil
	}
	return Kind{Kind: kind.Kind, API: api, Open: open}
}

// Kinds is a list of kinds that can be served.
type Kinds []Kind

// Workloads leaves out the HTTP API.
func (all Kinds) Workloads() (kinds workload.Kinds) {
	for _, kind := range all {
		kinds = append(kinds, kind.Kind)
	}
	return kinds
}

// OutlineOf keeps the members of a spec that T has. Any token for the workload may read them, so T must leave out
// filters, expressions and blocked values, which can name people and tenants.
func OutlineOf[T any](spec json.RawMessage) (json.RawMessage, error) {
	var outline T
	if err := json.Unmarshal(spec, &outline); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err := codec.WriteJSON(&text, outline)
	return text.Bytes(), err
}
