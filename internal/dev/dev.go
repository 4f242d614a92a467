// Package dev runs manifests in one process: the API, the workers and the jobs that a cluster runs as pods.
package dev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/manifest"
	"github.com/widerow/widerow/internal/provision"
	"github.com/widerow/widerow/internal/server"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/telemetry"
	"github.com/widerow/widerow/internal/worker"
	"github.com/widerow/widerow/internal/workload"
)

// startPatience is how long servers that are still starting are waited for.
const startPatience = 30 * time.Second

// Config is what to run, and where.
type Config struct {
	Manifests *manifest.Set
	Storage   Storage
	Listen    string
	Logger    *slog.Logger
	// TraceTo, if set, names the TraceStore that takes the process's own spans.
	TraceTo string
	// Ready is called in a goroutine once the API answers at a URL. Its error ends the run.
	Ready func(ctx context.Context, url string, catalog workload.Catalog) error
}

type process struct {
	Config
	store   store.Store
	log     stream.Log
	catalog workload.Catalog
	built   []workload.Workload
}

// Run serves until ctx ends, and returns once the workers have committed.
func Run(ctx context.Context, config Config) (err error) {
	p := &process{Config: config}
	if p.catalog, err = config.Manifests.Catalog(); err != nil {
		return err
	}
	if len(p.catalog.Streams)+len(p.catalog.Workloads) == 0 {
		return errors.New("the manifests declare no stream and no workload; name a file that does with -f")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if p.store, err = config.Storage.openStore(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	if p.log, err = config.Storage.openLog(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.log.Close()) }()
	if err := p.provisionOnceUp(ctx); err != nil {
		return err
	}
	return p.serve(ctx, listener)
}

func (p *process) provisionOnceUp(ctx context.Context) error {
	for began := time.Now(); ; time.Sleep(time.Second) {
		err := p.provision(ctx)
		if ctx.Err() != nil || !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, stream.ErrUnavailable) {
			return err
		}
		if time.Since(began) > startPatience {
			return fmt.Errorf("%w; check --cassandra and --kafka, or leave them out to run embedded", err)
		}
		p.Logger.Warn("waiting for a server", "error", err)
	}
}

func (p *process) provision(ctx context.Context) error {
	for _, s := range p.catalog.Streams {
		if s.Spec.Topic != "" && p.Storage.Kafka == "" { // no one else could make it in the embedded log
			topic := s.Topic()
			topic.Foreign = false
			if err := p.log.Ensure(ctx, topic); err != nil {
				return err
			}
		}
		if err := provision.Stream(ctx, p.log, s); err != nil {
			return fmt.Errorf("EventStream %s: %w", s.Name, err)
		}
		if held, err := p.log.Partitions(ctx, s.Topic().Name); err != nil {
			return err
		} else if s.Spec.Topic == "" && held > int(s.Spec.Partitions) {
			p.Logger.Warn("partitions can only grow, so the stream keeps those that it has", "stream", s.Name, "has", held, "spec.partitions", s.Spec.Partitions)
		}
	}
	p.built = make([]workload.Workload, len(p.catalog.Workloads))
	for i, definition := range p.catalog.Workloads {
		provisioned, built, err := provision.Workload(ctx, p.store, p.log, definition)
		if err != nil {
			return p.Manifests.Blame(definition, err)
		}
		p.catalog.SetLayout(provisioned)
		p.built[i] = built
	}
	return nil
}

func (p *process) serve(ctx context.Context, listener net.Listener) error {
	var hurry worker.Hurry
	api := server.New(server.Options{Store: p.store, Log: p.log, Logger: p.Logger, Open: true, Hurry: hurry.Now})
	if err := api.Load(p.catalog); err != nil {
		return err
	}
	url := p.url(listener)
	stopTracing, err := p.trace(ctx, url)
	if err != nil {
		return err
	}
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { stopTracing(); stopServing() }) // the last spans still find the API
	for i, definition := range p.catalog.Workloads {
		for _, warning := range p.built[i].Describe().Warnings {
			p.Logger.Warn(warning, "workload", definition.String())
		}
		if definition.Common.Suspend {
			continue
		}
		group.Go(func() error {
			return worker.Run(ctx, worker.Config{
				Definition: definition, Workload: p.built[i], Store: p.store, Log: p.log, Logger: p.Logger, Hurry: &hurry,
			})
		})
		for _, job := range p.built[i].Describe().Jobs {
			group.Go(func() error { return p.schedule(ctx, definition, job) })
		}
	}
	group.Go(func() error { return server.Serve(serving, listener, api) })
	group.Go(func() error { return p.Ready(ctx, url, p.catalog) })
	return group.Wait()
}

func (p *process) trace(ctx context.Context, url string) (stop func(), _ error) {
	config := telemetry.Config{SampleRate: 1}
	for _, definition := range p.catalog.Workloads {
		if definition.String() == "trace/"+p.TraceTo {
			config.Endpoint = url + "/v1/traces/" + p.TraceTo + "/v1/traces"
		}
	}
	if p.TraceTo != "" && config.Endpoint == "" {
		return nil, fmt.Errorf("the manifests have no TraceStore named %q; declare it, or leave out --trace-to", p.TraceTo)
	}
	return config.Export(ctx, "widerow", p.Logger)
}

func (p *process) url(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		p.Logger.Warn("anyone who can reach this address can read and write everything, as dev has no tokens", "listen", address.String())
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// schedule runs a job as its CronJob would, never twice at once.
func (p *process) schedule(ctx context.Context, definition workload.Definition, job workload.Job) error {
	times, err := cron.ParseStandard(job.Schedule)
	if err != nil {
		return p.Manifests.Blame(definition, err)
	}
	backend := workload.Backend{Store: p.store, Keyspace: p.store.Keyspace(definition.Keyspace()), Log: p.log}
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
			p.Logger.Warn("a job failed, and will run again on its schedule", "workload", definition.String(), "job", job.Name, "error", err)
		}
	}
}
