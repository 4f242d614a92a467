package cassandra

import (
	"context"

	"github.com/gocql/gocql"
)

// Small writes to different partitions share an unlogged batch, since a request costs more than a row does.
// Such a batch stays within what a stock Cassandra takes without a warning: ten partitions and 5 KiB.
const (
	sharedPartitions = 10
	sharedBytes      = 5000
	// rowBookkeeping covers what Cassandra counts for a row besides its keys and value.
	rowBookkeeping = 64
)

func (p part) sharedSize() int { return p.bytes + rowBookkeeping*len(p.rows) }

type sharedBatch struct {
	parts []part
	bytes int
}

// sharedBatches holds the batch that is being filled for each node, so that a batch's coordinator is
// a replica of all that is in it.
type sharedBatches map[*gocql.HostInfo]sharedBatch

// add returns the node's previous batch if that had no room for the part.
func (s sharedBatches) add(node *gocql.HostInfo, p part) (full []part) {
	batch := s[node]
	if len(batch.parts) == sharedPartitions || batch.bytes+p.sharedSize() > sharedBytes {
		full, batch = batch.parts, sharedBatch{parts: make([]part, 0, sharedPartitions)}
	}
	s[node] = sharedBatch{append(batch.parts, p), batch.bytes + p.sharedSize()}
	return full
}

// replica returns the node that the driver would send a part to. It is nil until there is a session,
// and any node can take any batch.
func (k keyspace) replica(ctx context.Context, p part) *gocql.HostInfo {
	s := k.sessions.current.Load()
	if s == nil {
		return nil
	}
	query := s.Query(p.insert, bind(make([]any, 0, len(p.Partition)), p.Partition...)...)
	defer query.Release()
	if picked := s.policy.Pick(query.WithContext(ctx))(); picked != nil {
		return picked.Info()
	}
	return nil
}
