package streamtest

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/storage/stream"
)

// group watches which member holds which partition, and fails the test if two hold one.
type group struct {
	suite
	name string

	mu      sync.Mutex
	holders map[string]string
}

func (s suite) group(name string) *group {
	return &group{suite: s, name: s.topic + "." + name, holders: map[string]string{}}
}

// join adds a member, and returns a function that makes it leave.
func (g *group) join(member string, topics ...string) (leave func()) {
	ctx, cancel := context.WithCancel(g.Context())
	returned := make(chan error)
	go func() {
		returned <- g.Log.Consume(ctx, g.name, topics, func(ctx context.Context, claim stream.Claim) { g.hold(ctx, member, claim) })
	}()
	leave = sync.OnceFunc(func() {
		cancel()
		if err := <-returned; err != nil || g.shares()[member] > 0 {
			g.Errorf("Consume returned %v with %d runs going", err, g.shares()[member])
		}
	})
	g.Cleanup(leave)
	return leave
}

func (g *group) hold(ctx context.Context, member string, claim stream.Claim) {
	partition := fmt.Sprint(claim.Topic, "/", claim.Partition)
	g.mu.Lock()
	if other, held := g.holders[partition]; held {
		g.Errorf("%s was given %s while %s held it", member, partition, other)
	}
	g.holders[partition] = member
	g.mu.Unlock()

	claim.Report(0)
	<-ctx.Done()
	time.Sleep(1500 * time.Millisecond) // A last flush, longer than a heartbeat.

	g.mu.Lock()
	delete(g.holders, partition)
	g.mu.Unlock()
}

func (g *group) shares() map[string]int {
	g.mu.Lock()
	defer g.mu.Unlock()
	shares := map[string]int{}
	for _, member := range g.holders {
		shares[member]++
	}
	return shares
}

func (g *group) await(want map[string]int) {
	g.Helper()
	g.eventually(fmt.Sprint("the shares are ", want), func() bool { return maps.Equal(g.shares(), want) })
}

func sharing(s suite) {
	s.ensure(4)
	g, other := s.group("first"), s.group("second")
	leave := g.join("a", s.topic)
	other.join("c", s.topic)
	g.await(map[string]int{"a": 4})
	g.join("b", s.topic)
	g.await(map[string]int{"a": 2, "b": 2})
	leave()
	g.await(map[string]int{"b": 4})
	other.await(map[string]int{"c": 4})
}

func growth(s suite) {
	later := s
	later.topic += "-later"
	s.Cleanup(func() { s.must(s.Log.Drop(context.Background(), later.topic)) })
	s.ensure(1)
	g := s.group("only")
	g.join("a", s.topic, later.topic)
	g.await(map[string]int{"a": 1})
	later.ensure(2)
	g.await(map[string]int{"a": 3})
	s.ensure(3)
	g.await(map[string]int{"a": 5})
}
