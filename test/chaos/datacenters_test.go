//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	embeddedstream "github.com/widerow/widerow/internal/storage/stream/embedded"
	"github.com/widerow/widerow/internal/testutil/rig"
)

// TestAWorkerInAnotherDatacenter has two connections that name no localDatacenter, and meet different nodes first.
func TestAWorkerInAnotherDatacenter(t *testing.T) {
	s, datacenters := &servers{t: t, folder: inMemory(t, "2g")}, []string{"east", "west"}
	for node, name := range datacenters {
		s.nodes[node] = start(t, name, []string{
			jmxPort(node), "ADDRESS=" + hosts[node], "SEEDS=" + strings.Join(hosts[:2], ","), "DATACENTER=" + name, "DISPOSABLE=1",
		}, "../../hack/cassandra", filepath.Join(s.folder, name))
		t.Cleanup(func() { s.nodes[node].end(syscall.SIGKILL) })
	}
	var stores [2]store.Store
	for node, name := range datacenters {
		s.await(s.nodes[node], 0, "Startup complete")
		tables, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: hosts[node : node+1], Replication: map[string]int{"east": 1, "west": 1}})
		must(t, err)
		t.Cleanup(func() { must(t, tables.Close()) })
		stores[node] = tables
		eventually(t, func() error {
			found, err := tables.(cassandra.Aligner).Datacenters(t.Context())
			if err == nil && !slices.Equal(found, []string{name, datacenters[1-node]}) {
				err = fmt.Errorf("from %s the datacenters are %q", name, found)
			}
			return err
		})
	}
	log, err := embeddedstream.Open(t.TempDir())
	must(t, err)
	defer log.Close()
	r := rig.New(t, stores[0], log).Apply(counter)
	defer r.Stop()
	r.Send("events", "{}", "{}")
	counts := func(want string) bool {
		_, answer := r.Do(http.MethodGet, "/v1/cubes/report/query?format=csv", "")
		return strings.HasSuffix(answer, "\n"+want+"\n")
	}

	r.Stop()
	r.Store = stores[1]
	eventually(t, func() error {
		if err := r.Provision(counter); err == nil || !strings.Contains(err.Error(), `localDatacenter to "east"`) {
			return fmt.Errorf("provisioning from the west gave: %w", err)
		}
		return nil
	})
	r.Restart()
	r.OK(http.MethodPost, "/v1/streams/events/events", "{}")
	if time.Sleep(5 * time.Second); !counts("2") {
		t.Error("a worker in the west has committed")
	}
	r.Store = stores[0]
	r.Restart()
	r.Eventually("a worker in the east goes on", func() bool { return counts("3") })
}
