package server

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/problem"
)

// parameters refuses a parameter that a route does not know, which would otherwise be silently ignored.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	query := r.URL.Query()
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, problem.BadRequest("there is no parameter %.40q here; there are %s", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

func boolean(query url.Values, name string, absent bool) (bool, error) {
	if !query.Has(name) {
		return absent, nil
	}
	value, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, problem.BadRequest("%[1]s is %.40[2]q; write %[1]s=true or %[1]s=false", name, query.Get(name))
	}
	return value, nil
}
