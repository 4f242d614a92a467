package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"
)

const (
	inFlight      = 128
	rawValueBytes = 60
	rawInsertRows = 150_000
)

// openCQL connects straight through the driver, with none of Widerow's code between. The driver's coalescing of
// writes helps many requests at once, and adds a millisecond or two to a lone one.
func openCQL(host string, coalescing bool) (*gocql.Session, error) {
	config := gocql.NewCluster(host)
	if !coalescing {
		config.WriteCoalesceWaitTime = 0
	}
	config.Consistency, config.Timeout = gocql.LocalQuorum, time.Minute
	config.Events.DisableSchemaEvents = true
	return config.CreateSession()
}

// scratchTable makes a table of the given columns in a keyspace of its own, and returns its full name.
func (b *bench) scratchTable(ctx context.Context, columns string) (table string, drop func(), err error) {
	keyspace := uniqueName()
	table, drop = keyspace+".scratch", func() { tidy(b.store.Drop(context.Background(), keyspace)) }
	for _, statement := range []string{
		"CREATE KEYSPACE " + keyspace + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE " + table + " (" + columns + ")",
	} {
		if err := b.cql.Query(statement).WithContext(ctx).Exec(); err != nil {
			drop()
			return "", nil, err
		}
	}
	return table, drop, nil
}

// executeAll runs so many queries, with inFlight of them at a time. It calls query from many goroutines.
func executeAll(ctx context.Context, count int, query func(i int) *gocql.Query) error {
	group, ctx := errgroup.WithContext(ctx)
	for first := range inFlight {
		group.Go(func() (err error) {
			for i := first; i < count && err == nil; i += inFlight {
				err = query(i).WithContext(ctx).Exec()
			}
			return err
		})
	}
	return group.Wait()
}

// rawInserts measures how fast Cassandra takes rows of 60 bytes, a partition each. It warms up before its first run.
func (b *bench) rawInserts(ctx context.Context) side {
	return b.warmed(side{"raw inserts", func() (outcome, error) {
		table, drop, err := b.scratchTable(ctx, "key bigint PRIMARY KEY, value blob")
		if err != nil {
			return outcome{}, err
		}
		defer drop()
		rows, insert, began := b.scaled(rawInsertRows), "INSERT INTO "+table+" (key, value) VALUES (?, ?)", settle()
		err = executeAll(ctx, rows, func(i int) *gocql.Query {
			value := make([]byte, 0, rawValueBytes)
			for len(value) < rawValueBytes {
				value = binary.LittleEndian.AppendUint32(value, rand.Uint32())
			}
			return b.cql.Query(insert, i, value)
		})
		return timed(began, rows), err
	}})
}

// cqlRead is a SELECT of one blob column.
type cqlRead struct {
	statement string
	values    []any // as the driver takes them
}

// rawRead times some reads, all at once, straight through the driver. Together they must give so many rows.
func (b *bench) rawRead(ctx context.Context, name string, rows int, reads ...cqlRead) side {
	return side{name, func() (outcome, error) {
		var group errgroup.Group
		var got atomic.Int64
		began := time.Now()
		for _, read := range reads {
			group.Go(func() error {
				iter := b.lone.Query(read.statement, read.values...).WithContext(ctx).Iter()
				for value := []byte(nil); iter.Scan(&value); {
					got.Add(1)
				}
				return iter.Close()
			})
		}
		err := group.Wait()
		result := outcome{seconds: time.Since(began).Seconds()}
		if err == nil && got.Load() != int64(rows) {
			err = fmt.Errorf("read %d rows, want %d", got.Load(), rows)
		}
		return result, err
	}}
}

// reads is how many partitions Cassandra has read from one of the workload's tables, by its own count.
func (w *deployed) reads(ctx context.Context, table string) (count int64, err error) {
	err = w.cql.Query("SELECT count FROM system_views.local_read_latency WHERE keyspace_name = ? AND table_name = ?",
		w.definition.Keyspace(), table).WithContext(ctx).Scan(&count)
	return count, err
}

// tableStats is what nodetool says about a table.
type tableStats struct {
	Bytes int64 `json:"space_used_live,string"`
	// LargestPartition is the top of a histogram's bucket, so it may be a fifth too high.
	LargestPartition int64 `json:"compacted_partition_maximum_bytes"`
}

// compact merges each table into one file, and describes the tables by name.
func (w *deployed) compact(ctx context.Context) (tables map[string]tableStats, err error) {
	keyspace, text := w.definition.Keyspace(), ""
	for _, args := range [][]string{{"flush"}, {"compact"}, {"tablestats", "--format", "json"}} {
		if text, err = output(ctx, "hack/nodetool", append(args, keyspace)...); err != nil {
			return nil, err
		}
	}
	var keyspaces map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &keyspaces); err != nil {
		return nil, err
	}
	var described struct{ Tables map[string]tableStats }
	err = json.Unmarshal(keyspaces[keyspace], &described)
	return described.Tables, err
}

// mostTombstones is the most that one read of a table has met in the last minutes, by Cassandra's own count.
// Its histogram has no bucket below 1.
func (w *deployed) mostTombstones(ctx context.Context, table string) (most float64, err error) {
	err = w.cql.Query("SELECT max FROM system_views.tombstones_per_read WHERE keyspace_name = ? AND table_name = ?",
		w.definition.Keyspace(), table).WithContext(ctx).Scan(&most)
	return most, err
}
