package rig

import (
	"context"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/storage/stream"
)

// ExpiringLog is a log whose topics say that they have dropped their records when a test wants them to.
type ExpiringLog struct {
	stream.Log
	mutex   sync.Mutex
	dropped map[string]stream.Description
}

// Expire drops all that a topic holds.
func (l *ExpiringLog) Expire(ctx context.Context, topic string) error {
	held, err := l.Log.Describe(ctx, topic)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.dropped == nil {
		l.dropped = map[string]stream.Description{}
	}
	l.dropped[topic] = held
	return err
}

func (l *ExpiringLog) Describe(ctx context.Context, topic string) (stream.Description, error) {
	described, err := l.Log.Describe(ctx, topic)
	if err != nil {
		return described, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	described.Partitions = slices.Clone(described.Partitions)
	for i, dropped := range l.dropped[topic].Partitions {
		described.Partitions[i].Start = max(described.Partitions[i].Start, dropped.End)
	}
	return described, nil
}

func (l *ExpiringLog) Open(ctx context.Context, topic string, partition int32, offset stream.Offset) (stream.Reader, error) {
	l.mutex.Lock()
	dropped := l.dropped[topic].Partitions
	l.mutex.Unlock()
	if int(partition) < len(dropped) && offset < dropped[partition].End {
		return nil, stream.ErrOutOfRange
	}
	return l.Log.Open(ctx, topic, partition, offset)
}
