package kafka

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	sessionTimeout = 10 * time.Second
	heartbeat      = time.Second
	reportInterval = 5 * time.Second
	// farewell bounds a last report and leaving the group, neither of which correctness needs.
	farewell = 2 * time.Second
)

// member holds partitions for a group. Its client fetches nothing: readers do, from their checkpoints.
type member struct {
	ctx context.Context
	run func(context.Context, stream.Claim)

	mu   sync.Mutex
	held map[slot]*holding
}

type slot struct {
	topic     string
	partition int32
}

type holding struct {
	cancel   context.CancelFunc
	returned chan struct{}
	// next is the last offset reported, or -1.
	next atomic.Int64
}

func (l *log) Consume(ctx context.Context, group string, topics []string, run func(context.Context, stream.Claim)) error {
	m := &member{ctx: ctx, run: run, held: map[slot]*holding{}}
	// The client outlives ctx, so that the member stays in the group until every run has returned.
	connected, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer disconnect()
	client, err := l.newClient(
		kgo.WithContext(connected), kgo.ConsumerGroup(group), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.MetadataMaxAge(metadataAge),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(heartbeat), kgo.ConsumeTopics(topics...),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.lost),
	)
	if err != nil {
		return err
	}
	client.PauseFetchTopics(topics...)
	m.attend(client, group)

	all := m.holdings(nil)
	m.release(all)
	report(connected, client, all)
	leaving, cancel := context.WithTimeout(connected, farewell)
	defer cancel()
	_ = client.LeaveGroupContext(leaving) // Otherwise the session times out.
	disconnect()
	client.Close()
	return nil
}

// attend reports progress, and logs the group's troubles, until the member's context ends.
func (m *member) attend(client *kgo.Client, group string) {
	for m.ctx.Err() == nil {
		interval, cancel := context.WithTimeout(m.ctx, reportInterval)
		if err := client.PollFetches(interval).Err(); err != nil && interval.Err() == nil {
			slog.Warn("cannot take part in the Kafka consumer group; trying again", "group", group, "error", err)
		}
		<-interval.Done()
		cancel()
		if m.ctx.Err() == nil {
			report(context.WithoutCancel(m.ctx), client, m.holdings(nil))
		}
	}
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, indexes := range partitions {
		for _, partition := range indexes {
			if s := (slot{topic, partition}); m.held[s] == nil && m.ctx.Err() == nil {
				m.held[s] = m.start(s)
			}
		}
	}
}

func (m *member) start(s slot) *holding {
	ctx, cancel := context.WithCancel(m.ctx)
	h := &holding{cancel: cancel, returned: make(chan struct{})}
	h.next.Store(-1)
	go func() {
		defer close(h.returned)
		m.run(ctx, stream.Claim{Topic: s.topic, Partition: s.partition, Report: func(next stream.Offset) { h.next.Store(int64(next)) }})
	}()
	return h
}

func (m *member) revoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	if len(partitions) > 0 {
		taken := m.holdings(partitions)
		m.release(taken)
		report(ctx, client, taken)
	}
}

func (m *member) lost(context.Context, *kgo.Client, map[string][]int32) { m.release(m.holdings(nil)) }

// holdings returns those of the partitions that the member holds, or for nil all that it holds.
func (m *member) holdings(partitions map[string][]int32) map[slot]*holding {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := map[slot]*holding{}
	for s, h := range m.held {
		if partitions == nil || slices.Contains(partitions[s.topic], s.partition) {
			found[s] = h
		}
	}
	return found
}

// release cancels runs, and waits until they have returned.
func (m *member) release(holdings map[slot]*holding) {
	for _, h := range holdings {
		h.cancel()
	}
	for s, h := range holdings {
		<-h.returned
		m.mu.Lock()
		delete(m.held, s)
		m.mu.Unlock()
	}
}

// report commits offsets for lag tools. A failure is ignored, as nothing is ever resumed from them.
func report(ctx context.Context, client *kgo.Client, holdings map[slot]*holding) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for s, h := range holdings {
		if next := h.next.Load(); next >= 0 {
			if offsets[s.topic] == nil {
				offsets[s.topic] = map[int32]kgo.EpochOffset{}
			}
			offsets[s.topic][s.partition] = kgo.EpochOffset{Epoch: -1, Offset: next}
		}
	}
	if len(offsets) > 0 {
		ctx, cancel := context.WithTimeout(ctx, farewell)
		defer cancel()
		client.CommitOffsetsSync(ctx, offsets, nil)
	}
}
