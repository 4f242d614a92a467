package identity_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads/identity"
)

const (
	base  = "/v1/graphs/people"
	sides = "left: {name: cookie}, right: {name: customer}"
)

var noon = time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC)

func manifests(streamSpec, graphSpec string) string {
	return fmt.Sprintf(`kind: EventStream
metadata: {name: events}
spec: {%s}
---
kind: IdentityGraph
metadata: {name: people}
spec: {input: {streamRef: {name: events}}, workers: {flushInterval: 20ms}, %s}
`, streamSpec, graphSpec)
}

type fixture struct {
	*rig.Rig
	t *testing.T
}

func start(t *testing.T, s store.Store, l stream.Log, graphSpec string) fixture {
	return fixture{rig.New(t, s, l).Apply(manifests("partitions: 2", graphSpec)), t}
}

func embedded(t *testing.T, graphSpec string) fixture {
	s, l := rig.Embedded(t)
	return start(t, s, l, graphSpec)
}

// link sends an event for each pair of a cookie and a customer.
func (f fixture) link(at time.Time, pairs ...string) {
	f.t.Helper()
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		lines = append(lines, link{Cookie: pairs[i], Customer: pairs[i+1], Time: at}.String())
	}
	f.Send("events", lines...)
}

func (f fixture) get(path, query string) answer {
	f.t.Helper()
	return parse(f.t, f.OK(http.MethodGet, base+path+"?"+query, ""))
}

func (f fixture) wantCluster(n id, want string) {
	f.t.Helper()
	var got []string
	for _, member := range f.get(n.path()+"/cluster", "").Nodes {
		got = append(got, member.ID)
	}
	if strings.Join(got, " ") != want {
		f.t.Errorf("the cluster of %v is %q, want %q", n, got, want)
	}
}

func (f fixture) erase(n id, query string) {
	f.t.Helper()
	if status, body := f.Do(http.MethodDelete, base+n.path()+"?"+query, ""); status != http.StatusNoContent {
		f.t.Fatalf("erasing %v: %d %s", n, status, body)
	}
}

// rewind makes the workers read the stream again from its start.
func (f fixture) rewind() {
	f.t.Helper()
	f.Stop()
	_, backend := f.Build(0)
	snapshot, err := checkpoint.Load(f.t.Context(), backend.Keyspace)
	rig.Must(f.t, err)
	for writer := range snapshot {
		if strings.HasPrefix(string(writer), "events/") {
			lease, err := checkpoint.Acquire(f.t.Context(), backend.Keyspace, writer, "test", time.Now)
			rig.Must(f.t, err)
			lease.Offset = 0
			rig.Must(f.t, lease.Release(f.t.Context()))
		}
	}
	f.Restart()
}

// stored returns the rows of a node's partition, expired or not.
func (f fixture) stored(tenant string, n id) (rows []string) {
	f.t.Helper()
	_, backend := f.Build(0)
	side := map[string]string{"cookie": "left", "customer": "right"}[n.Side]
	query := store.Query{Table: identity.Nodes, Partition: store.Key{store.Text(tenant), store.Text(side), store.Text(n.ID)}}
	rig.Must(f.t, backend.Keyspace.Read(f.t.Context(), query, func(row store.Row) error {
		rows = append(rows, string(row.Value))
		return nil
	}))
	return rows
}

// awaitGone waits until an id is in no row of its own or of some other nodes.
func (f fixture) awaitGone(tenant string, gone id, others ...id) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		left := f.stored(tenant, gone)
		for _, other := range others {
			if rows := strings.Join(f.stored(tenant, other), ""); strings.Contains(rows, gone.ID) {
				left = append(left, rows)
			}
		}
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("%v is still stored: %q", gone, left)
		}
	}
}
