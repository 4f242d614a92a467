package attribution

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/query"
)

// readID returns the id in a request's path. It refuses a parameter that is not known, which would be silently ignored.
func readID(r *http.Request, known ...string) (string, error) {
	known = append(known, "tenant")
	for name := range r.URL.Query() {
		if !slices.Contains(known, name) {
			return "", problem.BadRequest("there is no parameter %.40q here; there are %s", name, strings.Join(known, ", "))
		}
	}
	id := r.PathValue("id")
	if len(id) > maxVisitorBytes || !utf8.ValidString(id) {
		return "", problem.BadRequest("an id is UTF-8 text of at most %d bytes; percent-encode it as that", maxVisitorBytes)
	}
	return id, nil
}

func readCount(r *http.Request, name string, absent, most int) (int, error) {
	if !r.URL.Query().Has(name) {
		return absent, nil
	}
	text := r.URL.Query().Get(name)
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > most {
		return 0, problem.BadRequest("%s is %.40q; give a whole number from 1 to %d", name, text, most)
	}
	return count, nil
}

// readSpan returns the first and the last nanosecond that from and to select.
func readSpan(r *http.Request, now time.Time) (from, to int64, _ error) {
	var asked query.Request
	ends, _ := json.Marshal(map[string]string{"from": r.URL.Query().Get("from"), "to": r.URL.Query().Get("to")}) // text always encodes
	if err := json.Unmarshal(ends, &asked); err != nil {
		return 0, 0, err
	}
	span, err := asked.Span(time.UTC, now)
	return span.From * int64(time.Second), span.To*int64(time.Second) - 1, err
}

func writeJSON[T any](w http.ResponseWriter, body T) error {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(body)
}
