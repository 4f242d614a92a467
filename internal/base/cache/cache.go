// Package cache remembers what was used lately, within a weight that its user measures.
package cache

// Cache has two generations, and forgets only in Trim and Clear, so its user decides when an entry may go.
// Its zero value is ready. It is not safe for concurrent use.
type Cache[Key comparable, Value any] struct {
	recent, older map[Key]entry[Value]
	weight        int // of recent
}

type entry[Value any] struct {
	value  Value
	weight int
}

// Get finds an entry, which then counts as recent.
func (c *Cache[Key, Value]) Get(key Key) (_ Value, found bool) {
	if e, found := c.recent[key]; found {
		return e.value, true
	}
	e, found := c.older[key]
	if found {
		c.Put(key, e.value, e.weight)
	}
	return e.value, found
}

// Put adds or replaces an entry.
func (c *Cache[Key, Value]) Put(key Key, value Value, weight int) {
	if c.recent == nil {
		c.recent = map[Key]entry[Value]{}
	}
	c.weight += weight - c.recent[key].weight
	c.recent[key] = entry[Value]{value, weight}
	delete(c.older, key)
}

// Trim starts a new generation once the recent entries have reached a weight, and forgets those that were not used
// during the last. So the cache holds at most twice that weight, and twice what is put or found between two calls.
func (c *Cache[Key, Value]) Trim(weight int) {
	if c.weight >= weight {
		c.recent, c.older, c.weight = nil, c.recent, 0
	}
}

// Clear forgets everything.
func (c *Cache[Key, Value]) Clear() { *c = Cache[Key, Value]{} }
