package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/pod"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
)

const (
	probeInterval = 3 * time.Second
	probeTimeout  = 10 * time.Second
	// A connection outlives its Backend by this much, so that members deleted along with it can drop their data.
	linger = 10 * time.Minute
)

// pool holds one connection for each Backend.
type pool struct {
	lifetime    context.Context
	mu          sync.Mutex
	connections map[types.NamespacedName]*connection
}

// connection is probed in the background, and reconciles call only a server that answered its last probe.
// So a dead Backend costs them no time, however many members it has.
type connection struct {
	pod.Servers
	settings pod.Settings
	// revision is the resourceVersion of the Backend's connection Secret.
	revision         string
	cassandra, kafka health
	idle             *time.Timer
	close            context.CancelFunc
}

// health is the result of the last probe of a server.
type health struct {
	last    atomic.Pointer[error]
	changed time.Time
}

func (h *health) err() error {
	if last := h.last.Load(); last != nil {
		return *last
	}
	return waiting(reasonConnecting, "Connecting to Cassandra and Kafka")
}

func (c *connection) err() error { return gravest(c.cassandra.err(), c.kafka.err()) }

func newPool(lifetime context.Context) *pool {
	return &pool{lifetime: lifetime, connections: map[types.NamespacedName]*connection{}}
}

// last returns a Backend's latest connection, or nil.
func (p *pool) last(backend types.NamespacedName) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.connections[backend]
	if c != nil {
		c.idle.Reset(linger)
	}
	return c
}

// open returns the connection that a Backend's connection Secret describes, and closes any earlier one.
func (p *pool) open(backend types.NamespacedName, secret *corev1.Secret) (*connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.connections[backend]
	if earlier != nil && earlier.revision == secret.ResourceVersion {
		earlier.idle.Reset(linger)
		return earlier, nil
	}
	settings, err := settingsOf(secret)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(p.lifetime)
	servers, err := settings.Open(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	c := &connection{Servers: servers, settings: settings, revision: secret.ResourceVersion, close: cancel}
	c.idle = time.AfterFunc(linger, func() { p.forget(backend, c) })
	go c.watch(ctx, backend)
	if earlier != nil {
		earlier.close()
	}
	p.connections[backend] = c
	return c, nil
}

func (p *pool) forget(backend types.NamespacedName, c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connections[backend] == c {
		delete(p.connections, backend)
	}
	c.close()
}

func settingsOf(secret *corev1.Secret) (pod.Settings, error) {
	var described pod.Connection
	if err := json.Unmarshal(secret.Data[children.ConnectionKey], &described); err != nil {
		return pod.Settings{}, fmt.Errorf("%s of Secret %s: %w", children.ConnectionKey, secret.Name, err)
	}
	return described.Settings(func(name string) ([]byte, error) { return secret.Data[name], nil })
}

// watch probes both servers until ctx ends, and then closes the connection.
func (c *connection) watch(ctx context.Context, backend types.NamespacedName) {
	var probes sync.WaitGroup
	probes.Go(func() {
		c.cassandra.probe(ctx, reasonCassandraUnavailable, "Cassandra", func(ctx context.Context) error {
			_, err := c.Store.Now(ctx)
			return err
		})
	})
	probes.Go(func() {
		c.kafka.probe(ctx, reasonKafkaUnavailable, "Kafka", func(ctx context.Context) error {
			// ACLs that list topics one by one refuse this one, which is also an answer.
			_, err := c.Log.Describe(ctx, names.ProbeTopic(backend.Namespace))
			if errors.Is(err, stream.ErrMissing) || errors.Is(err, kerr.TopicAuthorizationFailed) {
				return nil
			}
			return err
		})
	})
	probes.Wait()
	if err := c.Close(); err != nil {
		log.FromContext(ctx).Error(err, "Could not close a connection", "backend", backend)
	}
}

func (h *health) probe(ctx context.Context, reason, server string, ask func(context.Context) error) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := ask(ctx)
		if errors.Is(err, store.ErrLogin) || errors.Is(err, stream.ErrLogin) {
			err = waiting(reasonLoginRefused, "%s refuses the Backend's user name or password; correct them or their Secret, or make that user", server)
		} else if err != nil {
			err = waiting(reason, "%s does not answer; check it, and its addresses and credentials in the Backend: %v", server, err)
		}
		// An outage keeps its first message for a while, or each new port number in one would be a write of status.
		if last := h.last.Load(); last == nil || err == nil || *last == nil || time.Since(h.changed) > time.Minute {
			h.last.Store(&err)
			h.changed = time.Now()
		}
	}, probeInterval)
}
