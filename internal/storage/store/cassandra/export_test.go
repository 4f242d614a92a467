package cassandra

import (
	"context"

	"github.com/widerow/widerow/internal/storage/store"
)

// AlignOnThreeNodes is Align, whatever the number of nodes.
func AlignOnThreeNodes(ctx context.Context, s store.Store, keyspace string, filled int) (Drift, error) {
	found, err := s.(*cluster).readStored(ctx, keyspace)
	if err != nil {
		return Drift{}, err
	}
	found.nodes[found.datacenter] = 3
	return s.(*cluster).align(ctx, keyspace, nil, found, filled)
}
