package attribution

import (
	"context"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/number"
	"github.com/widerow/widerow/internal/workload"
)

const (
	// maxCreditsBytes bounds one conversion's credits, were every model to reward every touch.
	maxCreditsBytes = 24 << 20
	// creditBytes allows for what a credit holds beside the conversion's texts and the touch's fields.
	creditBytes = 400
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

// credits yields the events that a settlement emits, with their ids. The caller may keep an event, but not an id.
// A touch without fields has been erased, and only its share is shown.
func credits(c *conversion, s *settlement, yield func(id, credit []byte) error) error {
	common := appendTime([]byte(`","timestamp":`), c.time)
	if c.tenant != "" {
		common = appendText(append(common, `,"tenant":`...), c.tenant)
	}
	if c.id != "" {
		common = appendText(append(common, `,"conversionId":`...), c.id)
	}
	common = appendText(append(common, `,"visitor":`...), c.visitor)
	const opening = `{"id":"`
	var head, credit []byte
	for _, v := range s.verdicts {
		head = append(append(append(hex.AppendEncode(append(head[:0], opening...), c.key[:]), '-'), v.model...), '-')
		for i, part := range v.shares {
			credit = strconv.AppendInt(append(credit[:0], head...), int64(i), 10)
			id := credit[len(opening):]
			credit = append(append(append(credit, common...), `,"model":"`...), v.model...) // a Name needs no escapes
			credit = part.appendJSON(append(credit, `",`...), s.touches)
			if err := yield(id, append([]byte(nil), credit...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendJSON appends the last members of a credit, and closes it.
func (s share) appendJSON(dst []byte, touches []touch) []byte {
	dst = strconv.AppendBool(append(dst, `"attributed":`...), s.touch != noTouch)
	dst = number.Billionths(s.credit).AppendJSON(append(dst, `,"credit":`...))
	dst = s.value.AppendJSON(append(dst, `,"value":`...))
	if s.touch == noTouch || touches[s.touch].fields == nil {
		return append(dst, `,"touchTime":null,"touch":null}`...)
	}
	t := touches[s.touch]
	return append(append(append(appendTime(append(dst, `,"touchTime":`...), t.time), `,"touch":`...), t.fields...), '}')
}

func appendTime(dst []byte, nanoseconds int64) []byte {
	return append(time.Unix(0, nanoseconds).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

// appendText gives empty text as null.
func appendText(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, "null"...)
	}
	dst, _ = jsontext.AppendQuote(dst, text) // the text of an event is valid UTF-8
	return dst
}
