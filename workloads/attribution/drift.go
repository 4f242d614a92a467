package attribution

import (
	"context"
	"math/bits"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/store"
)

// With touches.timeField, a touch's time is not its event's, by which a restatement goes. They are taken to be within a day
// of each other, and a recorder stores a wider bound before it stores a touch that needs one.

// driftBound returns a power of two that is more than the days between two times, or zero for less than a day.
func driftBound(touch, event unix.Nanos) int64 {
	days := (max(touch, event).Seconds() - min(touch, event).Seconds()) / unix.Day
	if days == 0 {
		return 0
	}
	return 1 << bits.Len64(uint64(days))
}

// loadDrift returns what widens a span by the widest bound that is stored.
func loadDrift(ctx context.Context, keyspace store.Reader) (func(calendar.Span) calendar.Span, error) {
	var by unix.Seconds
	err := keyspace.Read(ctx, store.Query{Table: buckets, Partition: driftList}, func(row store.Row) error {
		by = max(by, unix.Seconds(row.Clustering[0].Int)*unix.Day)
		return nil
	})
	return func(span calendar.Span) calendar.Span {
		return calendar.Span{From: max(span.From-by, calendar.AllTime.From), To: min(span.To+by, calendar.AllTime.To)}
	}, err
}
