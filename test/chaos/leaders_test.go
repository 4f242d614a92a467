//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TestChangesOfLeader kills each of three brokers in turn, under the default replication, while another producer
// misplaces and repeats fragments. Then it changes the storage under the workloads.
func TestChangesOfLeader(t *testing.T) {
	s := startServers(t, "5.0", 3)
	p := deploy(t, s, "leaders")
	client, err := kgo.NewClient(kgo.SeedBrokers(s.brokerAddresses()...), kgo.MetadataMinAge(100*time.Millisecond))
	must(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	awaitPartitions := func(want string, holds func(kadm.PartitionDetail) bool) {
		eventually(t, func() error {
			topics, err := admin.ListTopics(t.Context())
			topics.EachPartition(func(partition kadm.PartitionDetail) {
				if !holds(partition) {
					err = errors.Join(err, fmt.Errorf("%+v, want %s", partition, want))
				}
			})
			return err
		})
	}
	topics, err := admin.ListTopics(t.Context())
	must(t, err)
	described, err := admin.DescribeTopicConfigs(t.Context(), topics.Names()...)
	if err != nil || len(described) == 0 {
		t.Fatalf("no topics: %v", err)
	}
	for _, topic := range described {
		if !slices.ContainsFunc(topic.Configs, func(c kadm.Config) bool { return c.Key == "min.insync.replicas" && c.MaybeValue() == "2" }) {
			t.Errorf("one replica may acknowledge for %s", topic.Name)
		}
	}

	p.scatters = true
	load := p.startLoad("leaders")
	for broker := range s.brokers {
		awaitPartitions("three replicas in sync", func(partition kadm.PartitionDetail) bool { return len(partition.ISR) == 3 })
		s.brokers[broker].end(syscall.SIGKILL)
		awaitPartitions("another leader", func(partition kadm.PartitionDetail) bool {
			return partition.Leader >= 0 && !slices.Contains(partition.ISR, int32(broker))
		})
		before := load.ticks.Load()
		eventually(t, func() error {
			if load.ticks.Load() <= before+1 {
				return fmt.Errorf("ingest stands still without broker %d", broker)
			}
			return nil
		})
		s.startBrokers(broker)
	}
	p.verify(load.finish())
	p.changeStorage()
}
