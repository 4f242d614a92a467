// Package pod is the main function of each pod that the operator starts: a worker, a job or the API.
package pod

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/engine/connection"
)

// connect opens the Connection in a file for a role, which names the process in its traces.
func connect(ctx context.Context, path, role string, logger *slog.Logger) (_ connection.Servers, disconnect func() error, _ error) {
	settings, err := readSettings(path)
	if err != nil {
		return connection.Servers{}, nil, err
	}
	stopTracing, err := settings.Tracing.Export(ctx, "widerow-"+role, logger)
	if err != nil {
		return connection.Servers{}, nil, err
	}
	// The servers outlive ctx, as a worker still commits once it is told to stop.
	servers, err := settings.Open(context.WithoutCancel(ctx))
	return servers, func() error { stopTracing(); return servers.Close() }, err
}

// readSettings reads the Connection in a file. Relative names of credentials start from that file's folder.
func readSettings(path string) (connection.Settings, error) {
	described, err := readJSON[connection.Connection](path)
	if err != nil {
		return connection.Settings{}, err
	}
	settings, err := described.Settings(func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		return os.ReadFile(name)
	})
	if err != nil {
		return connection.Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func readJSON[T any](path string) (value T, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(content, &value); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
