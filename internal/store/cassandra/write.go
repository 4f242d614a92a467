package cassandra

import (
	"context"
	"slices"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/store"
)

const (
	// A batch stays below half of the smallest G1 region, so that Cassandra allocates it as an ordinary object.
	batchBytes = 384 << 10
	batchRows  = 200
	// parallelWrites leaves some of the in-flight limit to other callers, such as a commit.
	parallelWrites = 32
)

// lastExpiry is a day before the last expiry that Cassandra takes with its default storage format.
var lastExpiry = time.Date(2038, time.January, 18, 0, 0, 0, 0, time.UTC)

type keyspace struct {
	*cluster
	name string
}

func (k keyspace) Write(ctx context.Context, mutations ...store.Mutation) error {
	for _, mutation := range mutations {
		if err := mutation.Check(); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	inserts := map[*store.Table]string{}
	for _, m := range mutations {
		if m.Delete {
			group.Go(func() error { return k.deletePartition(ctx, m) })
			continue
		}
		if inserts[m.Table] == "" {
			inserts[m.Table] = insertInto(k.name, m.Table) + " USING TTL ?"
		}
		for insert, rest := inserts[m.Table], m.Rows; len(rest) > 0; {
			count, bytes := firstBatch(m.Partition, rest)
			part := m
			part.Rows, rest = rest[:count], rest[count:]
			group.Go(func() error { return k.insertRows(ctx, insert, part, bytes) })
		}
	}
	return group.Wait()
}

// firstBatch says how many of the rows go in one request, and their size.
func firstBatch(partition store.Key, rows []store.Row) (count, bytes int) {
	for _, row := range rows[:min(len(rows), batchRows)] {
		size := keyBytes(partition) + keyBytes(row.Clustering) + len(row.Value)
		if count > 0 && bytes+size > batchBytes {
			break
		}
		count, bytes = count+1, bytes+size
	}
	return count, bytes
}

func keyBytes(key store.Key) (bytes int) {
	for _, value := range key {
		bytes += 8 + len(value.Text)
	}
	return bytes
}

func (k keyspace) insertRows(ctx context.Context, insert string, m store.Mutation, bytes int) error {
	partition, ttl := slices.Clip(bind(nil, m.Partition...)), ttlSeconds(m.TTL, time.Now())
	args := func(row store.Row) []any {
		if row.Value == nil {
			row.Value = []byte{} // Nil would be null, which is a tombstone.
		}
		return append(bind(partition, row.Clustering...), row.Value, ttl)
	}
	return k.retry(ctx, bytes, k.routed(func(s *session) error {
		if len(m.Rows) == 1 {
			return s.Query(insert, args(m.Rows[0])...).WithTimestamp(m.Timestamp).WithContext(ctx).Exec()
		}
		batch := s.NewBatch(gocql.UnloggedBatch).WithTimestamp(m.Timestamp).WithContext(ctx)
		for _, row := range m.Rows {
			batch.Query(insert, args(row)...)
		}
		return s.ExecuteBatch(batch)
	}))
}

func ttlSeconds(ttl time.Duration, now time.Time) int {
	if ttl == 0 {
		return 0
	}
	return int((max(min(ttl, lastExpiry.Sub(now)), 1)-1)/time.Second) + 1
}

func (k keyspace) deletePartition(ctx context.Context, m store.Mutation) error {
	cql := "DELETE FROM " + qualified(k.name, m.Table) + where(m.Table.Partition)
	return k.retry(ctx, 0, k.routed(func(s *session) error {
		return s.Query(cql, bind(nil, m.Partition...)...).WithTimestamp(m.Timestamp).WithContext(ctx).Exec()
	}))
}

// routed has the session learn the keyspace's replicas once a request has shown that it exists.
func (k keyspace) routed(request func(*session) error) func(*session) error {
	return func(s *session) error {
		err := request(s)
		if err == nil {
			s.route(k.name)
		}
		return err
	}
}
