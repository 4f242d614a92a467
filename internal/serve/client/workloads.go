package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/serve/protocol"
)

// Query returns the body of the answer to a query. Name is NAME, or KIND/NAME.
func (c *Client) Query(ctx context.Context, name string, parameters url.Values) ([]byte, error) {
	path, err := c.locate(ctx, name, http.MethodGet, "/query")
	if err != nil {
		return nil, err
	}
	return c.do(ctx, request{method: http.MethodGet, path: path, query: parameters})
}

// Rollup returns once a cube's roll-up covers all that was committed.
func (c *Client) Rollup(ctx context.Context, name string) error {
	path, err := c.locate(ctx, name, http.MethodPost, "/rollup")
	if err != nil {
		return err
	}
	_, err = c.do(ctx, request{method: http.MethodPost, path: path})
	return err
}

// locate finds the path of an operation on the workload of a name.
func (c *Client) locate(ctx context.Context, name, method, operation string) (string, error) {
	if kind, bare, found := strings.Cut(name, "/"); found && c.Paths[kind] != "" {
		return "/v1/" + c.Paths[kind] + "/" + url.PathEscape(bare) + operation, nil
	}
	resources, err := c.Resources(ctx, false)
	if err != nil {
		return "", err
	}
	var path string
	var able, matching []string
	for _, r := range resources {
		if !slices.Contains(r.Routes, method+" "+r.Path+operation) && r.Error == "" {
			continue
		}
		if able = append(able, r.Kind+"/"+r.Name); r.Name == name {
			path, matching = r.Path+operation, append(matching, r.Kind+"/"+r.Name)
		}
	}
	switch len(matching) {
	case 0:
		return "", fmt.Errorf("the server shows nothing named %q with a %s; it shows %s",
			name, operation[1:], cmp.Or(strings.Join(able, ", "), "none that has one"))
	case 1:
		return path, nil
	}
	return "", fmt.Errorf("%q is the name of several workloads; write %s", name, strings.Join(matching, " or "))
}

// Wait returns once every workload downstream of a stream has committed what the stream holds now.
// It tries again for as long as timeout after an outage.
func (c *Client) Wait(ctx context.Context, stream string, timeout time.Duration) error {
	return c.retry(ctx, timeout, func() error {
		_, err := c.do(ctx, request{method: http.MethodPost, path: streamPath(stream) + "/events", query: url.Values{"wait": {"true"}}})
		return err
	})
}

// States returns that of each workload downstream of a stream, or of all if that is empty, as far as the token may know
// and the store can say.
func (c *Client) States(ctx context.Context, stream string) map[string]protocol.State {
	resources, _ := c.Resources(ctx, true) // only a courtesy depends on it
	states := map[string]protocol.State{}
	for streams := []string{stream}; len(streams) > 0; streams = streams[1:] {
		for _, r := range resources {
			name := r.Kind + "/" + r.Name
			if _, known := states[name]; !known && r.State != nil && (stream == "" || slices.Contains(r.Reads, streams[0])) {
				states[name], streams = *r.State, append(streams, r.Emits...)
			}
		}
	}
	return states
}

// Submit sends JSON to a route that is safe to repeat, and waits through outages.
func Submit[T any](ctx context.Context, c *Client, method, path string, query url.Values, body T) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.retry(ctx, time.Hour, func() error {
		_, err := c.do(ctx, request{method: method, path: path, query: query, body: encoded, timeout: quickTimeout})
		return err
	})
}
