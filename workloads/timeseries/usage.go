package timeseries

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/aggregate"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/store"
)

const (
	stateFormat, usageFormat = 1, 1
	// A partition of the table of epochs is an era of this many.
	eraEpochs = 512
	// Beyond cachedUsages, those that a flush has not changed are dropped from memory.
	cachedUsages = 256
)

// recorderState is what a recorder keeps in its checkpoint.
type recorderState struct {
	Format int `json:"format"`
	// Eras lists, for each resolution, those in which it has stored something that is still kept.
	Eras map[aggregate.ID][]int64 `json:"eras,omitempty"`
}

func stateOf(c checkpoint.Checkpoint) (recorderState, error) {
	state := recorderState{Format: stateFormat, Eras: map[aggregate.ID][]int64{}}
	err := store.DecodeJSON("state of a series' writer", c.State, &state, &state.Format)
	return state, err
}

func (r *resolution) eraOf(t int64) int64 { return floor(t, r.epochSeconds()*eraEpochs) }

// usage is a row of the table of epochs. It only grows, and may include flushes that never counted,
// so it tells a query where to look and not what is there.
type usage struct {
	Format int `json:"format"`
	// Shard is the shard of the index that the writer is filling, and Bytes how much it has put there.
	Shard    int        `json:"shard,omitempty"`
	Bytes    int        `json:"bytes"`
	Contents []*content `json:"contents"`

	changed bool
}

// content is the points of one shape that were counted under one revision.
type content struct {
	aggregate.Shape
	Revision aggregate.Revision `json:"revision"`
	// First and Last are the starts of steps.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Slices counts some twice.
	Slices int `json:"slices"`
}

func (c *content) overlaps(span query.Span, step int64) bool {
	return c.First < span.To && c.Last+step > span.From
}

type epochKey struct {
	resolution *resolution
	epoch      int64
}

func (k epochKey) partition() store.Key {
	return store.Key{store.Int(int64(k.resolution.ID)), store.Int(k.resolution.eraOf(k.epoch))}
}

func decodeUsage(value []byte) (*usage, error) {
	u := &usage{Format: usageFormat}
	return u, store.DecodeJSON("row of epochs", value, u, &u.Format)
}

// usageOf returns what this writer has in an epoch. That costs a read once for each epoch after a take.
func (w *flusher) usageOf(ctx context.Context, at place) (*usage, error) {
	key := epochKey{at.resolution, at.epoch}
	if u := w.usages[key]; u != nil {
		return u, nil
	}
	u := &usage{Format: usageFormat}
	own := store.Query{Table: epochs, Partition: key.partition(), Prefix: store.Key{store.Int(at.epoch), store.Int(int64(w.writer.Partition))}}
	err := w.writer.Keyspace.Read(ctx, own, func(row store.Row) (err error) {
		u, err = decodeUsage(row.Value)
		return err
	})
	if id, era := at.resolution.ID, at.resolution.eraOf(at.epoch); !slices.Contains(w.state.Eras[id], era) {
		w.state.Eras[id] = append(w.state.Eras[id], era)
	}
	w.usages[key] = u
	return u, err
}

// note records that a slice of a batch has points from one step to another.
func (u *usage) note(b *batch, first, last int64, added bool) {
	i := slices.IndexFunc(u.Contents, func(c *content) bool { return c.Revision == b.revision && c.Equal(b.shape) })
	if i < 0 {
		i, u.Contents, u.changed = len(u.Contents), append(u.Contents, &content{Shape: b.shape, Revision: b.revision, First: first, Last: last}), true
	}
	c := u.Contents[i]
	u.changed = u.changed || added || first < c.First || last > c.Last
	if c.First, c.Last = min(c.First, first), max(c.Last, last); added {
		c.Slices++
	}
}

func (w *flusher) flushUsages() (mutations []store.Mutation, _ error) {
	if len(w.usages) > cachedUsages {
		maps.DeleteFunc(w.usages, func(_ epochKey, u *usage) bool { return !u.changed })
	}
	for key, u := range w.usages {
		if !u.changed {
			continue
		}
		value, err := json.Marshal(u)
		if err != nil {
			return nil, err
		}
		u.changed, mutations = false, append(mutations, store.Mutation{
			Table: epochs, Partition: key.partition(), Timestamp: w.version, TTL: key.resolution.ttl(key.epoch+key.resolution.epochSeconds(), w.now),
			Rows: []store.Row{{Clustering: store.Key{store.Int(key.epoch), store.Int(int64(w.writer.Partition))}, Value: value}},
		})
	}
	for _, r := range w.resolutions {
		if eras := w.state.Eras[r.ID]; len(eras) > 0 {
			w.state.Eras[r.ID] = slices.DeleteFunc(eras, func(era int64) bool { return era < r.eraOf(r.horizon(w.now)) })
		}
	}
	return mutations, nil
}
