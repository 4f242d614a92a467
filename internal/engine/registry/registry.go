// Package registry reads records in Confluent's framing, with the schemas of a schema registry.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/widerow/widerow/internal/base/cache"
	"github.com/widerow/widerow/internal/data/transcode"
)

const (
	requestTimeout = 10 * time.Second
	// failureAge is how long an id that could not be fetched is not asked for again, and faultAge one whose schema is unusable.
	failureAge, faultAge = time.Second, time.Minute
	// Junk can name any number of ids, so they are asked for at this rate at most.
	idsPerSecond, idBurst = 50, 200
	// The cache keeps the schemas that were used lately, up to twice cacheBytes of their text. Each counts as entryBytes more.
	cacheBytes, entryBytes = 8 << 20, 1 << 10
)

var (
	// ErrUnavailable marks a failure that says nothing about a record: the registry is down, refuses the login, or is not at its URL.
	ErrUnavailable = errors.New("the schema registry is unavailable")
	// ErrLogin comes with ErrUnavailable where the user name or the password was refused.
	ErrLogin = errors.New("the login was refused")
	// ErrMismatch marks a record that the registry cannot explain. Either the record is junk, or the registry is the wrong one.
	ErrMismatch = errors.New("the record does not match the schema registry")
	// ErrUnknownID comes with ErrMismatch where the registry has no schema of the record's id.
	ErrUnknownID = errors.New("it has no schema of id")
)

// Config says how to reach a registry.
type Config struct {
	URL string
	// Username and Password, or else those in the URL, are sent by basic authentication.
	Username, Password string
	TLS                *tls.Config
}

// Client is a registry, with a cache of its schemas. It is safe for concurrent use.
type Client struct {
	api       *sr.Client
	transport *http.Transport
	pace      *rate.Limiter
	fetches   singleflight.Group

	mutex   sync.Mutex
	schemas cache.Cache[schemaID, lookup]
}

type schemaID int32

// lookup is the answer for an id. A schema never changes, so only a failure expires.
type lookup struct {
	format  transcode.Format
	err     error
	expires time.Time
}

// Open succeeds while the registry is down. No error quotes the URL, which may hold a password.
func Open(config Config) (*Client, error) {
	if parsed, err := url.Parse(config.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the schema registry's URL is malformed; write it like http://registry:8081")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config.TLS
	options := []sr.ClientOpt{
		sr.URLs(config.URL), sr.UserAgent("widerow"), sr.HTTPClient(&http.Client{Transport: bounded{transport}, Timeout: requestTimeout}),
	}
	if config.Username != "" {
		options = append(options, sr.BasicAuth(config.Username, config.Password))
	}
	api, err := sr.NewClient(options...)
	return &Client{api: api, transport: transport, pace: rate.NewLimiter(idsPerSecond, idBurst)}, err
}

// Close closes the idle connections. A nil Client has none.
func (c *Client) Close() {
	if c != nil {
		c.transport.CloseIdleConnections()
	}
}

// Check returns an ErrUnavailable unless a registry answers at the URL.
func (c *Client) Check(ctx context.Context) error {
	var types []string
	if err := c.api.Do(ctx, http.MethodGet, "/schemas/types", nil, &types); err != nil {
		return unavailable(err)
	}
	return nil
}

// format returns an id's schema, from the cache if it can. All who ask at one time share a fetch.
func (c *Client) format(ctx context.Context, id schemaID) (transcode.Format, error) {
	c.mutex.Lock()
	known, found := c.schemas.Get(id)
	c.mutex.Unlock()
	if found && (known.err == nil || time.Now().Before(known.expires)) {
		return known.format, known.err
	}
	fetched := c.fetches.DoChan(strconv.Itoa(int(id)), func() (any, error) { return c.load(context.WithoutCancel(ctx), id) })
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-fetched:
		format, _ := result.Val.(transcode.Format)
		return format, result.Err
	}
}

func (c *Client) load(ctx context.Context, id schemaID) (transcode.Format, error) {
	time.Sleep(c.pace.Reserve().Delay())
	f := &fetch{api: c.api, seen: map[sr.SchemaReference]bool{}}
	format, err := f.compile(ctx, id)
	age := failureAge
	if err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrUnknownID) {
		age, err = faultAge, fmt.Errorf("%w: its schema %d cannot be used: %s", ErrMismatch, id, excerpt(err))
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.schemas.Trim(cacheBytes)
	c.schemas.Put(id, lookup{format, err, time.Now().Add(age)}, f.bytes+entryBytes)
	return format, err
}

// unavailable describes a request's failure.
func unavailable(err error) error {
	refused, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return fmt.Errorf("%w: %s", ErrUnavailable, excerpt(err))
	}
	status := fmt.Sprintf("%s gave %d %s", refused.URL, refused.StatusCode, http.StatusText(refused.StatusCode))
	switch refused.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w: %w: %s; correct the user name and the password, or let that user read schemas", ErrUnavailable, ErrLogin, status)
	case http.StatusNotFound:
		return fmt.Errorf("%w: %s, and not as a registry would; correct its URL", ErrUnavailable, status)
	}
	return fmt.Errorf("%w: %s: %s", ErrUnavailable, status, cmp.Or(excerpt(err), "no message"))
}

// excerpt bounds a message that may quote a response or a schema.
func excerpt(err error) string { return fmt.Sprintf("%.400s", err) }

// bounded refuses a response that is too large to hold a schema within the limit, however that is escaped.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, 3*maxSchemaBytes)
	}
	return response, err
}
