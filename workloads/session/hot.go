package session

import (
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
)

// maxKeyBytes bounds an entry's weight, since a key is joined in memory.
const maxKeyBytes = 32 << 20

// hotKeys has the horizon of each key that has had too many fragments to wait for its partition's, by the key's hash.
// Such a key's older fragments are joined sooner, so its sessions are the same unless a still older one comes, which is left to a restatement.
type hotKeys map[uint64]unix.Nanos

// horizon returns the later of a key's own and its partition's.
func (h hotKeys) horizon(key string, partition unix.Nanos) unix.Nanos {
	if len(h) == 0 {
		return partition
	}
	if own, hot := h[xxh3.HashString(key)]; hot {
		return max(own, partition)
	}
	return partition
}

// raise puts a key's horizon past half of its parts, which are in order.
func (h *hotKeys) raise(key string, parts []part) {
	if *h == nil {
		*h = hotKeys{}
	}
	(*h)[xxh3.HashString(key)] = h.horizon(key, parts[len(parts)/2].start+1)
}

// expire forgets the keys whose partition has caught up with them.
func (h hotKeys) expire(partition unix.Nanos) {
	maps.DeleteFunc(h, func(_ uint64, own unix.Nanos) bool { return own <= partition })
}
