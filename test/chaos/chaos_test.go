//go:build chaos

// Package chaos runs the publisher as separate processes on three Cassandra nodes and Kafka, breaks them, and compares every
// answer with an oracle. `make chaos` runs it, in namespaces of its own. docs/guarantees.md says what it shows.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	seeds  = flag.String("seeds", "1,2,3,4,5,6", "the seeds to run, one after another")
	rounds = flag.Int("rounds", 1, "how often each seed uses each fault of the servers")
	outage = flag.Duration("outage", 2*time.Minute, "how long all of Cassandra stays away")
	binary = flag.String("widerow", "", "the binary to test")
	logs   = flag.String("logs", "", "the folder for every process's log")
)

func TestMain(m *testing.M) {
	if os.Getenv("WIDEROW_ISOLATED") == "" {
		fmt.Fprintln(os.Stderr, "these tests change the firewall and the mounts; run make chaos, which gives them their own")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func TestFaults(t *testing.T) {
	s, total := startServers(t, "5.0", 1), map[string]int{}
	for seed := range strings.SplitSeq(*seeds, ",") {
		t.Run(seed, func(t *testing.T) {
			p := deploy(t, s, seed)
			load := p.startLoad(seed)
			for name, times := range p.harass(seed, load) {
				total[name] += times
			}
			p.verify(load.finish())
		})
	}
	sum := 0
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%4d %s", total[name], name)
		sum += total[name]
	}
	t.Logf("%4d faults in all", sum)
}

func TestRollingUpgrade(t *testing.T) {
	s := startServers(t, "4.1", 1)
	p := deploy(t, s, "upgrade")
	load := p.startLoad("upgrade")
	for node := range s.nodes {
		time.Sleep(10 * time.Second)
		s.upgrade(node)
	}
	time.Sleep(10 * time.Second)
	sent := load.finish()
	if failed := load.failedWrites.Load(); failed > 0 {
		t.Errorf("%d writes had to be tried again", failed)
	}
	p.verify(sent)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually fails with the last reason that check gave, if it has not returned nil in time.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
