package controllers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/engine/connection"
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
	connections map[types.NamespacedName]*session
}

// session is probed in the background, and reconciles call only a server that answered its last probe.
// So a dead Backend costs them no time, however many members it has.
type session struct {
	connection.Servers
	settings connection.Settings
	// version is the resourceVersion of the Backend's connection Secret, and revision a digest of its data. That is salted
	// with its UID, as pods show it to those who may not read the Secret.
	version, revision                  string
	cassandra, kafka, registry, bucket health
	// datacenters are those of the last probe that Cassandra answered, the local one first.
	datacenters atomic.Pointer[[]string]
	history     historyDrift
	idle        *time.Timer
	close       context.CancelFunc
}

func newPool(lifetime context.Context) *pool {
	return &pool{lifetime: lifetime, connections: map[types.NamespacedName]*session{}}
}

// last returns a Backend's latest connection, or nil.
func (p *pool) last(backend types.NamespacedName) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.connections[backend]
	if c != nil {
		c.idle.Reset(linger)
	}
	return c
}

// open returns the connection that a Backend's connection Secret describes, and closes any earlier one.
func (p *pool) open(backend types.NamespacedName, secret *corev1.Secret) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.connections[backend]
	if earlier != nil && earlier.version == secret.ResourceVersion {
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
	c := &session{Servers: servers, settings: settings, version: secret.ResourceVersion, close: cancel}
	c.revision = children.Revision(corev1.Secret{ObjectMeta: metav1.ObjectMeta{UID: secret.UID}, Data: secret.Data})
	c.idle = time.AfterFunc(linger, func() { p.forget(backend, c) })
	go c.watch(ctx, backend)
	if earlier != nil {
		earlier.close()
	}
	p.connections[backend] = c
	return c, nil
}

func (p *pool) forget(backend types.NamespacedName, c *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connections[backend] == c {
		delete(p.connections, backend)
	}
	c.close()
}

func settingsOf(secret *corev1.Secret) (connection.Settings, error) {
	var described connection.Connection
	if err := json.Unmarshal(secret.Data[children.ConnectionKey], &described); err != nil {
		return connection.Settings{}, fmt.Errorf("%s of Secret %s: %w", children.ConnectionKey, secret.Name, err)
	}
	return described.Settings(func(name string) ([]byte, error) { return secret.Data[name], nil })
}
