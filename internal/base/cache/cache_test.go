package cache_test

import (
	"testing"

	"github.com/widerow/widerow/internal/base/cache"
)

func TestTrimKeepsWhatIsInUseAndBoundsTheRest(t *testing.T) {
	var c cache.Cache[int, int]
	c.Put(-1, 7, 1)
	for key := range 1000 {
		c.Put(key, key, 1)
		c.Put(key, key, 1) // a replacement weighs once
		if value, _ := c.Get(-1); value != 7 {
			t.Fatalf("after %d others, the entry in use is gone", key)
		}
		c.Trim(10)
	}
	kept := 0
	for key := range 1000 {
		if _, found := c.Get(key); found {
			kept++
		}
	}
	if kept < 9 || kept > 20 {
		t.Errorf("%d entries are left, with a weight of 10", kept)
	}
}
