package workload

import (
	"context"

	"github.com/widerow/widerow/internal/store"
)

// Documents is a Workload whose documents others can join with.
type Documents interface {
	Workload
	// Lookup returns a reader of one field, which is a dotted path. The reader has a cache, so it should be kept.
	Lookup(keyspace store.Keyspace, field string) Lookup
}

// Lookup returns a field of each of some documents, as text, with nil for one that is absent or null. It sees every
// write that was acknowledged before the call. It ignores the tenant unless the documents are PerTenant.
// It is safe for concurrent use, and the caller must not change the values.
type Lookup func(ctx context.Context, tenant string, ids []string) ([][]byte, error)
