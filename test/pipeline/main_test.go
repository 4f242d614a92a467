// Package pipeline tests chains of workloads on Cassandra and Kafka, with each worker in a process that can be killed.
package pipeline

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/widerow/widerow/cmd/cli"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	"github.com/widerow/widerow/internal/storage/stream/kafka"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// asWiderow makes the test binary run widerow's command tree.
const asWiderow = "WIDEROW_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asWiderow) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// platform is the API of some manifests, and their workers' processes.
type platform struct {
	*rig.Rig
	t         *testing.T
	folder    string
	processes map[string]*exec.Cmd
}

func newPlatform(t *testing.T, file string) *platform {
	s, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: []string{testbed.Cassandra(t)}})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, s.Close()) })
	l, err := kafka.Open(t.Context(), kafka.Config{Brokers: []string{testbed.Kafka(t)}})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, l.Close()) })

	p := &platform{Rig: rig.New(t, s, l), t: t, folder: t.TempDir(), processes: map[string]*exec.Cmd{}}
	manifests, err := os.ReadFile(file)
	rig.Must(t, err)
	rig.Must(t, p.Provision(string(manifests)))
	p.write("connection", fmt.Appendf(nil, `{"cassandra":{"hosts":[%q]},"kafka":{"brokers":[%q]}}`, testbed.Cassandra(t), testbed.Kafka(t)))
	t.Cleanup(func() {
		for name := range p.processes {
			p.kill(name)
		}
	})
	return p
}

func (p *platform) write(name string, content []byte) {
	rig.Must(p.t, os.WriteFile(filepath.Join(p.folder, name), content, 0o600))
}

func (p *platform) start(names ...string) {
	binary, err := os.Executable()
	rig.Must(p.t, err)
	for _, name := range names {
		definition := p.Catalog.Workloads[p.Index(name)]
		encoded, err := json.Marshal(definition)
		rig.Must(p.t, err)
		p.write(definition.Keyspace(), encoded)
		cmd := exec.Command(binary, "worker", "--connection", "connection", "--definition", definition.Keyspace())
		cmd.Dir, cmd.Env, cmd.Stderr = p.folder, append(os.Environ(), asWiderow+"=1"), p.t.Output()
		rig.Must(p.t, cmd.Start())
		p.processes[name] = cmd
	}
}

// kill gives workers no chance to commit, or to leave their groups.
func (p *platform) kill(names ...string) {
	for _, name := range names {
		rig.Must(p.t, p.processes[name].Process.Kill())
		_ = p.processes[name].Wait() // it reports the signal
		delete(p.processes, name)
	}
}
