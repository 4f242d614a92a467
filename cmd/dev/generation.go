package dev

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/engine/restate"
	"github.com/widerow/widerow/internal/engine/worker"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads"
)

// generation is one version of the manifests.
type generation struct {
	*process
	set            *manifest.Set
	catalog        workload.Catalog
	built          []workload.Workload
	schemaRegistry *v1alpha1.SchemaRegistry
	bucket         *v1alpha1.S3
}

func (p *process) compile(set *manifest.Set) (*generation, error) {
	catalog, err := set.Catalog(workloads.Kinds())
	if err != nil {
		return nil, err
	}
	if len(catalog.Streams)+len(catalog.Workloads) == 0 {
		return nil, errors.New("the manifests declare no stream and no workload; name a file that does with -f")
	}
	if p.TraceTo != "" && !slices.ContainsFunc(catalog.Workloads, func(d workload.Definition) bool { return d.String() == "trace/"+p.TraceTo }) {
		return nil, fmt.Errorf("the manifests have no TraceStore named %q; declare it, or leave out --trace-to", p.TraceTo)
	}
	bucket, err := bucketOf(set)
	if err != nil {
		return nil, err
	}
	schemaRegistry, err := p.Storage.registryOf(set)
	return &generation{process: p, set: set, catalog: catalog, schemaRegistry: schemaRegistry, bucket: bucket}, err
}

func (g *generation) provision(ctx context.Context) error {
	for _, s := range g.catalog.Streams {
		if s.Spec.Topic != "" && g.Storage.Kafka == "" { // no one else could make it in the embedded log
			topic := s.Topic()
			topic.Foreign = false
			if err := g.log.Ensure(ctx, topic); err != nil {
				return err
			}
		}
		if err := provision.Stream(ctx, g.log, s); err != nil {
			return fmt.Errorf("EventStream %s: %w", s.Name, err)
		}
		if held, err := g.log.Partitions(ctx, s.Topic().Name); err != nil {
			return err
		} else if s.Spec.Topic == "" && held > int(s.Spec.Partitions) {
			g.Logger.Warn("partitions can only grow, so the stream keeps those that it has", "stream", s.Name, "has", held, "spec.partitions", s.Spec.Partitions)
		}
	}
	g.built = make([]workload.Workload, len(g.catalog.Workloads))
	for i, definition := range g.catalog.Workloads {
		provisioned, built, err := provision.Workload(ctx, workloads.Kinds(), g.store, g.log, definition)
		if err != nil {
			return g.set.Blame(definition, err)
		}
		g.catalog.SetLayout(provisioned)
		g.built[i] = built
	}
	return nil
}

// run works until ctx ends or the manifests have changed for the better. Once its workers have committed, it returns its successor, if any.
func (g *generation) run(ctx context.Context) (next *generation, _ error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	var targets restatements
	for i, definition := range g.catalog.Workloads {
		target := restate.NewTarget(workloads.Kinds(), definition, g.built[i], g.store, g.log)
		targets = append(targets, target)
		for _, warning := range g.built[i].Describe().Warnings {
			g.Logger.Warn(warning, "workload", definition.String())
		}
		if definition.Common.Suspend {
			continue
		}
		group.Go(func() error {
			return worker.Run(ctx, worker.Config{
				Kinds: workloads.Kinds(), Definition: definition, Workload: g.built[i], Store: g.store, Log: g.log, Registry: g.registry,
				Logger: g.Logger, Trigger: &g.trigger, MadeEmpty: g.log.made,
			})
		})
		group.Go(func() error {
			runner := restate.Runner{Target: target, Registry: g.registry, Logger: g.Logger, Alone: true}
			runner.Nudge = g.trigger.Nudge
			runner.Serve(ctx, time.Second, g.trigger.Nudged(definition.Keyspace()))
			return nil
		})
		for _, job := range g.built[i].Describe().Jobs {
			group.Go(func() error { return g.schedule(ctx, definition, integrity.Checked(definition, job)) })
		}
	}
	if prometheus.Register(targets) == nil { // of several in one process, the first is shown
		defer prometheus.Unregister(targets)
	}
	if g.Storage.Kafka != "" || g.Storage.Cassandra != "" {
		group.Go(func() error { g.watchServers(ctx); return nil })
	}
	group.Go(func() error { return g.Ready(ctx, g.at, g.catalog) })
	next = g.successor(ctx)
	stop()
	return next, group.Wait()
}

// successor waits for a change of the manifests that compiles and fits the stored data.
func (g *generation) successor(ctx context.Context) *generation {
	for g.Changes != nil {
		var next *generation
		set, err := g.Changes.Next(ctx)
		if err == nil {
			next, err = g.compile(set)
		}
		if err == nil && !reflect.DeepEqual(next.schemaRegistry, g.schemaRegistry) {
			err = errors.New("the Backend's schema registry has changed; start dev again to use it")
		}
		if err == nil && !reflect.DeepEqual(next.bucket, g.bucket) {
			err = errors.New("the Backend's spec.s3 has changed; start dev again to use it")
		}
		if err == nil {
			next.inherit(g)
			err = next.provision(ctx)
		}
		if ctx.Err() != nil {
			break
		} else if err == nil {
			return next
		}
		g.Refused(err)
	}
	<-ctx.Done()
	return nil
}

// inherit tells provisioning which keyspaces must exist.
func (g *generation) inherit(earlier *generation) {
	for i, definition := range g.catalog.Workloads {
		for _, known := range earlier.catalog.Workloads {
			if known.Keyspace() == definition.Keyspace() {
				g.catalog.Workloads[i].Incarnation = known.Incarnation
			}
		}
	}
}

// schedule runs a job as its CronJob would, never twice at once.
func (g *generation) schedule(ctx context.Context, definition workload.Definition, job workload.Job) error {
	times, err := cron.ParseStandard(job.Schedule)
	if err != nil {
		return g.set.Blame(definition, err)
	}
	backend := definition.Backend(g.store, g.log)
	for {
		next := times.Next(time.Now().UTC())
		if next.IsZero() { // such as 30 February
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(next)):
		}
		if err := job.RunTraced(ctx, definition, backend); err != nil && ctx.Err() == nil {
			g.Logger.Warn("a job failed, and will run again on its schedule", "workload", definition.String(), "job", job.Name, "error", err)
		}
	}
}
