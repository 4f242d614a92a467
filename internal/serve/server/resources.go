package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
)

// measureTimeout keeps the list of resources quick during an outage.
const measureTimeout = 3 * time.Second

func (s *Server) list(c *served, w http.ResponseWriter, r *http.Request, token *bearerToken) error {
	if !c.loaded {
		return errNotLoaded
	}
	query, err := adapter.Parameters(r, "state")
	if err != nil {
		return err
	}
	withState, err := adapter.Boolean(query, "state", true)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), measureTimeout)
	defer cancel()
	answer := protocol.Resources{Resources: []*protocol.Resource{}, Tenants: s.options.Tenants}
	if token.Tenant != "" {
		answer.Tenants, withState = []string{token.Tenant}, false
	}
	var measuring sync.WaitGroup
	for _, res := range c.resources {
		if !token.covers(res.String()) || token.Tenant != "" && !res.perTenant {
			continue
		}
		entry := &protocol.Resource{Kind: res.kind, Name: res.name, Path: res.path, PerTenant: res.perTenant, Routes: res.operations(), Suspended: res.suspended}
		answer.Resources = append(answer.Resources, entry)
		if res.broken != nil {
			entry.Error = res.broken.Error()
			continue
		}
		if res.definition != nil {
			res.describeWorkload(entry, s.options.Kinds)
		}
		if withState {
			measuring.Go(func() {
				if err := res.measure(ctx, entry); err != nil {
					entry.Error = adapter.Explain(err).Detail
				}
			})
		}
	}
	measuring.Wait()
	return adapter.Answer(w, answer)
}

func (res *resource) measure(ctx context.Context, entry *protocol.Resource) (err error) {
	if res.stream != nil {
		entry.Volume, err = res.stream.volume(ctx)
		return err
	}
	report, err := progress.Measure(ctx, res.backend, res.description.Inputs)
	if err == nil {
		_, err = res.guard.Check(ctx)
		err = cmp.Or(report.Stalled, err)
		entry.State = &protocol.State{
			LagEvents: report.LagEvents, LagSeconds: report.LagSeconds,
			DuplicateEvents: report.Duplicates, RejectedEvents: report.Rejected, LostEvents: report.Lost, LastLoss: report.LastLoss,
			Warnings: report.Messages(),
		}
		status := res.watch.Status(ctx)
		entry.State.Restatement = status.String()
		for _, warning := range status.Warnings(res.String()) {
			entry.State.Warnings = append(entry.State.Warnings, warning.Message)
		}
	}
	return err
}

func (a *streamAPI) volume(ctx context.Context) (*protocol.Volume, error) {
	var v protocol.Volume
	for name, count := range map[string]*int64{a.declared.Topic().Name: &v.Events, a.declared.Rejects().Name: &v.Rejects} {
		topic, err := a.options.Log.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, bounds := range topic.Partitions {
			*count += int64(bounds.End)
		}
	}
	return &v, nil
}

// describeWorkload says what a workload can be asked, and where it stands in the pipeline.
func (res *resource) describeWorkload(entry *protocol.Resource, kinds adapter.Kinds) {
	d := res.definition
	entry.Outline = res.outline
	entry.Streams = slices.Sorted(maps.Keys(d.Streams))
	for _, name := range entry.Streams {
		topic := d.Streams[name].Topic().Name
		if slices.ContainsFunc(res.description.Inputs, func(input workload.Input) bool { return input.Topic == topic }) {
			entry.Reads = append(entry.Reads, name)
		}
		if slices.Contains(res.description.Outputs, topic) {
			entry.Emits = append(entry.Emits, name)
		}
	}
	for _, kind := range kinds {
		for _, ref := range d.Dependencies.Workloads {
			if used := kind.Short + "/" + ref.Name; ref.Kind == kind.Name && !slices.Contains(entry.Uses, used) {
				entry.Uses = append(entry.Uses, used)
			}
		}
	}
}
