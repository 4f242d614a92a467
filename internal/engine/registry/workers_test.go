package registry_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const manifests = `kind: EventStream
metadata: {name: orders}
spec: {partitions: 2, idField: id}
---
kind: CubeDefinition
metadata: {name: sales}
spec: {input: {streamRef: {name: orders}}, workers: {flushInterval: 20ms}, metrics: [{name: orders, type: count}]%s}
`

// shop is a cube that counts the orders of a topic.
type shop struct {
	*rig.Rig
	t *testing.T
}

func newShop(t *testing.T, url string) shop {
	t.Parallel()
	store, log := rig.Embedded(t)
	s := shop{rig.New(t, store, log), t}
	if url != "" {
		s.WithRegistry(open(t, registry.Config{URL: url}))
	}
	rig.Must(t, s.Provision(fmt.Sprintf(manifests, "")))
	return s
}

func (s shop) produce(partition int32, values ...[]byte) {
	var records []stream.Record
	for _, value := range values {
		records = append(records, stream.Record{Partition: partition, Value: value})
	}
	rig.Must(s.t, s.Log.Append(s.t.Context(), s.Catalog.Streams[0].Topic().Name, records))
}

func orders(from, to int) (values [][]byte) {
	for id := from; id < to; id++ {
		values = append(values, order(id))
	}
	return values
}

// await returns the cube's first answer that has a count, and the codes of some warnings.
func (s shop) await(want string) (answer rig.Answer) {
	s.t.Helper()
	s.Eventually("the answer is "+want, func() bool {
		answer = rig.ParseAnswer(s.t, s.OK(http.MethodGet, "/v1/cubes/sales/query", ""))
		return answer.String() == want
	})
	return answer
}

// awaitRejects lets the workers finish, and then requires so many rejects, all with a text.
func (s shop) awaitRejects(count int, text string) {
	s.t.Helper()
	s.Send("orders")
	if rejects := s.OK(http.MethodGet, "/v1/streams/orders/rejects", ""); strings.Count(rejects, `"reason"`) != count || strings.Count(rejects, text) != count {
		s.t.Errorf("want %d rejects with %q: %s", count, text, rejects)
	}
}

func TestJunkStopsNoWorkerAndTombstonesAreNoEvents(t *testing.T) {
	s := newShop(t, withOrders(newRegistry(t)).URL())
	s.produce(0, framed(orderID, "\x80"), nil, nil, nil)
	for id := 100; id < 130; id++ {
		s.produce(0, framed(id, "junk"))
	}
	s.produce(0, orders(0, 20)...)
	s.produce(0, order(3), []byte(`{"timestamp":"2024-03-09T15:04:05Z","id":4}`)) // repeats
	s.produce(1, framed(99, "alone in its partition"))
	s.Restart()
	s.awaitRejects(32, "does not match the schema registry")
	s.await("20")
}

var plainOrder = []byte(`{"timestamp":"2024-03-09T15:04:05Z"}`)

func TestWorkersWaitForARegistryToBeSet(t *testing.T) {
	s := newShop(t, "")
	s.produce(0, orders(0, 3)...)
	s.Restart()
	if message := s.await("0; waitingForRegistry").Warnings[0].Message; !strings.Contains(message, "spec.kafka.schemaRegistry") {
		t.Errorf("the warning is %q", message)
	}
	s.WithRegistry(open(t, registry.Config{URL: withOrders(newRegistry(t)).URL()})).Apply(fmt.Sprintf(manifests, ""))
	s.await("3")
}

func TestATopicOfJSONNeedsNoRegistryForItsJunk(t *testing.T) {
	s := newShop(t, "")
	s.produce(0, plainOrder, framed(7, "junk"), framed(7, "junk"), plainOrder, plainOrder)
	s.Restart()
	s.awaitRejects(2, "spec.kafka.schemaRegistry")
}

func TestJSONDoesNotVouchForARegistry(t *testing.T) {
	s := newShop(t, newRegistry(t).URL())
	s.produce(0, order(1), order(2), plainOrder, plainOrder, plainOrder)
	s.Restart()
	s.await("0; waitingForRegistry")
}

func TestWorkersThatStopAndDieInAnOutageLoseNothing(t *testing.T) {
	server := withOrders(newRegistry(t))
	var up atomic.Bool
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := !up.Load()
		if down {
			w.WriteHeader(http.StatusBadGateway)
		}
		return down
	})
	s := newShop(t, server.URL())
	s.Restart()
	s.Send("orders", `{"timestamp":"2024-03-09T15:04:05Z","id":0}`)
	s.produce(0, orders(0, 50)...)
	s.produce(1, orders(25, 100)...)
	if message := s.await("1; waitingForRegistry").Warnings[0].Message; !strings.Contains(message, "502 Bad Gateway") {
		t.Errorf("the warning is %q", message)
	}
	s.Restart()
	s.Kill("cube/sales")
	s.Restart()
	up.Store(true)
	s.await("100")
	s.awaitRejects(0, "registry")
}

func TestAWrongRegistryRejectsNothing(t *testing.T) {
	for name, other := range map[string]string{"without the id": "", "with another schema under it": `{"type":"record","name":"Other","fields":[]}`} {
		t.Run(name, func(t *testing.T) {
			wrong := newRegistry(t)
			if other != "" {
				wrong.SeedSchema("other", 1, orderID, sr.Schema{Schema: other})
			}
			s := newShop(t, wrong.URL())
			s.produce(0, orders(0, 50)...)
			s.produce(1, order(50))
			s.Restart()
			s.await("0; waitingForRegistry")

			s.WithRegistry(open(t, registry.Config{URL: withOrders(newRegistry(t)).URL()})).Apply(fmt.Sprintf(manifests, ""))
			s.await("51")
			s.awaitRejects(0, "registry")
		})
	}
}

func TestRecordsOfALostSchemaWaitUntilTheLossIsAccepted(t *testing.T) {
	s := newShop(t, withOrders(newRegistry(t)).URL())
	for range 10 {
		s.produce(0, framed(2, "lost"))
	}
	s.produce(0, order(1))
	s.Restart()
	message := s.await("0; waitingForRegistry").Warnings[0].Message
	s.Apply(fmt.Sprintf(manifests, ", acceptLoss: "+regexp.MustCompile(`"[^"]+Z"`).FindString(message)))
	s.awaitRejects(10, "no schema of id 2")
	s.await("1")
}
