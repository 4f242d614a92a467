package block

import (
	"sync"
	"time"

	"github.com/widerow/widerow/internal/base/cache"
)

const (
	// All the cubes of a process share twice this for their indexes.
	indexCacheBytes = 4 << 20
	// maxCachedIndexBytes keeps one index of very long names from driving out all others.
	maxCachedIndexBytes = indexCacheBytes / 4
	// indexEntryBytes is about what an entry takes beside its index.
	indexEntryBytes = 256
	// indexCacheLife bounds how long the names of erased slices stay in memory.
	indexCacheLife = time.Minute
)

// IndexCache saves the queries of one keyspace a read for each indexed run. An index never changes once it counts, and a
// query learns from the store which runs count, so an entry cannot be stale. A nil cache holds nothing.
type IndexCache struct {
	_ byte // gives each cache an address of its own
}

type indexEntry struct {
	of *IndexCache
	indexKey
	start int
}

var cachedIndexes struct {
	sync.Mutex
	cache.Cache[indexEntry, []byte]
	expiring bool
}

func expireIndexes() {
	cachedIndexes.Lock()
	defer cachedIndexes.Unlock()
	cachedIndexes.Clear()
	cachedIndexes.expiring = false
}

func (c *IndexCache) get(l *partSearch) (index []byte, found bool) {
	if c == nil {
		return nil, false
	}
	cachedIndexes.Lock()
	defer cachedIndexes.Unlock()
	cachedIndexes.Trim(indexCacheBytes)
	return cachedIndexes.Get(indexEntry{c, l.indexKey(), l.part.Start})
}

func (c *IndexCache) put(l *partSearch, index []byte) {
	if c == nil || cap(index) > maxCachedIndexBytes {
		return
	}
	cachedIndexes.Lock()
	defer cachedIndexes.Unlock()
	cachedIndexes.Trim(indexCacheBytes)
	cachedIndexes.Put(indexEntry{c, l.indexKey(), l.part.Start}, index, cap(index)+indexEntryBytes)
	if !cachedIndexes.expiring {
		cachedIndexes.expiring = true
		time.AfterFunc(indexCacheLife, expireIndexes)
	}
}
