package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const (
	sessions, graph, ads = "session/pageviews", "graph/people", "attribution/ads"
	revenue              = "cube/revenue"

	// creditsEach is how many credits one person's two purchases give.
	creditsEach = 4 + 6
)

// publisher sends the traffic of people who each see two ads on a phone and then buy on a laptop, and knows what must come of it.
type publisher struct {
	*platform
	people, pageViews int
	// want has conversions and revenue, by model and campaign.
	want map[string][2]float64
}

func stamp(ago time.Duration) string { return time.Now().Add(-ago).UTC().Format(time.RFC3339Nano) }

// post sends events twice, as a client that missed the answer would.
func (p *publisher) post(stream string, events []string) {
	for range 2 {
		p.OK(http.MethodPost, "/v1/streams/"+stream+"/events", strings.Join(events, "\n"))
	}
}

// shop adds people. An old purchase on the phone, with no ad before it, is all that links each one's devices.
func (p *publisher) shop(people int) {
	var fragments, purchases []string
	for i := p.people; i < p.people+people; i++ {
		campaign, price := fmt.Sprint("campaign", i%3), float64(10+i)
		parts := []string{
			`"category":"food"`,
			`"ad":{"id":"top","campaign":"` + campaign + `","visibleSeconds":10}`,
			`"ad":{"id":"top","campaign":"` + campaign + `","visibleSeconds":15}`,
			`"ad":{"id":"side","campaign":"glance","visibleSeconds":6.25}`,
			`"type":"leave"`,
		}
		for n, part := range parts[:len(parts)-i%2] { // half of the page views end only by their silence
			fragments = append(fragments, fmt.Sprintf(`{"timestamp":%q,"site":"news","pageViewId":"view%d","messageId":"%[2]d.%d","visitor":"phone%[2]d",%[4]s}`,
				stamp(time.Duration(len(parts)-n)*time.Millisecond), i, n, part))
		}
		const purchase = `{"timestamp":%q,"site":"shop","orderId":"%s-%d","visitor":"%[2]s%d","customerId":"customer%[3]d","revenue":%v}`
		purchases = append(purchases, fmt.Sprintf(purchase, stamp(0), "laptop", i, price), fmt.Sprintf(purchase, stamp(time.Hour), "phone", i, 1))

		for model, share := range map[string]float64{"last-ad": 0, "last-seen-ad": 1, "decay": 0.5, "by-attention": 0.8} {
			p.expect(model, `"`+campaign+`"`, share, price)
			p.expect(model, `"glance"`, 1-share, price)
			p.expect(model, "null", 1, 1)
		}
	}
	p.people, p.pageViews = p.people+people, p.pageViews+people
	p.post("fragments", fragments)
	p.post("purchases", purchases)
}

func (p *publisher) expect(model, campaign string, share, price float64) {
	if key := `"` + model + `" ` + campaign; share > 0 {
		p.want[key] = [2]float64{p.want[key][0] + share, p.want[key][1] + share*price}
	}
}

// browse adds page views of visitors who buy nothing.
func (p *publisher) browse(views int) {
	for ; views > 0; views -= 200 {
		var fragments []string
		for i := range 200 * 5 {
			fragments = append(fragments, fmt.Sprintf(`{"timestamp":%q,"site":"news","pageViewId":"other%d","messageId":"other%[2]d.%d","visitor":"other%[2]d",`+
				`"ad":{"id":%[3]d,"campaign":"unsold","visibleSeconds":30}}`, stamp(0), p.pageViews+i/5, i%5))
		}
		p.pageViews += 200
		p.post("fragments", fragments)
	}
}

// waitingFor says what holds back the last person's purchase, or "nothing" once it is settled.
func (p *publisher) waitingFor() string {
	var answer struct {
		Conversion struct {
			Settled    bool
			WaitingFor string
		}
	}
	if status, body := p.Do(http.MethodGet, fmt.Sprint("/v1/attribution/ads/conversions/laptop-", p.people-1), ""); status == http.StatusOK {
		rig.Must(p.t, json.Unmarshal([]byte(body), &answer))
	}
	if answer.Conversion.Settled {
		return "nothing"
	}
	return answer.Conversion.WaitingFor
}

// replaceOnProgress kills a worker as soon as it has committed more of its input, and starts another.
func (p *publisher) replaceOnProgress(name string) {
	read := func() (offsets int64) {
		snapshot, err := checkpoint.Load(p.t.Context(), p.Store.Keyspace(p.Catalog.Workloads[p.Index(name)].Keyspace()))
		rig.Must(p.t, err)
		for _, c := range snapshot {
			offsets += int64(c.Offset)
		}
		return offsets
	}
	before := read()
	p.start(name)
	p.Eventually(name+" commits", func() bool { return read() > before })
	p.kill(name)
	p.start(name)
}

func (p *publisher) check() {
	p.t.Helper()
	p.Eventually("every credit is emitted", func() bool { return len(p.Emitted("credits")) >= creditsEach*p.people })
	p.Send("purchases")
	got := map[string][2]float64{}
	for _, row := range rig.ParseAnswer(p.t, p.OK(http.MethodGet, "/v1/cubes/revenue/query?by=model,campaign", "")).Rows {
		var sums [2]float64
		rig.Must(p.t, json.Unmarshal(fmt.Appendf(nil, "[%s,%s]", row["conversions"], row["revenue"]), &sums))
		got[string(row["model"])+" "+string(row["campaign"])] = sums
	}
	// Milliseconds between the two ads tilt the decay model a little. The least that a wrong credit could change is 0.2.
	near := func(a, b [2]float64) bool { return math.Abs(a[0]-b[0]) < 1e-3 && math.Abs(a[1]-b[1]) < 1e-2 }
	if credits := len(p.Emitted("credits")); !maps.EqualFunc(got, p.want, near) || credits != creditsEach*p.people {
		p.t.Fatalf("%d people gave %d credits:\n got %v\nwant %v", p.people, credits, got, p.want)
	}
}

func TestAnAdOnOneDeviceEarnsAPurchaseOnAnother(t *testing.T) {
	p := &publisher{platform: newPlatform(t, "testdata/publisher.yaml"), want: map[string][2]float64{}}
	chain := []string{sessions, graph, ads, revenue}
	p.start(chain...)

	t.Log("every worker is killed with page views open and purchases waiting, and two more as the credits flow")
	p.shop(20)
	p.Send("purchases")
	for range 5 {
		p.shop(40)
		time.Sleep(100 * time.Millisecond)
	}
	p.kill(chain...)
	p.start(chain...)
	p.Eventually("a credit is emitted", func() bool { return len(p.Emitted("credits")) > 0 })
	p.kill(ads, revenue)
	p.start(ads, revenue)
	p.check()

	t.Log("fragments pile up until purchases are overdue, and their worker is killed again in the backlog")
	p.kill(sessions)
	credits := len(p.Emitted("credits"))
	p.browse(10_000)
	p.shop(100)
	p.Eventually("the purchases wait for the page views", func() bool { return p.waitingFor() == sessions })
	if early := len(p.Emitted("credits")) - credits; early > 0 {
		t.Fatalf("%d credits came before their fragments were read", early)
	}
	p.replaceOnProgress(sessions)
	p.check()

	p.start("cube/audience", "series/traffic")
	p.Send("fragments")
	for _, path := range []string{"/v1/cubes/audience", "/v1/series/traffic"} {
		if got := rig.ParseAnswer(t, p.OK(http.MethodGet, path+"/query?tenant=news", "")).String(); got != fmt.Sprint(p.pageViews) {
			t.Errorf("%s has %s page views, want %d", path, got, p.pageViews)
		}
	}
}
