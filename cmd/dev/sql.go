package dev

import (
	"context"
	"fmt"
	"net"

	"github.com/widerow/widerow/internal/serve/sql"
)

// Addresses say where a process serves.
type Addresses struct {
	// HTTP is the API's URL. SQL is the one for PostgreSQL's clients, if their protocol is served.
	HTTP, SQL string
}

// sqlService is the engine and its listener. Without an engine, missing may say why. A nil listener is none.
type sqlService struct {
	engine   *sql.Engine
	missing  error
	listener net.Listener
}

func openSQL(ctx context.Context, config Config) (s sqlService, err error) {
	if config.SQL == nil {
		return s, nil
	}
	if s.missing = config.SQL.Missing; s.missing != nil && config.SQLListen == "" {
		return s, nil
	}
	options := *config.SQL
	if storage := config.Storage; !storage.InMemory && (storage.Cassandra == "" || storage.Kafka == "") {
		options.Folder = storage.Folder // which is this process's alone, and where the next one finds what a kill has left
	}
	if s.engine, err = sql.New(options); err != nil || config.SQLListen == "" {
		return s, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", config.SQLListen); err != nil {
		return s, fmt.Errorf("%w; choose another address with --sql-listen", err)
	}
	return s, nil
}

func (s sqlService) close() error {
	if s.listener != nil {
		_ = s.listener.Close() // serving has closed it, if that began
	}
	if s.engine == nil {
		return nil
	}
	return s.engine.Close()
}
