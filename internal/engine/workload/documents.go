package workload

import (
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/storage/store"
)

// Documents is a Workload whose documents others can join with.
type Documents interface {
	Workload
	// Lookup returns a reader of one field, which is a dotted path. The reader has a cache, so it should be kept.
	Lookup(keyspace store.Reader, field string) query.Lookup
}
