package testbed

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Relay stands on loopback between a test's client and its server, and can cut them apart.
type Relay struct {
	// Address is where the client connects.
	Address string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// NewRelay forwards connections to target until the test ends.
func NewRelay(tb testing.TB, target string) *Relay {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	tb.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.connect(client, target)
		}
	}()
	return r
}

func (r *Relay) connect(client net.Conn, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client, server)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pipe(client, server)
	go pipe(server, client)
}

// Cut closes every connection, and every new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.cut, r.conns = true, nil
}

// Mend lets connections through again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = false
}
