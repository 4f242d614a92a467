package plan_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/cmd/plan"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads"
)

const (
	backend = `
{apiVersion: widerow.dev/v1alpha1, kind: Backend, metadata: {namespace: shop, name: default},
 spec: {cassandra: {hosts: [c], replication: {east: 3}, username: {value: u}, password: {value: hunter2}}, kafka: {brokers: [k]}}}
---`
	members = `
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {namespace: shop, name: orders}, spec: {partitions: 3}}
---
{apiVersion: widerow.dev/v1alpha1, kind: CubeDefinition, metadata: {namespace: shop, name: sales},
 spec: {input: {streamRef: {name: orders}}, metrics: [{name: total, type: sum}]}}
`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func planOf(t *testing.T, text string) (*manifest.Set, plan.Plan) {
	t.Helper()
	set, err := manifest.Parse("shop.yaml", []byte(text))
	must(t, err)
	planned, err := plan.New(set)
	must(t, err)
	return set, planned
}

func TestPlanNamesAllThatIsMade(t *testing.T) {
	_, planned := planOf(t, backend+members)
	text := planned.String()
	for _, want := range []string{
		"Service default-api\n", "Secret default-api-token\n", "widerow.shop.orders: partitions 3, retention 7d", "widerow.shop.orders.rejects",
		"widerow.shop.cube.sales\n", "Deployment sales-cube\n", "CronJob sales-cube-rollup", "'east': 3", "Cost of an event",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if strings.Contains(text, "hunter2") {
		t.Error("the plan shows a password")
	}
}

const pipeline = `
{apiVersion: widerow.dev/v1alpha1, kind: AttributionModel, metadata: {namespace: shop, name: ads},
 spec: {touches: {streamRef: {name: views}, visitorField: v}, conversions: {streamRef: {name: orders}, visitorField: v},
  identity: {graphRef: {name: people}, side: v}, outputRef: {name: credits}, models: [{name: last, type: lastTouch}]}}
---
{apiVersion: widerow.dev/v1alpha1, kind: IdentityGraph, metadata: {namespace: shop, name: people},
 spec: {input: {streamRef: {name: orders}}, left: {name: v}, right: {name: customer}}}
---
{apiVersion: widerow.dev/v1alpha1, kind: SessionAssembler, metadata: {namespace: shop, name: views},
 spec: {input: {streamRef: {name: fragments}}, outputRef: {name: views}}}
---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {namespace: shop, name: fragments}, spec: {keyField: view}}
---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {namespace: shop, name: views}}
---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {namespace: shop, name: credits}}
---`

func TestPlanOfAPipeline(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"", "", "Workloads that it needs\n    graph/people\n    session/views\n"},
		{"", "", "attribution/ads in namespace shop\n  Warnings\n"},
		{"", "", "No CronJob for the compaction"},
		{"hosts: [c]", "hosts: [c], compaction: {managementAPI: {}}", "CronJob views-session-compaction, on the schedule"},
		{"{name: people}", "{name: folk}", `AttributionModel ads: there is no IdentityGraph "folk"`},
		{"{name: credits}", "{name: fragments}", "attribution/ads -> stream/fragments -> session/views -> stream/views -> attribution/ads"},
	} {
		set, err := manifest.Parse("shop.yaml", []byte(strings.Replace(backend+pipeline+members, c.old, c.new, 1)))
		must(t, err)
		planned, err := plan.New(set)
		got := planned.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("with %q: no %q in\n%s", c.new, c.want, got)
		}
	}
}

func TestPrintedCQLSatisfiesExternalManagement(t *testing.T) {
	set, planned := planOf(t, strings.ReplaceAll(members, "shop", testbed.Name(t)))
	catalog, err := set.Catalog(workloads.Kinds())
	must(t, err)
	built, err := workloads.Kinds().Build(catalog.Workloads[0])
	must(t, err)
	config := gocql.NewCluster(testbed.Cassandra(t))
	config.ConnectTimeout, config.Timeout = time.Minute, time.Minute
	session, err := config.CreateSession()
	must(t, err)
	defer session.Close()
	for statement := range strings.SplitSeq(strings.TrimSuffix(planned.CQL(), ";\n"), ";\n") {
		must(t, session.Query(statement).Exec())
	}
	external, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: config.Hosts, External: true})
	must(t, err)
	keyspace := catalog.Workloads[0].Keyspace()
	must(t, errors.Join(external.Ensure(t.Context(), keyspace, provision.Tables(built)), external.Close(), session.Query("DROP KEYSPACE "+keyspace).Exec()))
}
