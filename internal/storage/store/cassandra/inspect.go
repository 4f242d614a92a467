package cassandra

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gocql/gocql"
)

// Inspection is how a keyspace stands on the servers, whoever may have altered it.
type Inspection struct {
	// Nodes are the addresses, in order, of the nodes in every datacenter that holds replicas, up or not.
	Nodes []string
	// Strategies has the class of each table's compaction strategy.
	Strategies map[string]string
}

// Inspect asks over a connection of its own, since the store's sees only the local datacenter.
func Inspect(ctx context.Context, config Config, keyspace string) (Inspection, error) {
	ring := &ring{local: config.LocalDatacenter, datacenters: map[string]string{}}
	driver := driverConfig(config)
	driver.HostFilter, driver.NumConns, driver.Consistency = ring, 1, gocql.One
	s, err := driver.CreateSession()
	if err != nil {
		return Inspection{}, classify(fmt.Errorf("cannot connect to Cassandra at %s: %w", strings.Join(config.Hosts, ", "), err))
	}
	defer func() { go s.Close() }()

	found := Inspection{Strategies: map[string]string{}}
	tables := s.Query("SELECT table_name, compaction FROM system_schema.tables WHERE keyspace_name = ?", keyspace).WithContext(ctx).Iter()
	var table string
	for compaction := map[string]string{}; tables.Scan(&table, &compaction); {
		found.Strategies[table] = compaction["class"]
	}
	if err := tables.Close(); err != nil || len(found.Strategies) == 0 {
		return found, classify(err)
	}
	var replication map[string]string
	err = s.Query("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?", keyspace).WithContext(ctx).Scan(&replication)
	found.Nodes = ring.holders(replication)
	return found, classify(err)
}

// ring notes every node that the driver learns of.
type ring struct {
	local string

	mutex       sync.Mutex
	datacenters map[string]string // by address
}

// Accept implements gocql.HostFilter.
func (r *ring) Accept(host *gocql.HostInfo) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// The address that the driver dials may be a load balancer's. These two are the node's own.
	address := host.BroadcastAddress()
	if address == nil {
		address = host.Peer()
	}
	if address != nil {
		r.datacenters[address.String()] = host.DataCenter()
	}
	return r.local == "" || r.local == host.DataCenter()
}

func (r *ring) holders(replication map[string]string) []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	byDatacenter := strings.HasSuffix(replication["class"], "NetworkTopologyStrategy")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.datacenters)), func(address string) bool {
		replicas := replication[r.datacenters[address]]
		return byDatacenter && (replicas == "" || replicas == "0")
	})
}
