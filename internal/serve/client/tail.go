package client

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/serve/protocol"
)

const tailPoll = 250 * time.Millisecond

// Tail says what to show of a stream.
type Tail struct {
	Stream, Tenant string
	Rejects        bool
	// Latest is how many to show of those that are already there.
	Latest int
	Follow bool
}

// Tail shows events or rejects in order of arrival. While it follows, it rides out outages, and returns when ctx ends.
func (c *Client) Tail(ctx context.Context, tail Tail, show func(json.RawMessage) error) error {
	r := request{method: http.MethodGet, path: streamPath(tail.Stream) + "/events", timeout: quickTimeout}
	if tail.Rejects {
		r.path = streamPath(tail.Stream) + "/rejects"
	}
	if r.query = (url.Values{"limit": {strconv.Itoa(max(tail.Latest, 1))}}); tail.Tenant != "" {
		r.query.Set("tenant", tail.Tenant)
	}
	page, err := fetch[protocol.Listing](ctx, c, r)
	if tail.Latest == 0 {
		page.Events, page.Rejects = nil, nil
	}
	for warned := false; err == nil; {
		if page.Warning != "" && !warned {
			c.notify("%s", page.Warning)
			warned = true
		}
		for _, item := range append(page.Events, page.Rejects...) {
			if err := show(item); err != nil {
				return err
			}
		}
		if !tail.Follow {
			if shown := len(page.Events) + len(page.Rejects); page.Truncated && shown < tail.Latest {
				c.notify("these %d fill one listing, so others are left out", shown)
			}
			return nil
		}
		if !page.Truncated {
			time.Sleep(tailPoll)
		}
		r.query.Set("cursor", page.Cursor)
		r.query.Set("limit", strconv.Itoa(ingest.MaxLimit))
		err = c.retry(ctx, math.MaxInt64, func() (err error) {
			page, err = fetch[protocol.Listing](ctx, c, r)
			return err
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
