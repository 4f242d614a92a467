package pod

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/server"
	"github.com/widerow/widerow/workloads"
)

// Source gives the API its catalog and its tokens: Static or Watched.
type Source interface {
	// feed returns once api has both, with the handler to serve. It may go on feeding until ctx ends.
	feed(ctx context.Context, api *server.Server, logger *slog.Logger) (http.Handler, error)
}

// RunAPI serves a Backend's HTTP API on listener, and its metrics on another, until ctx ends.
func RunAPI(ctx context.Context, connectionFile string, source Source, sql SQL, listener, metrics net.Listener, logger *slog.Logger) (err error) {
	servers, disconnect, err := connect(ctx, connectionFile, "api", logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disconnect()) }()

	options := server.Options{Kinds: workloads.Served(), Store: servers.Store, Log: servers.Log, Registry: servers.Registry, Logger: logger}
	closeSQL, err := sql.configure(&options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeSQL()) }()
	api := server.New(options)
	handler, err := source.feed(ctx, api, logger)
	if err != nil {
		return err
	}
	logger.Info("API started", "listen", listener.Addr().String(), "metrics", metrics.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, metrics, diagnostics(false)) })
	group.Go(func() error { return server.Serve(ctx, listener, handler) })
	if sql.Listener != nil {
		group.Go(func() error { return sql.serve(ctx, api, options.SQL, logger) })
	}
	return group.Wait()
}

// Static reads a workload.Catalog and a list of Tokens from files, once.
type Static struct{ CatalogFile, TokensFile string }

func (s Static) feed(_ context.Context, api *server.Server, _ *slog.Logger) (http.Handler, error) {
	catalog, err := readJSON[workload.Catalog](s.CatalogFile)
	if err != nil {
		return nil, err
	}
	tokens, err := readJSON[[]protocol.Token](s.TokensFile)
	if err != nil {
		return nil, err
	}
	api.SetTokens(tokens)
	return api, api.Load(catalog)
}
