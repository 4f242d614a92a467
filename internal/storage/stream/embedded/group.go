package embedded

import (
	"context"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/storage/stream"
)

// groups shares partitions among the members of every consumer group. All of them are in this process,
// so a partition is never held twice.
type groups struct {
	partitions func(topic string) int

	mu      sync.Mutex
	members []*member
	held    map[slot]*holding
}

type member struct {
	ctx    context.Context
	group  string
	topics []string
	run    func(context.Context, stream.Claim)
	runs   sync.WaitGroup
}

// slot is a partition as one group sees it.
type slot struct {
	group, topic string
	partition    int32
}

type holding struct {
	member *member
	cancel context.CancelFunc
}

func (l *log) Consume(ctx context.Context, group string, topics []string, run func(context.Context, stream.Claim)) error {
	g, m := &l.groups, &member{ctx: ctx, group: group, topics: topics, run: run}
	g.change(func() { g.members = append(g.members, m) })
	<-ctx.Done()
	g.change(func() { g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m }) })
	m.runs.Wait()
	return nil
}

func (g *groups) rebalance() { g.change(func() {}) }

// change edits the groups, then starts each free slot on its member and cancels those that another should hold.
func (g *groups) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	subscribers := map[slot][]*member{}
	for _, m := range g.members {
		for _, topic := range m.topics {
			if first := (slot{group: m.group, topic: topic}); m.ctx.Err() == nil {
				subscribers[first] = append(subscribers[first], m)
			}
		}
	}
	for s, members := range subscribers {
		for partition := range g.partitions(s.topic) {
			s.partition = int32(partition)
			if owner, held := members[partition%len(members)], g.held[s]; held == nil {
				g.start(s, owner)
			} else if held.member != owner {
				held.cancel()
			}
		}
	}
}

func (g *groups) start(s slot, m *member) {
	ctx, cancel := context.WithCancel(m.ctx)
	if g.held == nil {
		g.held = map[slot]*holding{}
	}
	g.held[s] = &holding{member: m, cancel: cancel}
	m.runs.Go(func() {
		m.run(ctx, stream.Claim{Topic: s.topic, Partition: s.partition, Report: func(stream.Offset) {}})
		<-ctx.Done()
		g.change(func() { delete(g.held, s) })
	})
}
