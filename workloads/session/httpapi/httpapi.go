// Package httpapi gives session assemblers their place in the HTTP API.
package httpapi

import (
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/workloads/session"
)

// Kind returns the kind, which has no routes: sessions are read from the output stream.
func Kind() adapter.Kind {
	return adapter.Serve(session.Kind(), nil, adapter.API{Path: "sessions"})
}
