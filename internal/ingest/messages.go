package ingest

import (
	"context"

	"github.com/widerow/widerow/internal/engine/dedup"
)

// Message is an event that its sender may retry in any company, so the request that brings it does not identify it.
type Message struct {
	// ID, if set, makes a duplicate count once, also on a stream that has no idField.
	ID   string
	JSON []byte
}

// WriteMessages is Write for messages. Tenant, if set, is the only one that they may have. A Result's lines count them from 1.
func (s *Stream) WriteMessages(ctx context.Context, tenant string, messages []Message) (Result, error) {
	b, err := s.newBatch(ctx, tenant)
	if err != nil {
		return Result{}, err
	}
	defer b.release()
	for i, m := range messages {
		if b.tokenBytes = 0; m.ID != "" {
			// An Idempotency-Key cannot hold a zero byte, and a worker keeps tenants apart itself.
			b.identify(dedup.NewRequest("\x00\x00" + m.ID))
		}
		if err := b.add(ctx, i+1, m.JSON, nil); err != nil {
			return Result{}, err
		}
	}
	return b.result, s.store(ctx, b.rejects, *b.events)
}
