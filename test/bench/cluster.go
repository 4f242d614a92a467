package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/manifest"
	"github.com/widerow/widerow/internal/pod"
	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/provision"
	"github.com/widerow/widerow/internal/workload"
)

const drainTimeout = 30 * time.Minute

//go:embed cube.yaml
var cubeTemplate string

func cubeManifest(streamSettings ...string) []byte {
	return []byte(strings.NewReplacer("STREAM_SETTINGS", strings.Join(streamSettings, ", "), "STORAGE_NAME", uniqueName()).Replace(cubeTemplate))
}

// cluster is a new cube on Cassandra and Kafka, set up as the operator would, with processes in place of pods.
type cluster struct {
	*bench
	cubeAPI
	topic      string
	definition workload.Definition
	built      workload.Workload
	config     string
}

// deploy provisions a cube that reads a topic, and starts its API. It starts no worker.
func (b *bench) deploy(ctx context.Context, topic string, streamSettings ...string) (*cluster, error) {
	set, err := manifest.Parse("cube.yaml", cubeManifest(append(streamSettings, "topic: "+topic)...))
	if err != nil {
		return nil, err
	}
	catalog, err := set.Catalog()
	if err != nil {
		return nil, err
	}
	if err := provision.Stream(ctx, b.log, catalog.Streams[0]); err != nil {
		return nil, err
	}
	c := &cluster{bench: b, topic: topic, cubeAPI: cubeAPI{token: uniqueName() + uniqueName() + uniqueName()}}
	if c.definition, c.built, err = provision.Workload(ctx, b.store, b.log, catalog.Workloads[0]); err != nil {
		return nil, err
	}
	catalog.Workloads[0] = c.definition
	if c.config, err = b.newDir(); err != nil {
		return nil, err
	}
	err = errors.Join(
		writeJSON(c.path("connection"), json.RawMessage(fmt.Sprintf(`{"cassandra":{"hosts":[%q]},"kafka":{"brokers":[%q]}}`, b.cassandra, b.kafka))),
		writeJSON(c.path("definition"), c.definition), writeJSON(c.path("catalog"), catalog),
		writeJSON(c.path("tokens"), []pod.Token{{Name: "bench", Secret: c.token, Scopes: []workload.Scope{workload.ScopeAdmin}}}),
	)
	if err != nil {
		return nil, err
	}
	c.server, err = b.serve(ctx, "api", "--connection", c.path("connection"), "--catalog", c.path("catalog"), "--tokens", c.path("tokens"))
	return c, err
}

func (c *cluster) path(name string) string { return filepath.Join(c.config, name+".json") }

func writeJSON[T any](path string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

func (c *cluster) remove() {
	c.server.stop()
	tidy(c.store.Drop(context.Background(), c.definition.Keyspace()))
}

func (c *cluster) startWorker(ctx context.Context) (*process, error) {
	return c.serve(ctx, "worker", "--connection", c.path("connection"), "--definition", c.path("definition"), "--pprof")
}

// awaitCommits returns once a worker has committed all that the topic holds.
func (c *cluster) awaitCommits(ctx context.Context, worker *process) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	defer context.AfterFunc(worker.alive, cancel)()
	reader := progress.Reader{Name: "the cube", Keyspace: c.store.Keyspace(c.definition.Keyspace()), Description: c.built.Describe()}
	return worker.blame(progress.Await(ctx, c.log, c.topic, []progress.Reader{reader}, nil))
}

// drain times a new worker process from its start until it has committed the topic's dataset.
func (c *cluster) drain(ctx context.Context, d dataset) (result outcome, err error) {
	began := settle()
	worker, err := c.startWorker(ctx)
	if err != nil {
		return result, err
	}
	defer worker.stop()
	profiled := make(chan error, 1)
	go func() { profiled <- c.saveProfile(ctx, worker) }()
	if err := c.awaitCommits(ctx, worker); err != nil {
		return result, err
	}
	result = timed(began, d)
	if result.peakMiB, err = worker.peakMiB(); err != nil {
		return result, err
	}
	err = <-profiled
	worker.stop()
	log.Printf("    the worker used %.1f s of CPU and %.0f MiB, and logged %d warnings",
		(worker.cmd.ProcessState.UserTime() + worker.cmd.ProcessState.SystemTime()).Seconds(), result.peakMiB, strings.Count(worker.output(), `"WARN"`))
	return result, err
}

func (b *bench) saveProfile(ctx context.Context, worker *process) error {
	if b.profile == "" {
		return nil
	}
	url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", worker.address, b.profileFor.Seconds())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("no profile from the worker: %s", response.Status))
	}
	path := filepath.Join(b.profile, b.scenario+"-"+time.Now().Format("150405")+".pprof")
	log.Printf("    profile: %s", path)
	return errors.Join(os.MkdirAll(b.profile, 0o750), os.WriteFile(path, profile, 0o600))
}

// load takes a dataset from a backlog in Kafka into a new cube, which the caller checks and removes.
func (b *bench) load(ctx context.Context, d dataset, partitions int32, streamSettings ...string) (*cluster, outcome, error) {
	topic, err := b.topic(ctx, d, partitions)
	if err != nil {
		return nil, outcome{}, err
	}
	c, err := b.deploy(ctx, topic, streamSettings...)
	if err != nil {
		return nil, outcome{}, err
	}
	result, err := c.drain(ctx, d)
	if err != nil {
		c.remove()
		return nil, outcome{}, err
	}
	return c, result, nil
}

// workerSide loads a dataset and checks the answers. The first worker of all is not timed, as it warms the servers' JVMs.
func (b *bench) workerSide(ctx context.Context, d dataset, partitions int32, streamSettings ...string) side {
	return side{strings.Join(append([]string{"Widerow"}, streamSettings...), ", "), func() (outcome, error) {
		if !b.warm {
			c, _, err := b.load(ctx, b.publisher(1), defaultPartitions)
			if err != nil {
				return outcome{}, err
			}
			c.remove()
			b.warm = true
		}
		c, result, err := b.load(ctx, d, partitions, streamSettings...)
		if err != nil {
			return result, err
		}
		defer c.remove()
		return result, c.check(ctx, d, b.oracle(d))
	}}
}

// tableStats is what nodetool says about a table.
type tableStats struct {
	Bytes int64 `json:"space_used_live,string"`
	// LargestPartition is the top of a histogram's bucket, so it may be a fifth too high.
	LargestPartition int64 `json:"compacted_partition_maximum_bytes"`
}

// compact merges each table into one file, and describes the tables by name.
func (c *cluster) compact(ctx context.Context) (tables map[string]tableStats, err error) {
	keyspace, text := c.definition.Keyspace(), ""
	for _, args := range [][]string{{"flush"}, {"compact"}, {"tablestats", "--format", "json"}} {
		if text, err = output(ctx, "hack/nodetool", append(args, keyspace)...); err != nil {
			return nil, err
		}
	}
	var keyspaces map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &keyspaces); err != nil {
		return nil, err
	}
	var described struct{ Tables map[string]tableStats }
	err = json.Unmarshal(keyspaces[keyspace], &described)
	return described.Tables, err
}
