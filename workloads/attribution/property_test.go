package attribution_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

var seeds = flag.Uint64("seeds", 4, "how many runs the randomized test makes on the embedded store")

const (
	everyModel = `{name: firstTouch, type: firstTouch}, {name: lastTouch, type: lastTouch, eligible: "touch.seconds > 2"},
    {name: linear, type: linear, eligible: "age <= duration('240h')"}, {name: positionBased, type: positionBased},
    {name: timeDecay, type: timeDecay, halfLife: 4d}, {name: weighted, type: weighted, weight: "touch.seconds * conversion.revenue"}`
)

// seen is a touch, and bought a conversion, as the oracle knows them. Their times are days before noon.
type (
	seen struct {
		visitor, ad  string
		day, seconds int
	}
	bought struct {
		id, visitor string
		day, cents  int
	}
)

// world is all that has been sent.
type world struct {
	touches     []seen
	conversions []bought
	// person says whose each visitor is.
	person map[string]string
}

func (w *world) path(c bought) (path []seen) {
	for _, t := range w.touches {
		if w.person[t.visitor] == w.person[c.visitor] && t.day >= c.day && t.day <= c.day+30 {
			path = append(path, t)
		}
	}
	slices.SortFunc(path, func(a, b seen) int { return cmp.Or(b.day-a.day, strings.Compare(a.ad, b.ad)) })
	return path
}

// shares gives each ad's share of a conversion, or all of it to "".
func (w *world) shares(c bought, model string) map[string]float64 {
	path := slices.DeleteFunc(w.path(c), func(t seen) bool {
		return model == "lastTouch" && t.seconds <= 2 || model == "linear" && t.day-c.day > 10
	})
	shares, total := map[string]float64{}, 0.0
	for i, t := range path {
		weight, first, last := 0.0, i == 0, i == len(path)-1
		switch {
		case model == "linear", model == "firstTouch" && first, model == "lastTouch" && last:
			weight = 1
		case model == "positionBased" && (first || last):
			weight = 40
		case model == "positionBased":
			weight = 20 / float64(len(path)-2)
		case model == "timeDecay":
			weight = math.Pow(0.5, float64(t.day-c.day)/4)
		case model == "weighted":
			weight = float64(t.seconds * c.cents)
		}
		if weight > 0 {
			shares[t.ad], total = weight, total+weight
		}
	}
	for ad := range shares {
		shares[ad] /= total
	}
	if total == 0 {
		shares[""] = 1
	}
	return shares
}

type message struct{ stream, event string }

// invent adds some visitors, and returns their links and touches, and their conversions.
func (w *world) invent(random *rand.Rand, wave string) (causes, conversions []message) {
	visitor := func() string { return fmt.Sprint(wave, "visitor", random.IntN(12)) }
	for i := range 12 {
		name, customer := fmt.Sprint(wave, "visitor", i), fmt.Sprint(wave, "customer", random.IntN(5))
		if w.person[name] = name; random.IntN(3) > 0 {
			w.person[name], causes = customer, append(causes, message{"logins", adding(view(name, "", 0), `"customer":"`+customer+`"`)})
		}
	}
	for i := range 200 {
		t := seen{visitor(), fmt.Sprint(wave, "ad", i), random.IntN(70), random.IntN(5)}
		event := adding(view(t.visitor, t.ad, time.Duration(t.day)*day), fmt.Sprintf(`"id":%q,"seconds":%d`, t.ad, t.seconds))
		w.touches, causes = append(w.touches, t), append(causes, message{"views", event})
	}
	for i := range 40 {
		c := bought{fmt.Sprint(wave, "order", i), visitor(), random.IntN(75), random.IntN(20) * 333}
		event := fmt.Sprintf(`{"timestamp":%q,"id":%q,"visitor":%q,"revenue":%d.%02d,"padding":%q}`,
			ago(time.Duration(c.day)*day), c.id, c.visitor, c.cents/100, c.cents%100, strings.Repeat("x", random.IntN(2)*40_000))
		w.conversions, conversions = append(w.conversions, c), append(conversions, message{"orders", event})
	}
	return causes, conversions
}

// chaos makes calls fail before or after they take effect, and writes take effect in part or much later.
type chaos struct {
	mutex   sync.Mutex
	random  *rand.Rand
	calm    bool
	delayed []func() error
}

func (c *chaos) intercept(call *rig.Call) error {
	c.mutex.Lock()
	dice := c.random.IntN(map[bool]int{true: 400, false: 30}[call.Name == "Read" || call.Name == "Load"])
	if c.calm {
		dice = -1
	} else if dice == 3 && call.Name == "Write" {
		c.delayed = append(c.delayed, call.Do)
	}
	c.mutex.Unlock()
	switch dice {
	case 0:
		call.Mutations, call.Records = call.Mutations[:len(call.Mutations)/2], call.Records[:len(call.Records)/2]
		fallthrough
	case 1, 2:
		_ = call.Do()
		return errFault
	case 3:
		return errFault
	}
	return call.Do()
}

func (c *chaos) release(t *testing.T, calm bool) {
	c.mutex.Lock()
	delayed := c.delayed
	c.delayed, c.calm = nil, calm
	c.mutex.Unlock()
	for _, write := range delayed {
		rig.Must(t, write())
	}
}

func TestRandomOrderAndFaultsMatchAnOracle(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, l := rig.Embedded(t)
			matchOracle(t, s, l, seed)
		})
	}
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) { matchOracle(t, s, l, 1000) })
}

func matchOracle(t *testing.T, s store.Store, l stream.Log, seed uint64) {
	random, faults := rand.New(rand.NewPCG(seed, 1)), &chaos{random: rand.New(rand.NewPCG(seed, 2))}
	f, w := on(t, s, l), &world{person: map[string]string{}}
	f.Faults = faults.intercept
	deliver := func(messages []message) {
		for range len(messages) / 4 {
			messages = append(messages, messages[random.IntN(len(messages))])
		}
		random.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
		for _, m := range messages {
			f.post(m.stream, m.event)
			if name := []string{ads, ads, "graph/people"}[random.IntN(3)]; random.IntN(40) == 0 || m.stream == "orders" && random.IntN(10) == 0 {
				time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
				f.Kill(name)
				f.Start(name)
				faults.release(t, false)
			}
		}
	}
	spec := withModels(everyModel) + joined + graph

	// First, everything comes in any order within the delay. Then there is none, and the touches are only just ahead.
	f.Apply(change(spec, "settleDelay: 0s", "settleDelay: 1h"))
	causes, conversions := w.invent(random, "a")
	deliver(append(causes, conversions...))
	f.Apply(spec)
	causes, conversions = w.invent(random, "b")
	deliver(causes)
	deliver(conversions)

	faults.release(t, true)
	f.Restart()
	for _, c := range w.conversions {
		f.settled(c.id)
	}
	f.Send("orders")
	w.check(t, f)
}

func (w *world) check(t *testing.T, f fixture) {
	emitted, ids := map[string][]credit{}, map[string]bool{}
	for _, c := range f.credits(0) {
		if emitted[c.ConversionID] = append(emitted[c.ConversionID], c); ids[c.ID] {
			t.Errorf("two credits have the id %s", c.ID)
		}
		ids[c.ID] = true
	}
	equal(t, "conversions with credits", len(emitted), len(w.conversions))
	for _, c := range w.conversions {
		byID := func(a, b credit) int { return strings.Compare(a.ID, b.ID) }
		explained := slices.SortedFunc(slices.Values(f.settled(c.id).Credits), byID)
		if slices.SortFunc(emitted[c.id], byID); !slices.Equal(explained, emitted[c.id]) {
			t.Errorf("%s is explained as %v, and its credits were %v", c.id, explained, emitted[c.id])
		}
		for _, model := range []string{"firstTouch", "lastTouch", "linear", "positionBased", "timeDecay", "weighted"} {
			own := slices.DeleteFunc(slices.Clone(emitted[c.id]), func(got credit) bool { return got.Model != model })
			checkShares(t, c, own, w.shares(c, model))
		}
	}
}

func checkShares(t *testing.T, c bought, got []credit, want map[string]float64) {
	t.Helper()
	credits, values, right := new(big.Rat), new(big.Rat), len(got) == len(want)
	for _, each := range got {
		share, _ := each.Credit.Float64()
		value, _ := each.Value.Float64()
		wanted := want[each.Touch.Ad]
		right = right && math.Abs(share-wanted) < 2e-9 && math.Abs(value-wanted*float64(c.cents)/100) < 2e-9 && each.Attributed == (each.Touch.Ad != "")
		credits.Add(credits, exact(t, each.Credit))
		values.Add(values, exact(t, each.Value))
	}
	if !right || credits.Cmp(big.NewRat(1, 1)) != 0 || values.Cmp(big.NewRat(int64(c.cents), 100)) != 0 {
		t.Errorf("%+v has the credits %v, want %v", c, got, want)
	}
}
