package session

import (
	"container/heap"
	"math"
	"unsafe"

	"github.com/widerow/widerow/internal/base/unix"
)

// entryBytes is what an entry costs beside its key and parts: itself, and its places in the map and the queue.
const entryBytes = 160

// entry is a key with fragments that are not yet emitted.
type entry struct {
	key   string
	parts []byte
	// due is a time that must be past the watermark before there is anything to join or to close. It may be too early.
	due    unix.Nanos
	index  int32
	bucket uint8
	// fragments counts those in the parts, and waiting those of them that are not in the head.
	fragments, waiting uint32

	// The log has an equivalent of the first logged bytes of parts. InLog says that it has the key at all,
	// and listed that the entry is among the changed.
	logged        uint32
	inLog, listed bool
}

// weight is the memory that it takes to hold an entry and to join it.
func (e *entry) weight() int { return len(e.parts) + int(e.waiting)*int(unsafe.Sizeof(part{})) }

// table holds a writer's entries, by key and in the order that they are due.
type table struct {
	entries map[string]*entry
	queue   queue
	// changed lists the entries, removed ones too, that differ from the log.
	changed []*entry
	// memory is what the entries take, and live what they would take in the log, before compression.
	memory, live int
}

// find returns the entry of a key, which is new if there was none.
func (t *table) find(key []byte) *entry {
	e := t.entries[string(key)]
	if e == nil {
		e = &entry{key: string(key), due: math.MaxInt64, bucket: uint8(bucketNumber(key))}
		t.entries[e.key] = e
		heap.Push(&t.queue, e)
		t.memory, t.live = t.memory+entryBytes+len(key), t.live+recordBytes+len(key)
	}
	return e
}

// set replaces an entry's parts. With none, the entry is removed.
func (t *table) set(e *entry, parts []byte) {
	t.memory, t.live = t.memory+cap(parts)-cap(e.parts), t.live+len(parts)-len(e.parts)
	if e.parts = parts; len(parts) > 0 {
		return
	}
	delete(t.entries, e.key)
	heap.Remove(&t.queue, int(e.index))
	t.memory, t.live = t.memory-entryBytes-len(e.key), t.live-recordBytes-len(e.key)
}

func (t *table) schedule(e *entry, due unix.Nanos) {
	e.due = due
	heap.Fix(&t.queue, int(e.index))
}

func (t *table) touch(e *entry) {
	if !e.listed {
		e.listed, t.changed = true, append(t.changed, e)
	}
}

// queue is a heap with the entry that is due first on top.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due < q[j].due }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = int32(i), int32(j)
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.index, *q = int32(len(*q)), append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return e
}
