// Package compaction runs a major compaction of some tables, which CQL cannot start.
package compaction

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/storage/store/cassandra"
)

// Driver reaches Cassandra's nodes: Nodetool or ManagementAPI.
type Driver interface {
	// compact returns once one node has compacted the tables. Both drivers take a blank keyspace, or no
	// tables, to mean all, so only Run may call it.
	compact(ctx context.Context, node, keyspace string, tables []string) error
}

// Job is what to compact, and how.
type Job struct {
	Cassandra cassandra.Config
	Driver    Driver
	Keyspace  string
	Tables    []string
	Logger    *slog.Logger
}

// Run compacts on each node that holds the keyspace, one after another. A node that fails, or a table that
// must be left alone, is an error that holds up no other.
func (j Job) Run(ctx context.Context) error {
	if strings.TrimSpace(j.Keyspace) == "" || len(j.Tables) == 0 {
		return errors.New("a compaction must name its keyspace and its tables")
	}
	var done []string
	var failures []error
	for {
		// A node can take hours, in which tables are altered and pods get new addresses.
		found, err := cassandra.Inspect(ctx, j.Cassandra, j.Keyspace)
		if err != nil {
			return errors.Join(append(failures, err)...)
		}
		tables, refusal := j.permitted(found)
		left := slices.DeleteFunc(found.Nodes, func(node string) bool { return slices.Contains(done, node) })
		if len(tables) == 0 || len(left) == 0 {
			if len(tables) > 0 && len(done) == 0 {
				refusal = fmt.Errorf("no node is in a datacenter that holds keyspace %s; check its replication", j.Keyspace)
			}
			return errors.Join(append(failures, refusal)...)
		}
		node := left[rand.IntN(len(left))] // so that runs that time out do not always miss the same nodes
		if err := j.compact(ctx, node, tables); err != nil {
			failures = append(failures, fmt.Errorf("node %s: %w", node, err))
		}
		done = append(done, node)
	}
}

func (j Job) compact(ctx context.Context, node string, tables []string) error {
	logger := j.Logger.With("node", node, "keyspace", j.Keyspace, "tables", tables)
	logger.Info("compacting")
	err := j.Driver.compact(ctx, node, j.Keyspace, tables)
	if err == nil {
		logger.Info("compacted")
	}
	return err
}

// permitted leaves out time-window tables, whose windows a major compaction would merge so that none expires whole.
func (j Job) permitted(found cassandra.Inspection) (tables []string, refusal error) {
	for _, table := range j.Tables {
		switch class, exists := found.Strategies[table]; {
		case !exists:
			refusal = errors.Join(refusal, fmt.Errorf("there is no table %s.%s; see the workload's status", j.Keyspace, table))
		case strings.Contains(class, "TimeWindow") || strings.Contains(class, "DateTiered"):
			refusal = errors.Join(refusal, fmt.Errorf("table %s.%s was left alone, as a major compaction harms its %s; alter it to SizeTieredCompactionStrategy",
				j.Keyspace, table, class[strings.LastIndex(class, ".")+1:]))
		default:
			tables = append(tables, table)
		}
	}
	return tables, refusal
}
