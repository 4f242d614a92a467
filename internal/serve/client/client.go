// Package client talks to the HTTP API for the commands that people run.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/serve/protocol"
)

const (
	minBackoff, maxBackoff = 100 * time.Millisecond, 3 * time.Second
	// quickTimeout is for requests that do not wait for workloads.
	quickTimeout = time.Minute
)

// Client is safe for concurrent use. A refusal by the server is a *protocol.Problem.
type Client struct {
	// Notify, if set, is told of outages and other things that people should know, a sentence a call.
	Notify func(string)
	// Paths gives each kind's segment in URLs by its short name, so that KIND/NAME needs no listing.
	Paths map[string]string

	base, token string
	http        *http.Client
}

// New returns a client of the server at a URL, whose scheme is http by default. The token may be empty.
func New(address, token string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a server's URL; write it like http://127.0.0.1:8080", address)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxInFlight + 1
	// A redirect would turn a POST of events into a GET, which succeeds.
	keep := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		base: strings.TrimSuffix(address, "/"), token: strings.TrimSpace(token),
		http: &http.Client{Transport: transport, CheckRedirect: keep},
	}, nil
}

func (c *Client) notify(format string, args ...any) {
	if c.Notify != nil {
		c.Notify(fmt.Sprintf(format, args...))
	}
}

type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	timeout      time.Duration
}

// errUnreachable marks a request that got no whole answer.
var errUnreachable = errors.New("no answer from the server")

func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	answer, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return body, nil
}

// open returns an answer that has a status of success. Its body must be closed.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	sent, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sent.URL.RawQuery = r.query.Encode()
	maps.Copy(sent.Header, r.header)
	if c.token != "" {
		sent.Header.Set("Authorization", "Bearer "+c.token)
	}
	answer, err := c.http.Do(sent)
	if err != nil {
		return nil, c.unreachable(errors.Unwrap(err))
	}
	if answer.StatusCode < http.StatusMultipleChoices {
		return answer, nil
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	var p protocol.Problem
	if json.Unmarshal(body, &p) != nil || p.Detail == "" {
		p.Detail = fmt.Sprintf("%s answered %q, and not as Widerow does; check --server or WIDEROW_SERVER", c.base, answer.Status)
	}
	return nil, protocol.NewProblem(answer.StatusCode, "%s", p.Detail)
}

func (c *Client) unreachable(cause error) error {
	return fmt.Errorf("%w at %s (%w); start one with `widerow dev`, or set --server or WIDEROW_SERVER", errUnreachable, c.base, cause)
}

func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	body, err := c.do(ctx, r)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer as Widerow does (%w); check --server or WIDEROW_SERVER", c.base, err)
	}
	return answer, nil
}

func isOutage(err error) bool {
	var p *protocol.Problem
	if !errors.As(err, &p) {
		return errors.Is(err, errUnreachable)
	}
	return p.Status == http.StatusTooManyRequests || p.Status >= http.StatusBadGateway && p.Status <= http.StatusGatewayTimeout
}

// retry calls try until it meets no outage, or the outage has lasted longer than timeout.
func (c *Client) retry(ctx context.Context, timeout time.Duration, try func() error) error {
	var began time.Time // of the outage, since the first try may have waited long for a workload
	pauses := &backoff.ExponentialBackOff{InitialInterval: minBackoff, MaxInterval: maxBackoff, Multiplier: 2, RandomizationFactor: 0.25}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err, first := try(), began.IsZero()
		if first {
			began = time.Now()
		}
		if ctx.Err() != nil || !isOutage(err) || time.Since(began) >= timeout {
			return struct{}{}, backoff.Permanent(err)
		}
		if first {
			c.notify("trying again: %v", err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Resources lists what the token may use. Without their state, that needs neither the store nor the log.
func (c *Client) Resources(ctx context.Context, withState bool) ([]*protocol.Resource, error) {
	answer, err := fetch[protocol.Resources](ctx, c, request{
		method: http.MethodGet, path: "/v1/resources", query: url.Values{"state": {strconv.FormatBool(withState)}}, timeout: quickTimeout,
	})
	return answer.Resources, err
}

func streamPath(name string) string {
	return "/v1/streams/" + url.PathEscape(strings.TrimPrefix(name, "stream/"))
}

func (c *Client) describe(ctx context.Context, stream string) (protocol.StreamInfo, error) {
	return fetch[protocol.StreamInfo](ctx, c, request{method: http.MethodGet, path: streamPath(stream), timeout: quickTimeout})
}
