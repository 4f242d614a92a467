package attribution

import (
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/query"
)

// readID returns the id in a request's path, and checks that its parameters are known.
func readID(r *http.Request, known ...string) (string, error) {
	if _, err := httpapi.Parameters(r, known...); err != nil {
		return "", err
	}
	id := httpapi.ID(r)
	if len(id) > maxVisitorBytes || !utf8.ValidString(id) {
		return "", problem.BadRequest("an id is UTF-8 text of at most %d bytes; percent-encode it as that", maxVisitorBytes)
	}
	return id, nil
}

// readSpan returns the first and the last nanosecond that from and to select.
func readSpan(r *http.Request, now time.Time) (from, to int64, _ error) {
	span, err := query.ReadSpan(r.URL.Query().Get("from"), r.URL.Query().Get("to"), time.UTC, now)
	return span.From * int64(time.Second), span.To*int64(time.Second) - 1, err
}
