package workload

import (
	"context"

	"github.com/widerow/widerow/internal/storage/store"
)

// Graph is a Workload that says which ids belong together.
type Graph interface {
	Workload
	// Sides names the graph's two sorts of id.
	Sides() [2]string
	// Rules changes with the settings that decide which clusters the same edges give.
	Rules() string
	// Linked returns the ids of one side that are in the cluster of one of its ids, that id first and the rest in order.
	// An id that is unknown, blocked or a hub is alone. Truncated says that the cluster has more than maxNodes nodes.
	// Tenant is empty unless the graph is PerTenant.
	Linked(ctx context.Context, keyspace store.Reader, tenant, side, id string, maxNodes int) (ids []string, truncated bool, err error)
}
