package query

import (
	"sync/atomic"

	"github.com/widerow/widerow/internal/base/problem"
)

const (
	maxQueryBytes   = 192 << 20
	maxProcessBytes = 256 << 20
)

// inUse is what all the queries of this process hold. Memory is the process's, so this cannot be any one server's.
var inUse atomic.Int64

// Budget accounts for the memory of one query. Its zero value is ready, and it is safe for concurrent use.
type Budget struct{ used atomic.Int64 }

// Charge adds bytes, or returns them if negative. Past a limit it fails with a *problem.Error.
func (b *Budget) Charge(bytes int) error {
	used, all := b.used.Add(int64(bytes)), inUse.Add(int64(bytes))
	switch {
	case bytes <= 0:
		return nil
	case used > maxQueryBytes:
		return problem.TooExpensive.Errorf("the query needs more than its memory budget of %d MiB; ask for fewer dimensions, "+
			"metrics or rows or for a shorter range, filter it, or declare a grouping that starts with the dimensions in by", maxQueryBytes>>20)
	case all > maxProcessBytes:
		return problem.Unavailable.Errorf("the queries that are running need more than the server's memory budget of %d MiB; "+
			"try again shortly, or add API replicas", maxProcessBytes>>20)
	}
	return nil
}

// Release returns everything.
func (b *Budget) Release() { inUse.Add(-b.used.Swap(0)) }
