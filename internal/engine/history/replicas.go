package history

import (
	"context"

	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

var (
	replicasKey    = store.Key{store.Text("replicas")}
	replicasFormat = codec.JSON[replicas]{Name: "record of the history's replicas", Format: 1}
)

// replicas is to the history keyspace what integrity.Record's Replicas is to a workload's.
type replicas struct {
	Datacenter string `json:"datacenter"`
	Filled     int    `json:"filled"`
}

// Filled returns how many local replicas are known to have all of the keyspace, or zero.
func (n Namespace) Filled(ctx context.Context) (int, error) {
	stored, err := n.keyspace().Load(ctx, resources, replicasKey)
	if err != nil {
		return 0, err
	}
	known, err := replicasFormat.Decode(stored.Value)
	if err != nil {
		return 0, err
	}
	if datacenter, err := n.Store.Datacenter(ctx); err != nil || datacenter != known.Datacenter {
		return 0, err
	}
	return known.Filled, nil
}

// SetFilled records what Filled returns.
func (n Namespace) SetFilled(ctx context.Context, filled int) error {
	datacenter, err := n.Store.Datacenter(ctx)
	if err != nil {
		return err
	}
	_, err = Update(ctx, n.keyspace(), resources, replicasKey, replicasFormat, func(known *replicas) error {
		*known = replicas{Datacenter: datacenter, Filled: filled}
		return nil
	})
	return err
}
