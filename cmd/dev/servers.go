package dev

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/storage/stream"
)

// serverCheck is how often the servers are asked whether they still have every topic and table.
const serverCheck = 5 * time.Second

// ownLog remembers the topics that this process has made. Workers go on in those without being told to,
// as they hold no copy of an earlier topic.
type ownLog struct {
	stream.Log
	// ids are those that the topics were made with, by name.
	ids sync.Map
}

func (l *ownLog) Ensure(ctx context.Context, topic stream.Topic) error {
	_, absent := l.Describe(ctx, topic.Name)
	if !errors.Is(absent, stream.ErrMissing) {
		return l.Log.Ensure(ctx, topic)
	}
	l.ids.Store(topic.Name, "") // a worker may find the topic before its id is known here
	if err := l.Log.Ensure(ctx, topic); err != nil {
		l.ids.Delete(topic.Name)
		return err
	}
	made, err := l.Describe(ctx, topic.Name)
	l.ids.Store(topic.Name, made.ID)
	return err
}

func (l *ownLog) made(name, id string) bool {
	made, found := l.ids.Load(name)
	return found && (made == "" || made == id)
}

// watchServers does what the operator would: it makes again the topics that Kafka has lost, and stalls a workload that has lost a table.
func (g *generation) watchServers(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(serverCheck):
		}
		for _, s := range g.catalog.Streams {
			g.keepTopics(ctx, s.Topic(), s.Rejects())
		}
		for i, definition := range g.catalog.Workloads {
			topics, _ := provision.InternalTopics(ctx, g.log, g.built[i]) // the workers tell of an outage
			g.keepTopics(ctx, topics...)
			if _, err := integrity.Inspect(ctx, g.store.Keyspace(definition.Keyspace()), definition, provision.Tables(g.built[i])); errors.As(err, new(*integrity.Loss)) {
				g.Logger.Error("the workload has stalled", "workload", definition.String(), "error", err)
			}
		}
	}
}

func (g *generation) keepTopics(ctx context.Context, topics ...stream.Topic) {
	for _, topic := range topics {
		partitions, err := g.log.Partitions(ctx, topic.Name)
		if errors.Is(err, stream.ErrMissing) {
			g.Logger.Warn("a topic is missing from Kafka", "topic", topic.Name)
		} else if err != nil || topic.Foreign || partitions >= int(topic.Partitions) {
			continue
		}
		if err := g.log.Ensure(ctx, topic); err != nil && ctx.Err() == nil {
			g.Logger.Warn("the topic cannot be made again", "topic", topic.Name, "error", err)
		}
	}
}
