package cassandra_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	"github.com/widerow/widerow/internal/storage/store/storetest"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

var tables = []*store.Table{{Name: "blocks", Partition: []store.Column{{Name: "id", Type: store.IntType}}, Precompressed: true}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, config cassandra.Config) store.Store {
	t.Helper()
	if config.Hosts == nil {
		config.Hosts = []string{testbed.Cassandra(t)}
	}
	s, err := cassandra.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, open(t, cassandra.Config{}), testbed.Name(t))
}

func TestSchemaMadeBySomeoneElse(t *testing.T) {
	t.Parallel()
	ctx, name := t.Context(), testbed.Name(t)
	external, managing := open(t, cassandra.Config{External: true}), open(t, cassandra.Config{})
	t.Cleanup(func() { must(t, managing.Drop(context.Background(), name)) })
	driver := gocql.NewCluster(testbed.Cassandra(t))
	driver.Consistency = gocql.One
	administrator, err := driver.CreateSession()
	must(t, err)
	defer administrator.Close()

	for _, statement := range cassandra.DDL(cassandra.Config{Replication: map[string]int{"datacenter1": 2}}, name, tables) {
		if err := external.Ensure(ctx, name, tables); !errors.Is(err, store.ErrMissing) {
			t.Fatalf("before %q: got %v, want ErrMissing", statement, err)
		}
		must(t, administrator.Query(statement).Exec())
	}
	must(t, external.Drop(ctx, name))
	must(t, external.Ensure(ctx, name, tables))
	must(t, managing.Ensure(ctx, name, tables))

	var replication, compression map[string]string
	must(t, administrator.Query("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?", name).Scan(&replication))
	must(t, administrator.Query("SELECT compression FROM system_schema.tables WHERE keyspace_name = ?", name).Scan(&compression))
	if replication["datacenter1"] != "2" || compression["enabled"] != "false" {
		t.Errorf("got replication %v and compression %v, want two replicas and none", replication, compression)
	}
}

func TestUnknownDatacenterIsNamed(t *testing.T) {
	t.Parallel()
	_, err := open(t, cassandra.Config{LocalDatacenter: "elsewhere"}).Now(t.Context())
	if err == nil || !strings.Contains(err.Error(), `no host is in datacenter "elsewhere"`) {
		t.Errorf("got %v", err)
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	relay := testbed.NewRelay(t, testbed.Cassandra(t))
	s := open(t, cassandra.Config{Hosts: []string{relay.Address}})
	for _, when := range []string{"before the first connection", "while connected"} {
		relay.Cut()
		if _, err := s.Now(t.Context()); !errors.Is(err, store.ErrUnavailable) {
			t.Fatalf("an outage %s: got %v, want ErrUnavailable", when, err)
		}
		relay.Mend()
		_, err := s.Now(t.Context())
		for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); {
			_, err = s.Now(t.Context())
		}
		must(t, err)
	}
}

func TestReplicationRisesByOneAndNeverFalls(t *testing.T) {
	keyspace := testbed.Name(t)
	for _, step := range []struct {
		factor         int
		repaired, left int
	}{{1, 0, 0}, {3, 0, 1}, {2, 1, 0}, {2, 0, 0}, {1, 0, 1}, {2, 0, 0}} {
		s, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: []string{testbed.Cassandra(t)}, Replication: map[string]int{"datacenter1": step.factor}})
		if err == nil {
			defer s.Close()
			err = s.Ensure(t.Context(), keyspace, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		if drift, err := cassandra.AlignOnThreeNodes(t.Context(), s, keyspace, 1); err != nil || len(drift.Repaired) != step.repaired || len(drift.Left) != step.left {
			t.Errorf("%+v: got %+v, %v", step, drift, err)
		}
	}
}

func TestAKeyspaceThatOneNodeCouldLoseIsReported(t *testing.T) {
	for _, c := range []struct {
		replication map[string]int
		want        []string
	}{
		{nil, []string{"{datacenter1: 2}", "commitlog_sync"}},
		{map[string]int{"datacenter1": 1}, []string{"commitlog_sync"}},
		{map[string]int{"datacenter1": 3}, nil},
	} {
		keyspace := testbed.Name(t)
		s, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: []string{testbed.Cassandra(t)}, Replication: c.replication})
		must(t, err)
		defer s.Close()
		must(t, s.Ensure(t.Context(), keyspace, nil))
		drift, err := cassandra.AlignOnThreeNodes(t.Context(), s, keyspace, 1)
		if err != nil || !slices.EqualFunc(drift.Risks, c.want, strings.Contains) {
			t.Errorf("with %v, got %q and %v, want %q", c.replication, drift.Risks, err, c.want)
		}
	}
}
