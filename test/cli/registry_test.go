package cli

import (
	"bufio"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/storage/stream/kafka"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

const framedOrders = `apiVersion: widerow.dev/v1alpha1
kind: Backend
metadata: {name: default, namespace: %[1]s}
spec:
  cassandra: {hosts: [unused]}
  kafka: {brokers: [unused], schemaRegistry: {url: "%[2]s"}}
---
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: orders, namespace: %[1]s}
spec:
  topic: %[1]s
  timeField: placed_at
  idField: order_id
  derive: [{name: country, expression: event.customer.country}]
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: sales, namespace: %[1]s}
spec:
  input: {streamRef: {name: orders}}
  workers: {flushInterval: 100ms}
  dimensions: [{name: format}, {name: country}, {name: channel}]
  metrics: [{name: orders, type: count}, {name: revenue, type: sum, field: total}]
`

// descriptors compiles the .proto files for Python, which has no compiler.
func (u *user) descriptors() string {
	compiler := protocompile.Compiler{Resolver: protocompile.CompositeResolver{
		&protocompile.SourceResolver{ImportPaths: []string{"testdata/registry"}},
		&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{
			"confluent/types/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal {}`,
		})},
		protocompile.ResolverFunc(func(path string) (found protocompile.SearchResult, err error) {
			found.Desc, err = protoregistry.GlobalFiles.FindFileByPath(path)
			return found, err
		}),
	}}
	files, err := compiler.Compile(u.Context(), "customer.proto", "order.proto")
	u.must(err)
	var set descriptorpb.FileDescriptorSet
	for _, file := range files {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	serialized, err := proto.Marshal(&set)
	u.must(err)
	return filepath.Join(u.folder, u.write("descriptors", string(serialized)))
}

// serializers returns a function that has Confluent's client produce orders, and waits until they are stored.
func (u *user) serializers(python, broker, registry, topic string) func(kind string, first, count int) {
	p := &process{Cmd: exec.CommandContext(u.Context(), python, "testdata/registry/produce.py", broker, registry, topic, u.descriptors())}
	stdout, err := p.StdoutPipe()
	u.must(err)
	p.stdin, err = p.StdinPipe()
	u.must(err)
	p.lines, p.Stderr = bufio.NewScanner(stdout), &p.stderr
	u.must(p.Start())
	u.Cleanup(p.kill)
	return func(kind string, first, count int) {
		u.Helper()
		fmt.Fprintln(p.stdin, kind, first, count)
		if got := u.nextLine(p); got != "stored" {
			u.Fatalf("%s: %s: %s", kind, got, &p.stderr)
		}
	}
}

func TestConfluentsSerializersThroughAChangeOfSchemaAndAnOutage(t *testing.T) {
	python, broker, name := testbed.Tool(t, "confluent"), testbed.Kafka(t), testbed.Name(t)
	u, direct := newUser(t), testbed.SchemaRegistry(t)
	log, err := kafka.Open(t.Context(), kafka.Config{Brokers: []string{broker}})
	u.must(err)
	defer log.Close()
	u.must(log.Ensure(t.Context(), stream.Topic{Name: name, Partitions: 3, Retention: time.Hour}))
	relayed, err := url.Parse(direct)
	u.must(err)
	relay := testbed.NewRelay(t, relayed.Host)
	relayed.Host = relay.Address

	const large = 1<<53 + 1 // which a double cannot tell from its neighbour
	produce := u.serializers(python, broker, direct, name)
	produce("avro", 0, 100)
	produce("junk", 0, 1)
	produce("tombstone", 0, 10)
	produce("protobuf", large, 100)
	produce("json", 100, 100)
	produce("avro", 50, 50) // repeats
	dev := u.dev("--kafka " + broker + " -f " + u.write("orders.yaml", fmt.Sprintf(framedOrders, name, relayed)))
	const (
		query  = "query sales --by format,country,channel -o csv"
		header = "format,country,channel,orders,revenue\n"
	)
	await := func(rows ...string) {
		t.Helper()
		u.eventually("the cube has "+strings.Join(rows, " "), func() bool {
			got := strings.Fields(strings.TrimPrefix(u.run(query), header))
			slices.Sort(got)
			return slices.Equal(got, rows)
		})
	}
	await("AVRO,SE,,100,1999", "JSON,FR,,100,10", "PROTOBUF,DE,,100,-5")
	u.expect("tail orders -n 1000 --follow=false", "", 0, "records that cannot be read are left out", "no schema of id 65536",
		`{"order_id":7,"placed_at":"2024-03-09T15:04:05.123456Z","total":19.99,"format":"AVRO","customer":{"country":"SE"},"coupon":"SPRING",`+
			`"due":"2024-03-12","slot":"09:30:00","local":"2024-03-09T16:04:05","cart":"00000000-0000-0000-0000-0000000000ff","mark":"/wA=",`+
			`"weight":0.1,"ratio":null,"stock":{"a":-1}}`,
		`{"order_id":9007199254740993,"placed_at":"2024-03-09T15:04:05.123456Z","total":-0.05,"format":"PROTOBUF","customer":{"country":"DE"},`+
			`"gift":false,"due":"2024-03-12","rating":0,"extra":{"tags":["a",null,1.5]},"stock":{"a":1,"b":2},"invoice":""}`)

	relay.Cut()
	produce("json", 200, 10) // its schema is cached
	await("AVRO,SE,,100,1999", "JSON,FR,,110,11", "PROTOBUF,DE,,100,-5")
	produce("changed", 300, 100)
	u.eventually("dev tells of the outage", func() bool { return strings.Contains(dev.stderr.String(), "waiting for the schema registry") })
	u.eventually("answers tell of the outage", func() bool { return strings.Contains(u.try(query, "").stderr, "the schema registry is unavailable") })
	u.expect("tail orders --follow=false", "", 1, "the schema registry is unavailable")

	relay.Mend()
	await("AVRO,SE,,100,1999", "AVRO,SE,app,100,1999", "JSON,FR,,110,11", "PROTOBUF,DE,,100,-5")
	if rejects := u.run("tail orders --rejects --follow=false"); strings.Count(rejects, "\n") != 1 || !strings.Contains(rejects, "no schema of id 65536") {
		t.Errorf("only the junk should be rejected, and these are:\n%s\n%s", rejects, &dev.stderr)
	}
}
