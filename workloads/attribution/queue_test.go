package attribution_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/testutil/rig"
)

func TestALongQueueIsSettledOnceThroughFailedCommits(t *testing.T) {
	const conversions = 2500
	single := with("partitions: 2", "partitions: 1")
	f := embedded(t, change(single, "settleDelay: 0s", "settleDelay: 1h"))
	f.Send("views", view("v", strings.Repeat("a", 4000), day))
	twin := fmt.Sprintf(`{"timestamp":%q,"visitor":"v","padding":%q}`+"\n", ago(0), strings.Repeat("x", 2000))
	f.Send("orders", strings.Repeat(twin, conversions))
	queued := func() (segments int) {
		for segment := range int64(10) {
			segments += min(len(f.rows("waiting", store.Int(0), store.Int(segment))), 1)
		}
		return segments
	}
	equal(t, "partitions of the queue", queued(), 3)

	var flushes atomic.Int64
	f.Faults = func(call *rig.Call) error {
		if last := len(call.Mutations) - 1; last > 0 && call.Mutations[last].Table.Name == "outbox" && !call.Mutations[last].Delete && flushes.Add(1)%2 == 0 {
			_ = call.Do()
			return errFault
		}
		return call.Do()
	}
	f.Apply(single)
	f.credits(conversions)
	f.Restart()
	f.Eventually("the queue is deleted", func() bool { return queued() == 0 })
	credits, ids := f.credits(conversions), map[string]bool{}
	for _, c := range credits {
		ids[c.ID] = true
	}
	equal(t, "credits, and their different ids", [2]int{len(credits), len(ids)}, [2]int{conversions, conversions})
	equal(t, "it took several flushes", flushes.Load() > 4, true)
}

func TestARobotsConversionsHoldUpNoOneElses(t *testing.T) {
	const robots = 20
	single := with("partitions: 2", "partitions: 1")
	f := embedded(t, single)
	f.Send("views", view("person", "p", day), strings.Repeat(view("robot", "r", day)+"\n", 10_001))
	var orders string
	for i := range robots {
		orders += order(strconv.Itoa(i), "robot", "1") + "\n"
	}
	f.post("orders", orders+order("last", "person", "1"))
	credits := f.credits(robots + 1)
	equal(t, "the first to be credited", credits[0].Visitor, "person")
	equal(t, "credits", len(credits), robots+1)
}
