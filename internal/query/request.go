// Package query answers questions about slices: it reads requests, groups and ranks stored slices
// within a memory budget, and writes results. A workload supplies the slices.
package query

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/problem"
)

const (
	defaultLimit, maxLimit = 10_000, 1_000_000
	maxBodyBytes           = 1 << 20
)

// Request is a query as it was asked, by GET or by POST.
type Request struct {
	By      names                `json:"by"`
	Metrics names                `json:"metrics"`
	Where   map[string]condition `json:"where"`
	From    scalar               `json:"from"`
	To      scalar               `json:"to"`
	Grain   string               `json:"grain"`
	Fill    string               `json:"fill"`
	Order   names                `json:"order"`
	Limit   scalar               `json:"limit"`
	Format  string               `json:"format"`
	Tenant  scalar               `json:"tenant"`
}

// names is a list of names, or one string of them with commas between.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) == nil {
		*n = split(joined)
		return nil
	}
	return json.Unmarshal(data, (*[]string)(n))
}

func split(lists ...string) (all names) {
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			all = append(all, name)
		}
	}
	return all
}

// read reads a request from the URL and, for POST, from the body, which wins. A mistake is a *problem.Problem.
func read(r *http.Request) (*Request, error) {
	request := &Request{Where: map[string]condition{}}
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problem.BadRequest("the URL's parameters do not parse (%v); percent-encode their values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if err := request.set(name, parameters[name]); err != nil {
			return nil, err
		}
	}
	if r.Method != http.MethodPost {
		return request, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	if err != nil {
		return nil, problem.BadRequest("the body could not be read (%v); send it again", err)
	}
	if len(body) > maxBodyBytes {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "the query has more than %d bytes; filter by fewer values, or by a prefix", maxBodyBytes)
	}
	if len(bytes.TrimSpace(body)) > 0 {
		if err := decodeStrictly(body, request); err != nil {
			return nil, problem.BadRequest("the body is not a query (%v); send a JSON object with any of "+
				"by, metrics, where, from, to, grain, fill, order, limit, format and tenant; a condition in where takes in, prefix, not, gt, gte, lt and lte", err)
		}
	}
	return request, nil
}

// tenantInBody finds the tenant in the body of a POST, and leaves the body readable.
func tenantInBody(r *http.Request) string {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1)) // read meets the same faults, and reports them
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	var named struct{ Tenant scalar }
	_ = json.Unmarshal(body, &named)
	return named.Tenant.text
}

func decodeStrictly[T any](data []byte, into *T) error {
	if err := json.Compact(new(bytes.Buffer), data); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (q *Request) set(name string, values []string) error {
	if dimension, found := strings.CutPrefix(name, "where."); found {
		var c condition
		for _, value := range values {
			c.In = append(c.In, scalar{text: value, present: true})
		}
		q.Where[dimension] = c
		return nil
	}
	if list := map[string]*names{"by": &q.By, "metrics": &q.Metrics, "order": &q.Order}[name]; list != nil {
		*list = split(values...)
		return nil
	}
	single := map[string]*string{
		"from": &q.From.text, "to": &q.To.text, "grain": &q.Grain, "fill": &q.Fill,
		"limit": &q.Limit.text, "format": &q.Format, "tenant": &q.Tenant.text,
	}[name]
	if single == nil {
		return problem.BadRequest("there is no parameter %q; use by, metrics, where.DIMENSION, from, to, grain, fill, order, limit, format or tenant", name)
	}
	if len(values) > 1 {
		return problem.BadRequest("%s is given %d times; give it once", name, len(values))
	}
	*single = values[0]
	return nil
}

func (q *Request) limit() (int, error) {
	if q.Limit.text == "" {
		return defaultLimit, nil
	}
	limit, err := strconv.Atoi(q.Limit.text)
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, problem.BadRequest("limit is %q; give a whole number from 1 to %d", q.Limit.text, maxLimit)
	}
	return limit, nil
}
