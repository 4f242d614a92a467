// Package httpapi has what the handlers of the HTTP API share: reading parameters, and answering in JSON.
package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/problem"
)

// Parameters refuses a parameter that is neither known nor "tenant", which would otherwise be silently ignored.
func Parameters(r *http.Request, known ...string) (url.Values, error) {
	query, known := r.URL.Query(), append(slices.Clip(known), "tenant")
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, problem.BadRequest("there is no parameter %.40q here; there are %s", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

// IDPaths together match a segment that is an id: net/http takes one that is a slash for the end of the path,
// and no wildcard matches it.
var IDPaths = [...]string{"/{id}", "/%2F"}

// ID returns the id of a request that matched one of IDPaths.
func ID(r *http.Request) string {
	if id := r.PathValue("id"); id != "" || strings.HasSuffix(r.URL.EscapedPath(), "/") {
		return id
	}
	return "/"
}

// Boolean reads a parameter that is true or false.
func Boolean(query url.Values, name string, absent bool) (bool, error) {
	if !query.Has(name) {
		return absent, nil
	}
	value, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, problem.BadRequest("%[1]s is %.40[2]q; write %[1]s=true or %[1]s=false", name, query.Get(name))
	}
	return value, nil
}

// Count reads a parameter that is a whole number from 1 to most.
func Count(query url.Values, name string, absent, most int) (int, error) {
	if !query.Has(name) {
		return absent, nil
	}
	count, err := strconv.Atoi(query.Get(name))
	if err != nil || count < 1 || count > most {
		return 0, problem.BadRequest("%s is %.40q; give a whole number from 1 to %d", name, query.Get(name), most)
	}
	return count, nil
}

// Answer sends a body as JSON.
func Answer[T any](w http.ResponseWriter, body T) error {
	w.Header().Set("Content-Type", "application/json")
	return Encode(w, body)
}

// Encode leaves <, > and & as they were sent. Every answer has nosniff, so no browser takes it for HTML.
func Encode[T any](w io.Writer, body T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(body)
}
