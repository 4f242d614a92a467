//go:build e2e

package e2e

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
)

const (
	pace = 500 * time.Millisecond
	// stampMark, in an event, stands for the time at which it is sent.
	stampMark = `"timestamp":"0001-01-01T00:00:00Z"`
)

// target is a workload, and the stream that it reads.
type target struct {
	// resource is its name for kubectl, and kind is its short kind.
	resource, kind, stream string
	writers                int
}

func (t target) eventsPath() string { return "/v1/streams/" + t.stream + "/events" }

// workers selects its worker pods.
func (t target) workers() string {
	_, name, _ := strings.Cut(t.resource, "/")
	return "app.kubernetes.io/component=worker,widerow.dev/kind=" + t.kind + ",widerow.dev/name=" + name
}

// load sends events at a steady pace, and follows a workload's checkpoints as it goes.
type load struct {
	*cluster
	target
	keyspace string
	batches  [][][]byte
	// sent are the events that are in the topic.
	sent [][]byte
	// offsets has every position that each writer was seen to commit.
	offsets map[checkpoint.Writer]map[int64]bool
}

func (c *cluster) newLoad(to target, batches [][][]byte) *load {
	return &load{
		cluster: c, target: to, keyspace: c.field(to.resource, ".status.keyspace"),
		batches: batches, offsets: map[checkpoint.Writer]map[int64]bool{},
	}
}

func inBatches(lines [][]byte, batches int) [][][]byte {
	return slices.Collect(slices.Chunk(lines, len(lines)/batches))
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
	stamp, first := `"timestamp":"`+time.Now().UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)+`"`, len(l.sent)
	for _, line := range l.batches[0] {
		l.sent = append(l.sent, bytes.Replace(line, []byte(stampMark), []byte(stamp), 1))
	}
	l.send(l.eventsPath(), l.sent[first:])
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
	l.send(l.eventsPath()+"?wait=true", nil)
}

// finishAfterTenFlushes leaves the other batches unsent.
func (l *load) finishAfterTenFlushes() {
	l.t.Helper()
	l.flowUntil("the load spans ten flushes", 0, func(state) bool { return l.flushes() >= 10 || len(l.batches) == 0 })
	l.batches = nil
	l.finish()
	l.checkFlushes()
}

func (l *load) checkFlushes() {
	l.t.Helper()
	if l.t.Logf("the load of %d events spanned %d flushes", len(l.sent), l.flushes()); l.flushes() < 10 {
		l.t.Error("that is too few")
	}
}

// state sums up the checkpoints.
type state struct {
	// committed counts events of the stream.
	committed int
	aborted   int
	// owners counts the writers that each pod holds.
	owners map[string]int
}

func (l *load) state() state {
	l.t.Helper()
	s := state{owners: map[string]int{}}
	for writer, c := range call[checkpoint.Snapshot](l.cluster, http.MethodGet, "/checkpoints/"+l.keyspace, nil) {
		s.aborted += len(c.Aborted)
		if pod, _, held := strings.Cut(c.Owner, "/"); held {
			s.owners[pod]++
		}
		if strings.HasPrefix(string(writer), "slices/") { // a series' second stage reads increments
			continue
		}
		if s.committed += int(c.Offset); l.offsets[writer] == nil {
			l.offsets[writer] = map[int64]bool{}
		}
		l.offsets[writer][int64(c.Offset)] = true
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

// leaveUncommitted sends to workers that hold nothing, so that each then holds events for a whole flush interval.
func (l *load) leaveUncommitted() {
	l.t.Helper()
	l.eventually("all that was sent is committed", func() bool { return l.state().committed >= len(l.sent) })
	l.sendBatch()
	time.Sleep(pace) // for the workers to read it
}
