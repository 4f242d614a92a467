package attribution

import (
	"context"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/workload"
)

// pathOf reads the touches that count for a conversion.
func (a *attribution) pathOf(ctx context.Context, backend workload.Backend, checkpoints checkpoint.Snapshot, c *conversion) (p path, _ error) {
	if c.visitor == "" {
		return p, nil
	}
	visitors, truncated, err := a.graph.linked(ctx, backend.Store, c.tenant, c.visitor)
	if err != nil {
		return p, err
	}
	if truncated {
		p.caveats |= clusterTruncated
	}
	s := search{
		tenant: a.scopeOf(c.tenant), visitors: visitors, from: c.time - int64(a.lookback), to: c.time,
		limit: a.limits.touches, checkpoints: checkpoints,
	}
	for bucket := bucketOf(s.from); bucket <= bucketOf(s.to); bucket += bucketSeconds {
		s.buckets = append(s.buckets, bucket)
	}
	p.touches, truncated, err = a.find(ctx, backend.Keyspace, s)
	if kept := a.affordable(c, p.touches); truncated || len(kept) < len(p.touches) {
		p.touches, p.caveats = kept, p.caveats|touchesTruncated
	}
	if a.remaining(c.arrival, a.now()) < a.lookback {
		p.caveats |= settledLate
	}
	return p, err
}

// affordable returns the latest touches whose credits are sure to fit maxCreditsBytes.
func (a *attribution) affordable(c *conversion, touches []touch) []touch {
	each := creditBytes + len(appendText(appendText(appendText(nil, c.tenant), c.id), c.visitor))
	budget := maxCreditsBytes / len(a.models.list)
	for i := len(touches) - 1; i >= 0; i-- {
		if budget -= each + len(touches[i].fields); budget < 0 {
			return touches[i+1:]
		}
	}
	return touches
}
