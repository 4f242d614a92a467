package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/serve/protocol"
)

// SettleStream returns once every workload downstream of a stream is complete for what the stream holds now.
// It tells what went wrong since a moment, and tries again for as long as timeout after an outage.
func (c *Client) SettleStream(ctx context.Context, stream string, since time.Time, timeout time.Duration) (protocol.Settlement, error) {
	return c.settle(ctx, streamPath(stream), since, timeout)
}

// SettleWorkload is SettleStream for a workload, as FindWorkload names it, and all downstream of it.
func (c *Client) SettleWorkload(ctx context.Context, name string, since time.Time, timeout time.Duration) (protocol.Settlement, error) {
	return c.settle(ctx, "/v1/rebuilds/"+name, since, timeout)
}

func (c *Client) settle(ctx context.Context, path string, since time.Time, timeout time.Duration) (answer protocol.Settlement, err error) {
	for {
		var began time.Time
		err := c.retry(ctx, timeout, func() (err error) {
			began = time.Now()
			ago := fmt.Sprintf("now-%dms", time.Since(since).Milliseconds()+1) // the two clocks need not agree
			answer, err = fetch[protocol.Settlement](ctx, c, request{method: http.MethodPost, path: path + "/settle", query: url.Values{"since": {ago}}})
			return err
		})
		// A proxy may end a request that has long been waiting, though nothing is wrong.
		if !isOutage(err) || time.Since(began) < 20*time.Second {
			return answer, err
		}
	}
}

// FindWorkload returns the KIND/NAME of a workload that is given so, or by its name alone.
func (c *Client) FindWorkload(ctx context.Context, name string) (string, error) {
	resources, err := c.Resources(ctx, false)
	if err != nil {
		return "", err
	}
	var all, matching []string
	for _, r := range resources {
		if full := r.Kind + "/" + r.Name; r.Kind != "stream" {
			if all = append(all, full); name == full || name == r.Name {
				matching = append(matching, full)
			}
		}
	}
	switch len(matching) {
	case 0:
		return "", fmt.Errorf("the server shows no workload named %q; it shows %s", name, cmp.Or(strings.Join(all, ", "), "none"))
	case 1:
		return matching[0], nil
	}
	return "", fmt.Errorf("%q is the name of several workloads; write %s", name, strings.Join(matching, " or "))
}

// Rebuild asks for a workload's results to be worked out again. Either end of the range may be empty.
func (c *Client) Rebuild(ctx context.Context, name, from, to string) error {
	_, err := c.do(ctx, request{method: http.MethodPost, path: "/v1/rebuilds/" + name, query: url.Values{"from": {from}, "to": {to}}, timeout: quickTimeout})
	return err
}

// BeginReplacement makes all that the sender sends from now on one batch for an interval, which counts only once it is committed.
// It fails at once if the server would refuse that. Tenant is empty where the stream has none.
func (s *Sender) BeginReplacement(ctx context.Context, interval, tenant string) error {
	s.Receipts, s.Again = "", true
	s.batch = url.Values{"batch": {rand.Text()}, "interval": {interval}}
	if tenant != "" {
		s.batch.Set("tenant", tenant)
	}
	return s.replace(ctx, url.Values{"dryRun": {"true"}})
}

// CommitReplacement makes the batch take the place of all that clients had sent for its interval.
func (s *Sender) CommitReplacement(ctx context.Context) error { return s.replace(ctx, url.Values{}) }

func (s *Sender) replace(ctx context.Context, query url.Values) error {
	for name, values := range s.batch {
		query[name] = values
	}
	query.Set("since", s.info.Cursor)
	return s.retry(ctx, s.RetryFor, func() error {
		_, err := s.do(ctx, request{method: http.MethodPost, path: streamPath(s.Stream) + "/replacements", query: query, timeout: quickTimeout})
		return err
	})
}
