package session_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// produce sends each line with Confluent's client at its default settings, keyed by its view or not at all.
const produce = `
import json, sys
from confluent_kafka import Producer

broker, topic, keyed = sys.argv[1:]
producer = Producer({"bootstrap.servers": broker})
for line in sys.stdin:
    producer.produce(topic, line.strip(), key=json.loads(line)["view"] if keyed == "true" else None)
sys.exit(producer.flush(60))
`

func TestConfluentsClientSplitsNoSessionAndDefeatsNoID(t *testing.T) {
	python := testbed.Tool(t, "confluent")
	testbed.Servers(t, func(t *testing.T, s store.Store, l stream.Log) {
		for _, keyed := range []bool{true, false} {
			r := rig.New(t, s, l)
			rig.Must(t, r.Provision(manifests("idField: message", "")+`---
kind: CubeDefinition
metadata: {name: hits}
spec: {input: {streamRef: {name: fragments}, filter: '!has(event.tick)'}, workers: {flushInterval: 20ms}, metrics: [{name: hits, type: count}]}
`))
			// Days of history, so a partition that is read sooner than the others is hours ahead.
			const views, each = 1500, 4
			var lines, retried []string
			for step := range views + each {
				for nth := range each {
					if view := step - nth; view >= 0 && view < views {
						lines = append(lines, fragment(fmt.Sprint("view", view), 120*step, fmt.Sprintf(`"message":%d`, len(lines))))
					}
				}
				retried = append(retried, lines[len(lines)-1])
			}
			client := exec.CommandContext(t.Context(), python, "-c", produce, testbed.Kafka(t), r.Catalog.Streams[0].Topic().Name, fmt.Sprint(keyed))
			client.Stdin = strings.NewReader(strings.Join(lines, "\n"))
			if output, err := client.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			r.Restart()
			r.Send("fragments")
			r.Send("fragments", retried...)
			tick(t, r, later)
			r.Eventually("all sessions are emitted", func() bool { return len(emitted(t, r)) >= views })

			visits, hits := emitted(t, r), rig.ParseAnswer(t, r.OK(http.MethodGet, "/v1/cubes/hits/query", "")).String()
			if len(visits) != views || slices.ContainsFunc(visits, func(v visit) bool { return v.Fragments != each }) || hits != fmt.Sprint(len(lines)) {
				t.Errorf("keyed %t: %d sessions of %d, and %s hits of %d", keyed, len(visits), views, hits, len(lines))
			}
			r.Stop()
		}
	})
}
