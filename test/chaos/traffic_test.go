//go:build chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/widerow/widerow/internal/storage/stream"
)

// The traffic's clock moves by tickLength with each round of requests, and stands still while one is retried. So no outage
// makes a fragment late unless it is meant to be, and the right answers follow from the events alone.
const (
	tickLength                     = 20 * time.Second
	inactivityGap, allowedLateness = 2 * time.Minute, 10 * time.Minute
	lookback                       = time.Hour
	// purchaseDelay is how long after its time a purchase is sent. All page views that began before it are closed by then.
	purchaseDelay = 20 * time.Minute
	// lateDelay is how long a few fragments are held back, which is well past the end of their page views.
	lateDelay = 30 * time.Minute
)

var (
	sites   = []string{"news", "sport"}
	devices = []string{"phone", "laptop"}
)

type ad struct {
	ID             string `json:"id"`
	Campaign       string `json:"campaign"`
	VisibleSeconds int    `json:"visibleSeconds"`
}

type fragment struct {
	Timestamp   time.Time `json:"timestamp"`
	Site        string    `json:"site"`
	PageViewID  string    `json:"pageViewId"`
	MessageID   string    `json:"messageId"`
	Type        string    `json:"type"`
	Visitor     string    `json:"visitor"`
	URL         string    `json:"url"`
	Category    string    `json:"category"`
	Author      string    `json:"author"`
	Device      string    `json:"device"`
	ScrollDepth int       `json:"scrollDepth"`
	Ad          *ad       `json:"ad,omitempty"`
}

type purchase struct {
	Timestamp  time.Time `json:"timestamp"`
	Site       string    `json:"site"`
	OrderID    string    `json:"orderId"`
	Visitor    string    `json:"visitor"`
	CustomerID string    `json:"customerId"`
	Revenue    int       `json:"revenue"`
}

type span struct {
	TraceID       string `json:"traceId"`
	ID            string `json:"id"`
	ParentID      string `json:"parentId,omitempty"`
	Kind          string `json:"kind"`
	Timestamp     int64  `json:"timestamp"`
	Duration      int64  `json:"duration"`
	LocalEndpoint struct {
		ServiceName string `json:"serviceName"`
	} `json:"localEndpoint"`
}

type patch struct {
	campaign, source string
	time             time.Time
	fields           map[string]int
}

// history is what has been sent, or is being sent. Its lists only grow, and a replacement makes a new one.
type history struct {
	fragments []fragment
	purchases []purchase
	spans     []span
	patches   []patch
	// idleAfter is the assembler's rule for engaged time.
	idleAfter time.Duration
}

type traffic struct {
	random *rand.Rand
	now    time.Time
	serial int
	// joined is when each person first bought.
	joined []time.Time
	// fragments and spans are those of the coming ticks.
	fragments [3][]fragment
	spans     [3][]span
	// late are the fragments that are held back.
	late []fragment
}

func newTraffic(seed string) *traffic {
	return &traffic{random: seeded(seed, 0), now: time.Now().UTC().Add(-5 * 24 * time.Hour).Truncate(time.Hour)}
}

func (t *traffic) next() int { t.serial++; return t.serial }

func pick[T any](t *traffic, all []T) T { return all[t.random.IntN(len(all))] }

func visitor(person int, device string) string { return fmt.Sprint(device, "-", person) }

// tick returns the next events. A page view begins in each of so many partitions, which moves all their watermarks.
func (t *traffic) tick(partitions int) (h history) {
	t.now = t.now.Add(tickLength)
	if len(t.joined) == 0 || t.random.IntN(8) == 0 {
		// These two link the person's devices. No ad is older, so they are credited the same whichever is read first.
		t.joined = append(t.joined, t.now)
		for _, device := range devices {
			h.purchases = append(h.purchases, t.purchase(len(t.joined)-1, device, t.now.Add(-time.Second)))
		}
	}
	if person, at := max(0, len(t.joined)-1-t.random.IntN(20)), t.now.Add(-purchaseDelay); t.joined[person].Before(at) {
		h.purchases = append(h.purchases, t.purchase(person, pick(t, devices), at))
	}
	for partition := range partitions {
		t.beginView(int32(partition), partitions)
	}
	if partitions > 0 {
		t.beginTrace()
	}
	h.fragments, t.fragments = t.fragments[0], [3][]fragment{t.fragments[1], t.fragments[2]}
	h.spans, t.spans = t.spans[0], [3][]span{t.spans[1], t.spans[2]}
	for len(t.late) > 0 && t.now.Sub(t.late[0].Timestamp) > lateDelay {
		h.fragments, t.late = append(h.fragments, t.late[0]), t.late[1:]
	}
	t.random.Shuffle(len(h.fragments), func(i, j int) { h.fragments[i], h.fragments[j] = h.fragments[j], h.fragments[i] })
	return h
}

func (t *traffic) underWay() bool {
	return len(t.fragments[0])+len(t.fragments[1])+len(t.spans[0])+len(t.spans[1]) > 0
}

func (t *traffic) purchase(person int, device string, at time.Time) purchase {
	return purchase{at, pick(t, sites), fmt.Sprint("order-", t.next()), visitor(person, device), fmt.Sprint("customer-", person), 1 + t.random.IntN(500)}
}

func keyIn(partition int32, partitions int, next func() int) string {
	for {
		if key := fmt.Sprint("view-", next()); stream.PartitionOf([]byte(key), partitions) == partition {
			return key
		}
	}
}

func (t *traffic) beginView(partition int32, partitions int) {
	key, person := keyIn(partition, partitions, t.next), max(0, len(t.joined)-1-t.random.IntN(10))
	f := fragment{
		Site: pick(t, sites), PageViewID: key, URL: "/" + key, Category: pick(t, []string{"food", "cars", "film"}), Visitor: visitor(person, pick(t, devices)),
		Author: "staff", Device: "phone",
	}
	const count = 6
	for i := range count {
		// The microseconds keep any two ads of a person apart.
		f.Timestamp = t.now.Add(time.Duration(i/2)*tickLength + time.Duration(i%2*(1+t.random.IntN(15)))*time.Second + time.Duration(t.next()%500_000)*time.Microsecond)
		f.MessageID, f.Type, f.ScrollDepth, f.Ad = fmt.Sprint("m", t.serial), "scroll", t.random.IntN(101), nil
		if slot := t.random.IntN(5); slot < 2 {
			f.Ad = &ad{fmt.Sprint("slot", slot), campaign(t.random.IntN(campaigns)), 1 + t.random.IntN(20)}
		}
		if i == count-1 && t.random.IntN(2) == 0 { // the others end by their silence
			f.Type = "leave"
		}
		if i > 0 && t.random.IntN(100) == 0 { // never the first, whose time gives the page view its place in reports
			t.late = append(t.late, f)
		} else {
			t.fragments[i/2] = append(t.fragments[i/2], f)
		}
	}
}

// beginTrace spreads a chain of three spans over the coming ticks, in any order.
func (t *traffic) beginTrace() {
	id := fmt.Sprintf("%016x", t.next())
	for i, tick := range t.random.Perm(3) {
		s := span{TraceID: id, ID: fmt.Sprintf("%016x", i+1), Kind: "SERVER", Timestamp: t.now.UnixMicro() + int64(i), Duration: 1 + t.random.Int64N(9000)}
		if s.LocalEndpoint.ServiceName = fmt.Sprint("tier", i, "-", t.random.IntN(2)); i > 0 {
			s.ParentID = fmt.Sprintf("%016x", i)
		}
		t.spans[tick] = append(t.spans[tick], s)
	}
}

const campaigns = 8

func campaign(n int) string { return fmt.Sprint("campaign-", n) }

// sources are in the sample's order of priority.
var sources = []string{"erp", "crm"}

// patch makes up a write, at a time that no other has, and often before that of earlier ones.
func (t *traffic) patch() patch {
	at := t.now.Add(time.Duration(t.random.IntN(100)+t.serial)*time.Second + time.Duration(t.next())*time.Microsecond)
	return patch{campaign(t.random.IntN(campaigns)), pick(t, sources), at, map[string]int{fmt.Sprint("field", t.random.IntN(40)): t.serial}}
}
