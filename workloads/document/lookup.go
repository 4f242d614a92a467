package document

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/base/cache"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	cacheBytes, entryOverhead = 24 << 20, 112
	// maxValueBytes is where a looked-up value is cut.
	maxValueBytes = 4096
	// noticeDelay is how long after a shard's notice a write may still land without one: its writer died, or its notice
	// lost to that of a clock that is ahead. What is read in that time is read again after it.
	noticeDelay = 2 * time.Minute
)

// lookup remembers one field of documents, for as long as their shards have not changed.
type lookup struct {
	*Documents
	keyspace store.Reader
	path     string

	mutex sync.Mutex
	cache cache.Cache[ref, remembered]
}

// remembered is a value in the cache.
type remembered struct {
	value []byte
	// notice is its shard's when it was read.
	notice, until unix.Micros
}

func (d *Documents) Lookup(keyspace store.Reader, path string) query.Lookup {
	return (&lookup{Documents: d, keyspace: keyspace, path: path}).values
}

func (l *lookup) values(ctx context.Context, tenant string, ids []string) ([][]byte, error) {
	if !l.perTenant {
		tenant = ""
	}
	notices, err := l.readNotices(ctx, tenant)
	if err != nil {
		return nil, err
	}
	now, values := unix.MicrosOf(l.now()), make([][]byte, len(ids))
	var unknown []string
	var places []int
	l.mutex.Lock()
	for i, id := range ids {
		l.cache.Trim(cacheBytes / 2)
		notice := notices[shardOf(id)]
		if known, _ := l.cache.Get(ref{tenant, id}); known.notice == notice && now < known.until {
			values[i] = known.value
		} else if notice != 0 && storable(id) { // a shard with no notice has no document
			unknown, places = append(unknown, id), append(places, i)
		}
	}
	l.mutex.Unlock()
	return values, l.readEach(ctx, l.keyspace, tenant, unknown, func(i int, doc *document) (err error) {
		found := remembered{notice: notices[shardOf(unknown[i])], until: cmp.Or(doc.nextExpiry, math.MaxInt64)}
		if quiet := found.notice.Add(noticeDelay); now < quiet {
			found.until = min(found.until, quiet)
		}
		if found.value, err = l.valueOf(doc); err == nil {
			values[places[i]] = found.value
			l.remember(ref{tenant, unknown[i]}, found)
		}
		return err
	})
}

func (l *lookup) readNotices(ctx context.Context, tenant string) (notices [shards]unix.Micros, _ error) {
	err := l.keyspace.Read(ctx, store.Query{Table: changes, Partition: store.Key{tenantValue(tenant)}}, func(row store.Row) error {
		in, err := codec.Open("notice of a change", row.Value, format)
		if err != nil {
			return err
		}
		notices[uint64(row.Clustering[0].Int)%shards] = unix.Micros(in.Uvarint())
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
	l.cache.Put(r, found, len(r.id)+len(found.value)+entryOverhead)
	l.cache.Trim(cacheBytes / 2)
}
