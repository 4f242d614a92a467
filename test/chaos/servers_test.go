//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gocql/gocql"
)

var hosts = []string{"127.0.0.1", "127.0.0.2", "127.0.0.3"}

type servers struct {
	t        *testing.T
	folder   string
	nodes    [3]*process
	versions [3]string
	brokers  []*process
}

// inMemory returns a folder on a file system of its own.
func inMemory(t *testing.T, size string) string {
	folder := t.TempDir()
	must(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
	return folder
}

func startServers(t *testing.T, version string, brokers int) *servers {
	s := &servers{t: t, folder: inMemory(t, "6g"), versions: [3]string{version, version, version}, brokers: make([]*process, brokers)}
	t.Cleanup(func() {
		for _, p := range slices.Concat(s.nodes[:], s.brokers) {
			if p != nil {
				p.end(syscall.SIGKILL)
			}
		}
	})
	s.startBrokers([]int{0, 1, 2}[:brokers]...)
	s.startNodes(0, 1, 2)
	return s
}

// await returns once a process has logged a text, after so many bytes.
func (s *servers) await(p *process, from int, text string) {
	eventually(s.t, func() error {
		if log, _ := os.ReadFile(p.log); strings.Contains(string(log[from:]), text) {
			return nil
		}
		select {
		case <-p.ended:
			s.t.Fatalf("a server has ended; see %s", p.log)
		default:
		}
		return fmt.Errorf("%s does not say %q", p.log, text)
	})
}

func logged(p *process) int {
	if p == nil {
		return 0
	}
	log, _ := os.ReadFile(p.log)
	return len(log)
}

func (s *servers) brokerAddresses() (addresses []string) {
	for broker := range s.brokers {
		addresses = append(addresses, hosts[broker]+":9092")
	}
	return addresses
}

func (s *servers) startBrokers(brokers ...int) {
	var voters []string
	for broker := range s.brokers {
		voters = append(voters, fmt.Sprintf("%d@%s:9093", broker, hosts[broker]))
	}
	var before [3]int
	for _, broker := range brokers {
		name := fmt.Sprint("kafka", broker)
		before[broker] = logged(s.brokers[broker])
		s.brokers[broker] = start(s.t, name, []string{
			"HEAP=512m", fmt.Sprint("NODE=", broker), "ADDRESS=" + hosts[broker], "VOTERS=" + strings.Join(voters, ","),
		}, "../../hack/kafka", filepath.Join(s.folder, name))
	}
	for _, broker := range brokers {
		s.await(s.brokers[broker], before[broker], "Kafka Server started")
	}
}

func jmxPort(node int) string { return fmt.Sprint("JMX_PORT=", 7199+node) }

// startNodes returns once every node sees all three up. Each is a seed, so they can start together.
func (s *servers) startNodes(nodes ...int) {
	var before [3]int
	for _, node := range nodes {
		before[node] = logged(s.nodes[node])
		s.nodes[node] = start(s.t, fmt.Sprint("cassandra", node), []string{
			jmxPort(node), "ADDRESS=" + hosts[node], "SEEDS=" + strings.Join(hosts, ","), "CASSANDRA=" + s.versions[node], "DISPOSABLE=1", "COMMITLOG_SYNC=batch",
		}, "../../hack/cassandra", filepath.Join(s.folder, hosts[node]))
	}
	for _, node := range nodes {
		s.await(s.nodes[node], before[node], "Startup complete")
	}
	for node := range s.nodes {
		eventually(s.t, func() error { return s.askAll(node) })
	}
}

// askAll has one node read from every replica, and checks its version.
func (s *servers) askAll(node int) error {
	driver := gocql.NewCluster(hosts[node])
	driver.HostFilter, driver.ProtoVersion = gocql.WhiteListHostFilter(hosts[node]), 4
	session, err := driver.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	var version string
	if err := session.Query("SELECT release_version FROM system.local").Scan(&version); err != nil || !strings.HasPrefix(version, s.versions[node]) {
		return fmt.Errorf("node %d runs %q (%w)", node, version, err)
	}
	if peers := session.Query("SELECT peer FROM system.peers").Iter().NumRows(); peers != 2 {
		return fmt.Errorf("node %d has %d peers", node, peers)
	}
	return session.Query("SELECT * FROM system_distributed.view_build_status WHERE keyspace_name = 'none' AND view_name = 'none'").Consistency(gocql.All).Exec()
}

func (s *servers) upgrade(node int) {
	_, err := run("env", jmxPort(node), "../../hack/nodetool", "drain")
	must(s.t, err)
	s.nodes[node].end(syscall.SIGTERM)
	s.versions[node] = "5.0"
	s.startNodes(node)
	s.t.Logf("node %d runs 5.0", node)
}
