package timeseries

// entryBytes is about what a map spends on an entry.
const entryBytes = 128

// cache remembers what was put in it lately. Whatever it forgets is only written anew, under another key or the same.
type cache[Value any] struct {
	recent, older map[[16]byte]cached[Value]
	bytes         int // of recent
}

type cached[Value any] struct {
	value Value
	bytes int
}

func (c *cache[Value]) get(key [16]byte) (Value, bool) {
	entry, found := c.recent[key]
	if !found {
		entry, found = c.older[key]
	}
	return entry.value, found
}

// put adds or replaces an entry, and is told the size of what its value points to.
func (c *cache[Value]) put(key [16]byte, value Value, bytes int) {
	if c.recent == nil {
		c.recent = map[[16]byte]cached[Value]{}
	}
	c.bytes += entryBytes + bytes - c.recent[key].bytes
	c.recent[key] = cached[Value]{value, entryBytes + bytes}
	delete(c.older, key)
}

// trim forgets what has not been put since the last time that the recent entries reached a size.
func (c *cache[Value]) trim(bytes int) {
	if c.bytes >= bytes {
		c.recent, c.older, c.bytes = nil, c.recent, 0
	}
}
