package attribution_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/attribution"
)

var errFault = errors.New("an injected fault")

func TestAConversionWaitsForItsDelayAndNoHistoryIsReadBefore(t *testing.T) {
	f := embedded(t, manifests)
	var reads atomic.Int64
	f.Faults = func(call *rig.Call) error {
		if call.Name == "Read" && call.Table.Name == "touches" {
			reads.Add(1)
		}
		return call.Do()
	}
	f.Apply(with("settleDelay: 0s", "settleDelay: 1h"))
	f.Send("orders", order("1", "v", "8")) // it would time out if it waited for the settlement
	f.Send("views", view("v", "a", day), view("v", "b", 0))
	e := f.get("/conversions/1")
	equal(t, "while it waits", fmt.Sprint(e.Conversion.Settled, " ", e.path(), " ", len(e.Credits)), "false a > b 0")
	equal(t, "a trial while it waits", f.ask(http.MethodPost, "/conversions/1/try", `{"type":"firstTouch"}`).String(), "trial a 1 8")
	equal(t, "workers' reads of histories", reads.Load(), 0)

	f.Kill(ads)
	f.Apply(with("settleDelay: 0s", "settleDelay: 300ms"))
	equal(t, "credits", f.settled("1").String(), "m a 0.5 4; m b 0.5 4")
	equal(t, "workers have read histories", reads.Load() > 0, true)

	f.Send("views", view("v", "late", 0))
	equal(t, "the explanation after a later touch", f.get("/conversions/1").path(), "a > b")
	f.Restart() // which flushes sooner than an idle writer would
	f.Eventually("the queue is deleted", func() bool {
		return len(f.rows("waiting", store.Int(0), store.Int(0)))+len(f.rows("waiting", store.Int(1), store.Int(0))) == 0
	})
}

func TestAConversionWaitsForTheWritersOfTouchesAndForTheGraph(t *testing.T) {
	f := embedded(t, manifests+joined+graph)
	var broken atomic.Bool
	broken.Store(true)
	f.Faults = func(call *rig.Call) error {
		for _, m := range call.Mutations {
			if m.Table.Name == "touches" && broken.Load() {
				return errors.Join(call.Do(), errFault) // which leaves an aborted row each time
			}
		}
		return call.Do()
	}
	f.Start(ads)
	f.Kill("graph/people")
	f.post("views", view("phone", "a", day), view("laptop", "b", 0), view("stranger", "c", 0))
	f.post("logins", adding(view("phone", "", 0), `"customer":"ann"`), adding(view("laptop", "", 0), `"customer":"ann"`))
	f.post("orders", order("1", "laptop", "8"))
	waitsFor := func(name string) {
		f.await("1", "waits for "+name, func(e explanation) bool { return e.Conversion.WaitingFor == name })
	}
	waitsFor("graph/people")
	f.Start("graph/people")
	waitsFor(ads)
	broken.Store(false)
	equal(t, "credits", f.settled("1").String(), "m a 0.5 4; m b 0.5 4")
}

func TestErasureSurvivesAReplay(t *testing.T) {
	t.Parallel()
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := on(t, s, l)
		f.Apply(manifests)
		f.post("views", view("v", "stored", 400*day), view("v", "stored", day), view("other", "kept", day))
		f.post("orders", order("before", "v", "8"))
		f.settled("before")
		equal(t, "the history", f.get("/visitors/v").path(), "stored > stored")

		f.Kill(ads)
		f.post("views", view("v", "backlog", day))
		f.post("orders", order("during", "v", "8"))
		f.refuses(http.MethodDelete, "/visitors/v", "", http.StatusNoContent, "")
		f.Start(ads)
		equal(t, "a conversion that was waiting", f.settled("during").String(), "m 1 8; erased")
		equal(t, "stored bytes", f.storedBytes("v"), 0)
		if answer := f.OK(http.MethodGet, base+"/conversions/before", ""); strings.Contains(answer, "stored") || strings.Contains(answer, `"v"`) {
			t.Errorf("an explanation shows what was erased: %s", answer)
		}
		equal(t, "a trial", f.ask(http.MethodPost, "/conversions/before/try", `{"type":"linear"}`).String(), "trial 1 8; erased")
		equal(t, "another's history", f.get("/visitors/other").path(), "kept")

		// The writers' versions are from before this erasure, and the touch is from after it.
		f.refuses(http.MethodDelete, "/visitors/v", "", http.StatusNoContent, "")
		f.Send("views", view("v", "new", day))
		equal(t, "the history since", f.get("/visitors/v").path(), "new")
	})
}

func TestErasureHidesAFlushThatItOvertakes(t *testing.T) {
	f := embedded(t, manifests)
	f.Faults = func(call *rig.Call) error {
		if len(call.Mutations) > 0 && call.Mutations[0].Table.Name == "touches" {
			f.refuses(http.MethodDelete, "/visitors/v", "", http.StatusNoContent, "")
			call.Mutations[0].Timestamp = unix.Micros(time.Now().Add(time.Second).UnixMicro()) // as from a clock that is ahead
		}
		return call.Do()
	}
	f.Start(ads)
	f.Send("views", view("v", "a", day))
	equal(t, "it is stored", f.storedBytes("v") > 0, true)
	equal(t, "the history", f.get("/visitors/v").path(), "")
}

func TestTenancy(t *testing.T) {
	sites := with("idField: id}", "idField: id, tenantField: site}")
	for name, test := range map[string]struct{ manifests, north, south, want string }{
		"PerTenant": {sites, "1?tenant=north", "1?tenant=south", "m n 1 8 north, m 1 2 south"},
		"Shared":    {sites + "  tenancy: Shared\n", "1?match=1", "1?match=2", "m n 0.5 4; m w 0.5 4 north, m n 0.5 1; m w 0.5 1 south"},
	} {
		t.Run(name, func(t *testing.T) {
			f := embedded(t, test.manifests)
			f.post("views", adding(view("v", "n", day), `"site":"north"`), adding(view("v", "w", day), `"site":"west"`))
			f.Send("orders", adding(order("1", "v", "8"), `"site":"north"`), adding(change(order("1", "v", "2"), "12:00", "13:00"), `"site":"south"`))
			north, south := f.settled(test.north), f.settled(test.south)
			equal(t, "credits", fmt.Sprintf("%v %s, %v %s", north, north.Credits[0].Tenant, south, south.Credits[0].Tenant), test.want)
			if name == "PerTenant" {
				f.refuses(http.MethodGet, "/conversions/1", "", http.StatusBadRequest, "tenant")
				f.refuses(http.MethodGet, "/conversions/"+north.Credits[0].ID[:32]+"?tenant=west", "", http.StatusNotFound, "no conversion")
				f.refuses(http.MethodDelete, "/visitors/v?tenant=north", "", http.StatusNoContent, "")
				equal(t, "histories", f.get("/visitors/v?tenant=north").path()+f.get("/visitors/v?tenant=west").path(), "w")
			}
		})
	}
}

func TestExplodedInputsAndRejects(t *testing.T) {
	f := embedded(t, withModels(`{name: m, type: linear, eligible: "touch.ad == conversion.items.ad"}`,
		"fields: [{name: ad}, {name: seconds}]", `explode: ads, timeField: ads.at, fields: [{name: ad, expression: "event.ads.ad.lowerAscii()"}]`,
		"valueField: revenue", `explode: items, filter: "event.items.price != 0", valueField: items.price`))
	page := func(visitor, ads string) string { return adding(view(visitor, "", 0), `"ads":[`+ads+`]`) }
	ad := func(name string, age time.Duration) string { return fmt.Sprintf(`{"ad":%q,"at":%q}`, name, ago(age)) }
	f.Send("views", page("v", ad("B", day)+","+ad("A", 2*day)+","+ad("Old", 31*day)), page("v", ""),
		page("v", ad("X", day)+`,{"ad":"X"}`), page("v", ad("X", -100*365*day)), page("v", ad(strings.Repeat("X", 20_000), day)),
		page("", ad("X", day)), page(strings.Repeat("v", 3000), ad("X", day)))
	f.Send("orders", adding(order("1", "v", "0"), `"items":[{"ad":"a","price":3},{"price":0},{"ad":"b","price":4}]`),
		adding(order("2", "v", "0"), `"items":[{"ad":"a","price":3},{"price":"$5"}]`))
	equal(t, "the first item", f.settled("1").String(), "m a 1 3")
	second := f.settled("1?match=2")
	equal(t, "the second", fmt.Sprint(second, " of ", second.Matches, " after ", second.path()), "m b 1 4 of 2 after a > b")
	f.refuses(http.MethodGet, "/conversions/2", "", http.StatusNotFound, "no conversion")
	rejects := f.OK(http.MethodGet, "/v1/streams/views/rejects", "") + f.OK(http.MethodGet, "/v1/streams/orders/rejects", "")
	for _, reason := range []string{"holds no time", "after the event's arrival", "the touch's fields have", "has no visitor", "has 3000 bytes", "a number is needed"} {
		equal(t, "rejects that say "+reason, strings.Count(rejects, reason), 1)
	}
}

func TestAHotVisitorIsCappedThroughRestarts(t *testing.T) {
	const markBytes, fullMarks, perConversion = 1000, 128, 50
	f := embedded(t, manifests)
	f.Adjust = func(w workload.Workload) { attribution.Bound(w, markBytes, fullMarks, perConversion) }
	flood := func(rounds int) {
		for round := range rounds {
			f.Kill(ads)
			f.Start(ads)
			var events []string
			for i := range 600 {
				events = append(events, view("robot", strings.Repeat("x", 50), time.Duration(round*600+i)))
			}
			f.Send("views", append(events, view("person", "p", time.Duration(round)))...)
		}
	}
	flood(6)
	full := f.storedBytes("robot")
	if full < markBytes*fullMarks*3/4 || full > markBytes*fullMarks*5/4 {
		t.Errorf("the history has %d bytes, and the limit is about %d", full, markBytes*fullMarks)
	}
	flood(3)
	equal(t, "bytes after more restarts", f.storedBytes("robot"), full)
	equal(t, "the rejects name the cause", strings.Contains(f.OK(http.MethodGet, "/v1/streams/views/rejects?limit=1", ""), `history of visitor \"robot\"`), true)
	equal(t, "another's touches", len(f.get("/visitors/person").Touches), 9)

	f.post("orders", order("1", "robot", "1"))
	equal(t, "a conversion with more touches than are read", f.settled("1").String(), "m 1 1; touchesTruncated; touchesCombined")
}

func TestALongPathGivesEachCampaignItsExactShare(t *testing.T) {
	f := embedded(t, withModels(`{name: first, type: firstTouch}, {name: last, type: lastTouch}, {name: even, type: linear}, `+
		`{name: ends, type: positionBased}, {name: middle, type: firstTouch, eligible: 'touch.ad == "c"'}`))
	var events []string
	for i := range 20_002 {
		ad := map[int]string{0: "z", 12_000: "c", 20_001: "a"}[i]
		events = append(events, view("v", cmp.Or(ad, "b"), time.Duration(i)*time.Second))
	}
	f.Send("views", events...)
	f.post("orders", order("1", "v", "20002"))
	want := "first a 1 20002; last z 1 20002; even a 0.000049995 1; even c 0.000049995 1; even b 0.999850015 19999; even z 0.000049995 1; " +
		"ends a 0.4 8000.8; ends c 0.00001 0.20002; ends b 0.19999 4000.19998; ends z 0.4 8000.8; middle c 1 20002; touchesCombined"
	equal(t, "the credits", f.settled("1").String(), want)
}

func TestTouchesExpireFromTheirArrival(t *testing.T) {
	f := embedded(t, with("lookback: 30d", "lookback: 1s\n  retention: 2s"))
	f.Send("views", view("v", "a", 1000*day))
	equal(t, "an old touch that has just come", f.get("/visitors/v").path(), "a")
	f.Kill(ads)
	f.post("orders", order("1", "v", "1"))
	f.Eventually("the touch expires", func() bool { return f.storedBytes("v") == 0 })
	f.Start(ads)
	equal(t, "a conversion that waited too long", f.settled("1").String(), "m 1 1; settledLate")
}

func TestRoutesCheckTheirParameters(t *testing.T) {
	f := embedded(t, manifests)
	f.Send("views", view("a/b c", "x", 70*day), view("a/b c", "y", day), view("a/b c", "z", 0))
	f.Send("orders", order("#1/2", "v", "1"))
	equal(t, "an id with separators", f.settled("%231%2F2").Conversion.ID, "#1/2")
	for parameters, want := range map[string]string{
		"": "x > y > z false", "limit=2": "y > z true", "limit=3": "x > y > z false", "from=2024-03-01": "y > z false", "to=2024-03-09T12:00:00Z": "x > y false",
	} {
		e := f.get("/visitors/a%2Fb%20c?" + parameters)
		equal(t, parameters, fmt.Sprint(e.path(), " ", e.Truncated), want)
	}
	for path, reason := range map[string]string{
		"/visitors/v?limit=0": "from 1 to", "/visitors/v?from=then": "write it like", "/visitors/v?lmit=1": "no parameter", "/visitors/%ff": "UTF-8",
	} {
		f.refuses(http.MethodGet, path, "", http.StatusBadRequest, reason)
	}
	f.refuses(http.MethodGet, "/conversions/%231%2F2?match=2", "", http.StatusNotFound, "number 1")
	for body, reason := range map[string]string{
		``: "send one model", `{"typ":"linear"}`: "unknown field", `{"type":"linear"}{}`: "goes on", `{"type":"best"}`: "timeDecay",
		`{"type":"weighted"}`: "needs a weight", `{"type":"linear","name":"\""}`: "letters", `{"type":"timeDecay","halfLife":"0s"}`: "halfLife",
		`{"type":"linear","eligible":"event.a"}`: "ageSeconds", `{"type":"linear","eligible":"touch.secs > 1"}`: "touches keep ad, seconds",
	} {
		f.refuses(http.MethodPost, "/conversions/1/try", body, http.StatusBadRequest, reason)
	}
}

func TestAPlaceholderPoolsNoTouches(t *testing.T) {
	f := embedded(t, manifests)
	placeholders := []string{"undefined", "NULL", "00000000-0000-0000-0000-000000000000"}
	for _, visitor := range append(placeholders, "nullable") {
		f.Send("views", view(visitor, "a", day))
		f.post("orders", order(visitor, visitor, "8"))
	}
	for _, visitor := range placeholders {
		if e := f.settled(visitor); len(e.Touches) > 0 || len(e.Credits) != 1 || e.Credits[0].Attributed {
			t.Errorf("the order of %q has the touches %q and the credits %s", visitor, e.path(), e)
		}
	}
	equal(t, "a real visitor's credits", f.settled("nullable").String(), "m a 1 8")
	if rejects := f.OK(http.MethodGet, "/v1/streams/views/rejects", ""); strings.Count(rejects, "names no one") != len(placeholders) {
		t.Errorf("the rejects are %s", rejects)
	}
}

func TestAForwardedConversionWaitsForNoWriterThatTheTouchesLack(t *testing.T) {
	f := embedded(t, with("{name: orders}\nspec: {partitions: 2", "{name: orders}\nspec: {partitions: 6"))
	f.Send("views", view("v", "a", time.Hour))
	var records []stream.Record
	for id := range 12 {
		records = append(records, stream.Record{Value: []byte(order(fmt.Sprint(id), "v", "1"))})
	}
	rig.Must(t, f.Log.Append(t.Context(), f.Catalog.Streams[1].Topic().Name, records))
	f.Send("orders")
	for id := range 12 {
		equal(t, "a conversion", f.settled(fmt.Sprint(id)).String(), "m a 1 1")
	}
}
