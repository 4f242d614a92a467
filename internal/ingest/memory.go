package ingest

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/storage/stream"
)

const (
	// MemoryBytes bounds what all requests hold together. It leaves room for one of MaxBodyBytes.
	MemoryBytes = 192 << 20

	blockBytes  = 64 << 10
	recordBytes = 128 // a stream.Record and its token
	memoryWait  = 2 * time.Second
)

// Memory is shared by the requests of one server.
type Memory struct {
	bytes int64
	free  *semaphore.Weighted
}

// NewMemory returns a budget.
func NewMemory(bytes int64) *Memory { return &Memory{bytes, semaphore.NewWeighted(bytes)} }

// Reserve opens an account for a request that holds memory of its own.
func (m *Memory) Reserve(ctx context.Context) (charge func(bytes int) error, release func()) {
	a := &arena{memory: m}
	return func(bytes int) error { return a.charge(ctx, bytes) }, a.release
}

var (
	blocks      = sync.Pool{New: func() any { return new([blockBytes]byte) }}
	recordLists = sync.Pool{New: func() any { return new([]stream.Record) }}
)

// arena holds one request's records. It takes from the budget as the body comes, so a slow client holds little.
type arena struct {
	memory         *Memory
	used, reserved int64
	blocks         []*[blockBytes]byte
	// spare is the unused end of the latest block.
	spare []byte
}

// record returns empty room for n bytes, and counts the record that will point at them.
func (a *arena) record(ctx context.Context, n int) ([]byte, error) {
	if n > blockBytes/8 {
		if err := a.charge(ctx, recordBytes+n); err != nil {
			return nil, err
		}
		return make([]byte, 0, n), nil
	}
	cost := recordBytes
	if n > len(a.spare) {
		block := blocks.Get().(*[blockBytes]byte)
		a.blocks, a.spare, cost = append(a.blocks, block), block[:], cost+blockBytes
	}
	room := a.spare[:0:n]
	a.spare = a.spare[n:]
	return room, a.charge(ctx, cost)
}

// charge waits only briefly, since requests that each hold a part would wait for one another.
func (a *arena) charge(ctx context.Context, n int) error {
	if a.used += int64(n); a.used <= a.reserved {
		return nil
	}
	more := a.used - a.reserved + blockBytes
	if a.reserved+more > a.memory.bytes {
		return problem.TooLarge.Errorf("the request's events take more than %d MiB of memory, and none was stored; "+
			"send them in smaller requests, as `widerow send` does", a.memory.bytes>>20)
	}
	if !a.memory.free.TryAcquire(more) {
		ctx, cancel := context.WithTimeout(ctx, memoryWait)
		defer cancel()
		if a.memory.free.Acquire(ctx, more) != nil {
			return problem.Unavailable.Errorf("other requests hold the server's %d MiB for events, and none of these was stored; "+
				"send them again shortly, or in smaller requests", a.memory.bytes>>20)
		}
	}
	a.reserved += more
	return nil
}

func (a *arena) release() {
	for _, block := range a.blocks {
		blocks.Put(block)
	}
	a.memory.free.Release(a.reserved)
}
