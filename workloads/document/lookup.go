package document

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

const (
	cacheBytes, entryOverhead = 24 << 20, 112
	// maxValueBytes is where a looked-up value is cut.
	maxValueBytes = 4096
	// settling is how long after a shard's notice a write may still land without one: its writer died, or its notice
	// lost to that of a clock that is ahead. What is read in that time is read again after it.
	settling = 2 * time.Minute
)

// lookup remembers one field of documents, for as long as their shards have not changed.
type lookup struct {
	*documents
	keyspace store.Keyspace
	path     string

	mutex sync.Mutex
	cache map[ref]remembered
	bytes int
}

// remembered has times in Unix microseconds.
type remembered struct {
	value []byte
	// notice is its shard's when it was read.
	notice, until int64
}

func (d *documents) Lookup(keyspace store.Keyspace, path string) workload.Lookup {
	return (&lookup{documents: d, keyspace: keyspace, path: path, cache: map[ref]remembered{}}).values
}

func (l *lookup) values(ctx context.Context, tenant string, ids []string) ([][]byte, error) {
	if !l.perTenant {
		tenant = ""
	}
	notices, err := l.readNotices(ctx, tenant)
	if err != nil {
		return nil, err
	}
	now, values := l.now().UnixMicro(), make([][]byte, len(ids))
	var unknown []string
	var places []int
	l.mutex.Lock()
	for i, id := range ids {
		notice := notices[shardOf(id)]
		if known := l.cache[ref{tenant, id}]; known.notice == notice && now < known.until {
			values[i] = known.value
		} else if notice != 0 && storable(id) { // a shard with no notice has no document
			unknown, places = append(unknown, id), append(places, i)
		}
	}
	l.mutex.Unlock()
	return values, l.readEach(ctx, l.keyspace, tenant, unknown, func(i int, doc *document) (err error) {
		found := remembered{notice: notices[shardOf(unknown[i])], until: cmp.Or(doc.nextExpiry, math.MaxInt64)}
		if settled := found.notice + settling.Microseconds(); now < settled {
			found.until = min(found.until, settled)
		}
		if found.value, err = l.valueOf(doc); err == nil {
			values[places[i]] = found.value
			l.remember(ref{tenant, unknown[i]}, found)
		}
		return err
	})
}

func (l *lookup) readNotices(ctx context.Context, tenant string) (notices [shards]int64, _ error) {
	err := l.keyspace.Read(ctx, store.Query{Table: changes, Partition: store.Key{tenantValue(tenant)}}, func(row store.Row) error {
		in, err := wire.Open("notice of a change", row.Value, format)
		if err != nil {
			return err
		}
		notices[uint64(row.Clustering[0].Int)%shards] = int64(in.Uvarint())
		return in.Err()
	})
	return notices, err
}

// valueOf spells the field as a dimension's value, and an array or an object as its JSON.
func (l *lookup) valueOf(doc *document) ([]byte, error) {
	m, err := l.rules.merge(doc)
	if err != nil {
		return nil, err
	}
	found, err := m.field(l.path)
	if found == nil || found.raw.Kind() == 'n' {
		return nil, err
	}
	text := found.appendJSON(nil)
	switch found.raw.Kind() {
	case '"':
		text, _ = jsontext.AppendUnquote([]byte{}, text) // it replaces half a surrogate pair, as streams do
	case '0':
		text = event.SpellNumber(nil, text)
	}
	return append([]byte{}, bytes.ToValidUTF8(text[:min(len(text), maxValueBytes)], nil)...), nil
}

func (l *lookup) remember(r ref, found remembered) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if before, known := l.cache[r]; known {
		l.bytes -= len(r.id) + len(before.value) + entryOverhead
	}
	size := len(r.id) + len(found.value) + entryOverhead
	if l.bytes += size; l.bytes > cacheBytes {
		l.cache, l.bytes = map[ref]remembered{}, size
	}
	l.cache[r] = found
}
