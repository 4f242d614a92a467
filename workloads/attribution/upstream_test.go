package attribution_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/workloads"
)

// assembler declares a stream, and a SessionAssembler of that name which emits to another.
func assembler(name, output, settings string) string {
	return fmt.Sprintf(`---
kind: EventStream
metadata: {name: %s}
spec: {keyField: ad, partitions: 2}
---
kind: SessionAssembler
metadata: {name: %[1]s}
spec:
  {input: {streamRef: {name: %[1]s}}, outputRef: {name: %s}, workers: {flushInterval: 20ms}, %s,
   fields: [{name: visitor, type: first}, {name: ad, type: first}]}
`, name, output, settings)
}

func TestAShortDelayIsWarnedOf(t *testing.T) {
	t.Parallel()
	const hour = "maxDuration: 59m, allowedLateness: 1m"
	for _, test := range []struct{ delay, upstream, want string }{
		{"59m", assembler("pages", "views", hour), "a touch can be held for 1h0m0s upstream, in session/pages,"},
		{"1h", assembler("pages", "views", hour), ""},
		{"1h", assembler("pages", "views", hour) + assembler("parts", "pages", hour), "for 2h0m0s upstream, in session/parts and then session/pages,"},
		{"0s", assembler("pages", "logins", hour), "a link can be held for 1h0m0s"},
		{"0s", assembler("pages", "orders", hour), ""},
	} {
		catalog := rig.Catalog(t, "test", with("settleDelay: 0s", "settleDelay: "+test.delay)+joined+graph+test.upstream)
		built, err := workloads.Kinds().Build(catalog.Workloads[len(catalog.Workloads)-1])
		rig.Must(t, err)
		if got := strings.Join(built.Describe().Warnings, "\n"); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("a delay of %s gave the warnings %q, want %q", test.delay, got, test.want)
		}
	}
}

const brief = "inactivityGap: 200ms, maxDuration: 200ms, allowedLateness: 0s"

func TestAConversionWaitsForEachHopUpstream(t *testing.T) {
	f := embedded(t, with("settleDelay: 0s", "settleDelay: 1s")+assembler("pages", "views", brief)+assembler("parts", "pages", brief))
	f.Kill("session/pages", "session/parts")
	f.post("parts", view("v", "a", day)) // only the passing of time closes it, at either hop
	f.post("orders", order("1", "v", "8"))
	for _, hop := range []string{"session/parts", "session/pages"} {
		f.await("1", "waits for "+hop, func(e explanation) bool { return e.Conversion.WaitingFor == hop })
		f.Start(hop)
	}
	equal(t, "credits", f.settled("1").String(), "m a 1 8")
}

func TestErasureCoversWhatIsStillUpstream(t *testing.T) {
	f := embedded(t, manifests+assembler("pages", "views", brief))
	f.Kill("session/pages")
	f.post("pages", view("v", "held", day))
	f.refuses(http.MethodDelete, "/visitors/v", "", http.StatusNoContent, "")
	f.post("pages", fmt.Sprintf(`{"timestamp":%q,"visitor":"v","ad":"since"}`, time.Now().Format(time.RFC3339Nano)))
	f.Start("session/pages")
	f.Eventually("both sessions close", func() bool { return len(f.Emitted("views")) == 2 })
	f.Send("views")
	equal(t, "the history", f.get("/visitors/v").path(), "since")
}

func TestTheDefaultDelayOutlastsAnIdleSessionUpstream(t *testing.T) {
	t.Parallel()
	const slow, quick = "inactivityGap: 30m, allowedLateness: 2m", "inactivityGap: 5m, allowedLateness: 0s, maxDuration: 48h"
	for upstream, want := range map[string]time.Duration{
		"":                                 time.Minute,
		assembler("pages", "orders", slow): time.Minute,
		assembler("pages", "views", slow):  33 * time.Minute,
		assembler("pages", "logins", slow): 33 * time.Minute,
		assembler("pages", "views", slow) + assembler("parts", "views", quick): 33 * time.Minute,
		assembler("pages", "views", slow) + assembler("parts", "pages", quick): 38 * time.Minute,
	} {
		s, l := rig.Embedded(t)
		f := on(t, s, l)
		rig.Must(t, f.Provision(with("  settleDelay: 0s\n", "")+joined+graph+upstream))
		f.Start(ads)
		f.post("orders", order("1", "v", "8"))
		var answer struct {
			Conversion struct{ Arrival, DueAt time.Time }
		}
		f.Eventually("the conversion is queued", func() bool {
			status, body := f.Do(http.MethodGet, base+"/conversions/1", "")
			return status == http.StatusOK && json.Unmarshal([]byte(body), &answer) == nil
		})
		if got := answer.Conversion.DueAt.Sub(answer.Conversion.Arrival); got != want {
			t.Errorf("a conversion waits for %v, want %v, under\n%s", got, want, upstream)
		}
	}
}
