package cassandra

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/gocql/gocql"
)

// safeReplicas is the fewest that leave a quorum when one is away.
const safeReplicas = 3

func (s stored) defaultReplicas() int { return min(s.nodes[s.datacenter], safeReplicas) }

// risks leaves out a low replication that was asked for.
func (c *cluster) risks(ctx context.Context, keyspace string, found stored) (risks []string) {
	replicas, err := strconv.Atoi(cmp.Or(found.replication[found.datacenter], found.replication["replication_factor"]))
	if err != nil {
		return nil
	}
	if len(c.config.Replication) == 0 && replicas < found.defaultReplicas() {
		risks = append(risks, fmt.Sprintf("Keyspace %s has a replication factor of %d, on %d nodes. Set the Backend's cassandra.replication to {%s: %d}, "+
			"run `nodetool repair --full` on each node, and then follow status.storageDrift up to %d",
			keyspace, replicas, found.nodes[found.datacenter], found.datacenter, replicas+1, found.defaultReplicas()))
	}
	if replicas == 1 && c.syncsPeriodically(ctx) {
		risks = append(risks, "Cassandra keeps one replica under `commitlog_sync: periodic`, so a crash of its machine can lose writes that it has acknowledged. "+
			"Set commitlog_sync to batch or group in cassandra.yaml, or keep three replicas")
	}
	return risks
}

// syncsPeriodically is false for a user who may not read the node's settings.
func (c *cluster) syncsPeriodically(ctx context.Context) bool {
	var mode string
	err := c.once(ctx, 0, func(s *session) error {
		return s.Query("SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'").Consistency(gocql.LocalOne).WithContext(ctx).Scan(&mode)
	})
	return err == nil && mode == "periodic"
}
