package server

import (
	"context"
	"net/http"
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
	Streams []string `json:"streams,omitempty"`
	// Reads and Emits divide the Streams. Uses are the workloads that it asks, such as "graph/people".
	Reads     []string `json:"reads,omitempty"`
	Emits     []string `json:"emits,omitempty"`
	Uses      []string `json:"uses,omitempty"`
	Outline   *Outline `json:"outline,omitempty"`
	Suspended bool     `json:"suspended,omitempty"`
	// State and Volume cover all tenants, so a token with a tenant is shown neither.
	State  *State  `json:"state,omitempty"`
	Volume *Volume `json:"volume,omitempty"`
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

// Volume counts the records that a stream and its rejects have ever taken, with any repeats.
type Volume struct {
	Events  int64 `json:"events"`
	Rejects int64 `json:"rejects"`
}

// Resources is the answer of /v1/resources.
type Resources struct {
	Resources []*Resource `json:"resources"`
	// Tenants are the token's own, or some that are known to have data.
	Tenants []string `json:"tenants,omitempty"`
}

func (s *Server) list(c *served, w http.ResponseWriter, r *http.Request, token *Token) error {
	if !c.loaded {
		return errNotLoaded
	}
	query, err := httpapi.Parameters(r, "state")
	if err != nil {
		return err
	}
	withState, err := httpapi.Boolean(query, "state", true)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), measureTimeout)
	defer cancel()
	answer := Resources{Resources: []*Resource{}, Tenants: s.options.Tenants}
	if token.Tenant != "" {
		answer.Tenants, withState = []string{token.Tenant}, false
	}
	var measuring sync.WaitGroup
	for _, res := range c.resources {
		if !token.covers(res.String()) || token.Tenant != "" && !res.perTenant {
			continue
		}
		entry := &Resource{Kind: res.kind, Name: res.name, Path: res.path, PerTenant: res.perTenant, Routes: res.operations(), Suspended: res.suspended}
		answer.Resources = append(answer.Resources, entry)
		if res.broken != nil {
			entry.Error = res.broken.Error()
			continue
		}
		if res.definition != nil {
			res.describeWorkload(entry)
		}
		if withState {
			measuring.Go(func() {
				if err := res.measure(ctx, entry); err != nil {
					entry.Error = explain(err).Detail
				}
			})
		}
	}
	measuring.Wait()
	return httpapi.Answer(w, answer)
}

func (res *resource) measure(ctx context.Context, entry *Resource) (err error) {
	if res.stream != nil {
		entry.Volume, err = res.stream.volume(ctx)
		return err
	}
	report, err := progress.Measure(ctx, res.backend, res.description.Inputs)
	if err == nil {
		entry.State = &State{
			LagEvents: report.LagEvents, LagSeconds: report.LagSeconds,
			RejectedEvents: report.Rejected, LostEvents: report.Lost, LastLoss: report.LastLoss,
		}
	}
	return err
}

func (a *streamAPI) volume(ctx context.Context) (*Volume, error) {
	var v Volume
	for name, count := range map[string]*int64{a.declared.Topic().Name: &v.Events, a.declared.Rejects().Name: &v.Rejects} {
		topic, err := a.options.Log.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, bounds := range topic.Partitions {
			*count += bounds.End
		}
	}
	return &v, nil
}
