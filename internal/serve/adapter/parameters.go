package adapter

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/base/problem"
)

// Parameters refuses a parameter that is neither known nor "tenant", which would otherwise be silently ignored.
func Parameters(r *http.Request, known ...string) (url.Values, error) {
	query, known := r.URL.Query(), append(slices.Clip(known), "tenant")
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, problem.Invalid.Errorf("there is no parameter %.40q here; there are %s", name, strings.Join(known, ", "))
		}
	}
	return query, nil
}

// Boolean reads a parameter that is true or false.
func Boolean(query url.Values, name string, absent bool) (bool, error) {
	if !query.Has(name) {
		return absent, nil
	}
	value, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, problem.Invalid.Errorf("%[1]s is %.40[2]q; write %[1]s=true or %[1]s=false", name, query.Get(name))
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
		return 0, problem.Invalid.Errorf("%s is %.40q; give a whole number from 1 to %d", name, query.Get(name), most)
	}
	return count, nil
}
