package aggregate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/engine/aggregation"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const publisher = `kind: EventStream
metadata: {name: views}
spec: {tenantField: site}
---
kind: CubeDefinition
metadata: {name: audience}
spec:
  input: {streamRef: {name: views}}
  dimensions: [{name: url}, {name: category}, {name: author}, {name: device}, {name: country}, {name: referrer}]
  groupings:
  - {name: categories, dimensions: [category, device]}
  - {name: authors, dimensions: [author, device]}
  - {name: origins, dimensions: [country, referrer]}
  - {name: pages, dimensions: [url]}
  metrics:
  - {name: views, type: count}
  - {name: engagedSeconds, type: sum}
  - {name: revenue, type: sum}
  - {name: scrollDepth, type: max}
  - {name: visitors, type: distinct, field: visitor}
`

// adder returns a combiner, and a function that decodes and adds one of n page views.
func adder(tb testing.TB, n int) (*aggregate.Combiner, func(i int)) {
	definition := rig.Catalog(tb, "default", publisher).Workloads[0]
	var declared v1alpha1.CubeDefinitionSpec
	rig.Must(tb, json.Unmarshal(definition.Spec, &declared))
	spec, err := aggregation.Compile(definition, declared.Input, declared.Aggregation, aggregate.Own{})
	rig.Must(tb, err)
	random := rand.New(rand.NewPCG(1, 1))
	pages, countries, referrers := rand.NewZipf(random, 1.1, 1, 19_999), rand.NewZipf(random, 1.1, 1, 49), rand.NewZipf(random, 1.1, 1, 99)
	events := make([][]byte, n)
	for i := range events {
		page := pages.Uint64()
		events[i] = fmt.Appendf(nil, `{"timestamp":"2024-03-09T15:04:05.123Z","id":"%016x","site":"site-%d","url":"https://site-%[2]d.example/articles/%d",`+
			`"category":"category-%d","author":"author-%d","visitor":"visitor-%d","device":"device-%d","country":"c%d","referrer":"referrer-%d.example",`+
			`"engagedSeconds":%.1f,"revenue":%.4f,"scrollDepth":%d,"language":"sv-SE","viewport":{"width":1440,"height":900}}`,
			random.Uint64(), page%10, page, page/10%20, page/10%500, random.IntN(500_000), random.IntN(3), countries.Uint64(), referrers.Uint64(),
			random.Float64()*300, random.Float64(), random.IntN(101))
	}
	decoder, combiner, now := spec.Input.Schema.NewDecoder(), spec.Spec.NewCombiner(nil), time.Now().UnixMilli()
	return combiner, func(i int) {
		ev, err := decoder.Decode(events[i%n], unix.Millis(now))
		if err == nil {
			err = combiner.Add(tb.Context(), ev, 0, 0)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
}

func flush(tb testing.TB, combiner *aggregate.Combiner) {
	err := combiner.Flush(func(_ *aggregate.Grouping, table *aggregate.Table) error {
		slots := table.Slots()
		table.Sort(slots)
		for column := range 5 {
			table.Encode(nil, column, slots)
		}
		return nil
	})
	rig.Must(tb, err)
}

func TestAddingToAKnownSliceAllocatesNothing(t *testing.T) {
	const n = 5000
	combiner, add := adder(t, n)
	addAll := func() {
		for i := range n {
			add(i)
		}
	}
	for range 3 { // a flush of this size gives the distinct counts' logs their room
		addAll()
	}
	flush(t, combiner)
	if allocations := testing.AllocsPerRun(1, addAll); allocations > 0 {
		t.Errorf("%d events made %v allocations", n, allocations)
	}
}

func BenchmarkAPageView(b *testing.B) {
	combiner, add := adder(b, 400_000)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if add(i); combiner.Buffered() > 16<<20 {
			flush(b, combiner)
		}
	}
}
