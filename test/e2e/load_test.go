//go:build e2e

package e2e

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/checkpoint"
)

const (
	eventsPath = "/v1/streams/edits/events"
	pace       = 500 * time.Millisecond
)

// load sends events at a steady pace, and follows the cube's checkpoints as it goes.
type load struct {
	*cluster
	keyspace string
	batches  [][][]byte
	// acknowledged counts the events that are in the topic.
	acknowledged int64
	// offsets has every position that each writer was seen to commit.
	offsets map[checkpoint.Writer]map[int64]bool
}

func (c *cluster) newLoad(lines [][]byte, batches int) *load {
	return &load{
		cluster: c, keyspace: c.field("cube/edits", ".status.keyspace"),
		batches: slices.Collect(slices.Chunk(lines, len(lines)/batches)), offsets: map[checkpoint.Writer]map[int64]bool{},
	}
}

func (c *cluster) send(path string, lines [][]byte) {
	c.t.Helper()
	answer := call[struct{ Accepted, Rejected int }](c, http.MethodPost, path, bytes.Join(lines, []byte("\n")))
	if answer.Accepted != len(lines) || answer.Rejected != 0 {
		c.t.Fatalf("sent %d events, and got %+v", len(lines), answer)
	}
}

func (l *load) sendBatch() {
	l.t.Helper()
	l.send(eventsPath, l.batches[0])
	l.acknowledged += int64(len(l.batches[0]))
	l.batches = l.batches[1:]
}

// flowUntil sends while it waits, but never the last batches, which later steps need.
func (l *load) flowUntil(what string, reserve int, holds func(state) bool) {
	l.t.Helper()
	l.eventually(what, func() bool {
		if len(l.batches) > reserve {
			l.sendBatch()
			time.Sleep(pace / 2) // eventually waits the other half
		}
		return holds(l.state())
	})
}

func (l *load) finish() {
	l.t.Helper()
	l.flowUntil("all is sent", 0, func(state) bool { return len(l.batches) == 0 })
	l.send(eventsPath+"?wait=true", nil)
}

// state sums up the checkpoints.
type state struct {
	committed int64
	voids     int
	// owners counts the writers that each pod holds.
	owners map[string]int
}

func (l *load) state() state {
	l.t.Helper()
	s := state{owners: map[string]int{}}
	for writer, c := range call[checkpoint.Snapshot](l.cluster, http.MethodGet, "/checkpoints/"+l.keyspace, nil) {
		s.committed += c.Offset
		s.voids += len(c.Void)
		if pod, _, held := strings.Cut(c.Owner, "/"); held {
			s.owners[pod]++
		}
		if l.offsets[writer] == nil {
			l.offsets[writer] = map[int64]bool{}
		}
		l.offsets[writer][c.Offset] = true
	}
	return s
}

// flushes is the most commits of new events that any one writer was seen to make.
func (l *load) flushes() (most int) {
	for _, offsets := range l.offsets {
		most = max(most, len(offsets)-1)
	}
	return most
}

// leaveUncommitted sends just after a commit, so that the workers hold events for most of a flush interval.
func (l *load) leaveUncommitted(reserve int) {
	l.t.Helper()
	l.sendBatch()
	before := l.state().committed
	l.flowUntil("a flush is committed", reserve, func(s state) bool { return s.committed > before || s.committed == l.acknowledged })
	time.Sleep(pace) // for the other writers' commits
	l.sendBatch()
	time.Sleep(pace) // for the workers to read it
}
