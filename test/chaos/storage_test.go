//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/engine/workload"
	embeddedstore "github.com/widerow/widerow/internal/storage/store/embedded"
	"github.com/widerow/widerow/internal/storage/stream/kafka"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

const counter = `kind: EventStream
metadata: {name: events}
spec: {partitions: 1, useArrivalTime: true}
---
kind: CubeDefinition
metadata: {name: report}
spec:
  input: {streamRef: {name: events}}
  metrics: [{name: events, type: count}]
  workers: {flushInterval: 1s}
`

// changeStorage empties a table of one workload and replaces the topic of another. Both must then refuse to answer.
func (p *platform) changeStorage() {
	t, catalog := p.t, p.provision()
	cube := catalog.Workloads[slices.IndexFunc(catalog.Workloads, func(d workload.Definition) bool { return d.String() == "cube/audience" })]
	driver := gocql.NewCluster(hosts...)
	driver.Timeout = time.Minute
	session, err := driver.CreateSession()
	must(t, err)
	defer session.Close()
	must(t, session.Query("TRUNCATE "+cube.Keyspace()+".flushes").Exec())
	if _, _, err := provision.Workload(t.Context(), workloads.Kinds(), p.Store, p.Log, cube); !errors.As(err, new(*integrity.Loss)) {
		t.Errorf("provisioning gave %v", err)
	}

	credits := catalog.Streams[slices.IndexFunc(catalog.Streams, func(s workload.Stream) bool { return s.Name == "credits" })]
	must(t, p.Log.Drop(t.Context(), credits.Topic().Name))
	eventually(t, func() error { return provision.Stream(t.Context(), p.Log, credits) })

	for query, cause := range map[string]string{"audience/query?tenant=acme": "flushes", "revenue/query": "recreated"} {
		eventually(t, func() error {
			got, err := call(http.MethodGet, "/v1/cubes/"+query, nil)
			if err == nil && !regexp.MustCompile(cause+".*acceptLoss").Match(got.body) {
				err = fmt.Errorf("%s answers %d %s", query, got.status, got.body)
			}
			return err
		})
	}
}

// TestALogThatWasCutBackAndHasGrownAgain has a broker lose the end of a partition, as in a power cut.
func TestALogThatWasCutBackAndHasGrownAgain(t *testing.T) {
	s := &servers{t: t, folder: inMemory(t, "1g"), brokers: make([]*process, 1)}
	s.startBrokers(0)
	t.Cleanup(func() { s.brokers[0].end(syscall.SIGKILL) })
	log, err := kafka.Open(t.Context(), kafka.Config{Brokers: s.brokerAddresses()})
	must(t, err)
	defer log.Close()
	tables, err := embeddedstore.Open(t.TempDir())
	must(t, err)
	defer tables.Close()

	r := rig.New(t, tables, log).Apply(counter)
	defer r.Stop()
	r.Send("events", "{}", "{}")
	segment := filepath.Join(s.folder, "kafka0", "logs", r.Catalog.Streams[0].Topic().Name+"-0", strings.Repeat("0", 20)+".log")
	kept, err := os.Stat(segment)
	must(t, err)
	r.Send("events", "{}", "{}", "{}")
	r.Stop()
	s.brokers[0].end(syscall.SIGKILL)
	must(t, os.Truncate(segment, kept.Size()))
	s.startBrokers(0)
	r.Eventually("the broker takes events", func() bool {
		topic, err := log.Describe(t.Context(), r.Catalog.Streams[0].Topic().Name)
		return err == nil && topic.Partitions[0].End == 2
	})
	r.OK(http.MethodPost, "/v1/streams/events/events", strings.Repeat("{}\n", 10))

	r.Restart()
	var refusal []string
	r.Eventually("queries are refused", func() bool {
		_, answer := r.Do(http.MethodGet, "/v1/cubes/report/query", "")
		refusal = regexp.MustCompile(`cut back.*acceptLoss to \\"([^\\]+)`).FindStringSubmatch(answer)
		return refusal != nil
	})
	r.Apply(counter + fmt.Sprintf("  acceptLoss: %q\n", refusal[1]))
	r.Eventually("the new events count, beside the five from before", func() bool {
		_, answer := r.Do(http.MethodGet, "/v1/cubes/report/query?format=csv", "")
		return strings.HasSuffix(strings.TrimSpace(answer), "\n15")
	})
}
