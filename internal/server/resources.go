package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/progress"
)

// measureTimeout keeps the list of resources quick during an outage.
const measureTimeout = 3 * time.Second

// Resource is an entry of /v1/resources.
type Resource struct {
	// Kind is "stream", or a workload's short kind such as "cube".
	Kind      string   `json:"kind"`
	Name      string   `json:"name"`
	Path      string   `json:"path"`
	PerTenant bool     `json:"perTenant"`
	Routes    []string `json:"routes"`
	// Streams are those that a workload reads or writes.
	Streams   []string `json:"streams,omitempty"`
	Suspended bool     `json:"suspended,omitempty"`
	// State covers all tenants, so a token with a tenant is not shown it.
	State *State `json:"state,omitempty"`
	// Error is why the resource is not served, or its state is unknown.
	Error string `json:"error,omitempty"`
}

// State is how far a workload has come.
type State struct {
	LagEvents      int64   `json:"lagEvents"`
	LagSeconds     float64 `json:"lagSeconds"`
	RejectedEvents int64   `json:"rejectedEvents"`
	LostEvents     int64   `json:"lostEvents"`
	LastLoss       string  `json:"lastLoss,omitempty"`
}

// Resources is the answer of /v1/resources.
type Resources struct {
	Resources []*Resource `json:"resources"`
}

func (c *served) list(w http.ResponseWriter, r *http.Request, token *Token) error {
	if !c.loaded {
		return errNotLoaded
	}
	withState, err := httpapi.Boolean(r.URL.Query(), "state", true)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), measureTimeout)
	defer cancel()
	answer := Resources{Resources: []*Resource{}}
	var measuring sync.WaitGroup
	for _, res := range c.resources {
		if !token.covers(res.String()) || token.Tenant != "" && !res.perTenant {
			continue
		}
		entry := &Resource{Kind: res.kind, Name: res.name, Path: res.path, PerTenant: res.perTenant, Routes: res.operations(), Suspended: res.suspended}
		answer.Resources = append(answer.Resources, entry)
		switch {
		case res.broken != nil:
			entry.Error = res.broken.Error()
		case res.definition != nil:
			if entry.Streams = slices.Sorted(maps.Keys(res.definition.Streams)); withState && token.Tenant == "" {
				measuring.Go(func() { res.measure(ctx, entry) })
			}
		}
	}
	measuring.Wait()
	return httpapi.Answer(w, answer)
}

func (res *resource) measure(ctx context.Context, entry *Resource) {
	report, err := progress.Measure(ctx, res.backend, res.description.Inputs)
	if err != nil {
		entry.Error = explain(err).Detail
		return
	}
	entry.State = &State{
		LagEvents: report.LagEvents, LagSeconds: report.LagSeconds,
		RejectedEvents: report.Rejected, LostEvents: report.Lost, LastLoss: report.LastLoss,
	}
}
