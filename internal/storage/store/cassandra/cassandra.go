// Package cassandra implements the store on Apache Cassandra 4.1 or later. No other package imports the driver.
//
// Every request goes to the local datacenter, at LOCAL_QUORUM or LOCAL_SERIAL. The driver's own retries stay off,
// as they ignore whether a request is safe to repeat.
package cassandra

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gocql/gocql"
	"golang.org/x/sync/semaphore"

	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// Requests in flight weigh their bytes, and at least minWeight: 128 small ones, or 16 MiB.
	inFlightBytes = 16 << 20
	minWeight     = 128 << 10

	attempts   = 4
	firstPause = 150 * time.Millisecond
	// retryWithin keeps slow failures from adding up.
	retryWithin = 15 * time.Second
)

// Config says where Cassandra is, and how keyspaces are made there.
type Config struct {
	// Hosts are contact points, each with an optional port.
	Hosts []string
	// LocalDatacenter defaults to that of the first node that answers.
	LocalDatacenter string
	// Replication gives a new keyspace's replicas in each datacenter, by default one for each node of the local one, up to three.
	// Only Align alters an existing keyspace.
	Replication        map[string]int
	Username, Password string
	TLS                *tls.Config
	// External says that someone else runs the DDL. Ensure then only checks, and Drop does nothing.
	External bool
}

type cluster struct {
	config   Config
	sessions *sessions
	inFlight *semaphore.Weighted
	// ddl lets one schema change run at a time, as concurrent ones can lose data.
	ddl sync.Mutex
}

// Open returns a store that connects when it is first used, and again whenever it has to.
func Open(_ context.Context, config Config) (store.Store, error) {
	if len(config.Hosts) == 0 {
		return nil, errors.New("no Cassandra host is given; name at least one")
	}
	return &cluster{config: config, sessions: &sessions{config: config}, inFlight: semaphore.NewWeighted(inFlightBytes)}, nil
}

func (c *cluster) Keyspace(name string) store.Keyspace { return keyspace{c, name} }

func (c *cluster) Now(ctx context.Context) (time.Time, error) {
	var now gocql.UUID
	err := c.retry(ctx, 0, func(s *session) error {
		return s.Query("SELECT now() FROM system.local WHERE key = 'local'").WithContext(ctx).Scan(&now)
	})
	return now.Time(), err
}

func (c *cluster) Datacenter(ctx context.Context) (string, error) {
	s, err := c.sessions.get(ctx)
	if err != nil {
		return "", err
	}
	return s.datacenter, nil
}

func (c *cluster) Close() error {
	c.sessions.close()
	return nil
}

// once sends a request of about so many bytes, within the in-flight limit.
func (c *cluster) once(ctx context.Context, bytes int, request func(*session) error) error {
	s, err := c.sessions.get(ctx)
	if err != nil {
		return err
	}
	weight := int64(min(max(bytes, minWeight), inFlightBytes))
	if err := c.inFlight.Acquire(ctx, weight); err != nil {
		return err
	}
	defer c.inFlight.Release(weight)
	err = request(s)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	c.sessions.observe(s, err)
	return classify(err)
}

// retry is once, repeated while the failure may pass. The request must be safe to repeat.
func (c *cluster) retry(ctx context.Context, bytes int, request func(*session) error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: retryWithin, Multiplier: 2, RandomizationFactor: 1.0 / 3}
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = c.once(ctx, bytes, request)
		if !errors.Is(last, store.ErrUnavailable) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(retryWithin))
	if last != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return last
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	var refusal gocql.RequestError
	if errors.As(err, &refusal) {
		switch refusal.Code() {
		case gocql.ErrCodeUnauthorized:
			// The message starts with the user's name, which may be a secret.
			if at := strings.LastIndex(refusal.Message(), " has no "); at >= 0 {
				return fmt.Errorf("refused by Cassandra: the user%s; grant it", refusal.Message()[at:])
			}
			return errors.New("refused by Cassandra: the user lacks a permission; see its grants")
		case gocql.ErrCodeInvalid:
			// The protocol has no code for an unknown keyspace or table.
			if message := refusal.Message(); strings.Contains(message, "does not exist") || strings.Contains(message, "unconfigured table") {
				return fmt.Errorf("%w: %w", store.ErrMissing, err)
			}
			if strings.HasPrefix(refusal.Message(), "Undefined column name") {
				return fmt.Errorf("a table %w (%w); restore them, or choose another storageName", store.ErrOtherColumns, err)
			}
			fallthrough
		case gocql.ErrCodeSyntax, gocql.ErrCodeConfig, gocql.ErrCodeAlreadyExists:
			return fmt.Errorf("refused by Cassandra: %w", err)
		}
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}
