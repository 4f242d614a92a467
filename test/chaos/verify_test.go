//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/data/event"
	streamhistory "github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/stream/streamtest"
)

// tolerance allows for credits being rounded to nine places. The least that one event adds to any figure is far more.
const tolerance = 1e-4

// verify waits as a client would, with no help to any process, until everything equals the oracle. It does so again after a roll-up.
func (p *platform) verify(sent history) {
	o, began := newOracle(sent), time.Now()
	p.settle("fragments")
	p.settle("purchases")
	p.t.Logf("all was restated %v after the load", time.Since(began).Round(time.Second))
	p.await("sessions", o.sessions(), p.sessions)
	p.await("credits", o.creditFigures(), p.credits)
	p.await("edges", o.edges(), func() (figures, error) { return p.edges(sent) })
	p.await("documents", o.documents(), p.documents)
	p.await("traces", o.traces(), func() (figures, error) { return p.traces(sent) })
	eventually(p.t, p.settled)
	for _, cube := range []string{"audience", "revenue"} {
		for _, r := range reports {
			p.await(r.path, r.expect(o), func() (figures, error) { return r.ask(p.t) })
		}
		eventually(p.t, func() error {
			got, err := call(http.MethodPost, "/v1/cubes/"+cube+"/rollup", nil)
			if err == nil && got.status != http.StatusOK {
				return fmt.Errorf("the roll-up answered %s", got.body)
			}
			return err
		})
	}
	p.await("sessions", o.sessions(), p.sessions) // nothing more has come meanwhile
	p.await("credits", o.creditFigures(), p.credits)
	for _, r := range reports {
		p.await(r.path, r.expect(o), func() (figures, error) { return r.ask(p.t) })
	}
	var peak int64
	for _, r := range slices.Concat(p.workers, p.jobs, p.restaters, []*replica{p.api}) {
		peak = max(peak, r.peakMiB.Load())
	}
	p.t.Logf("%d sessions and %d credits are right, and no process passed %d MiB", len(o.views), len(o.credits), peak)
}

func (p *platform) await(what string, want figures, read func() (figures, error)) {
	p.t.Helper()
	if len(want) == 0 {
		p.t.Fatalf("the load made no %s", what)
	}
	eventually(p.t, func() error {
		got, err := read()
		if err != nil {
			return err
		}
		var wrong []string
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))))) {
			if math.Abs(got[key]-want[key]) > tolerance {
				wrong = append(wrong, fmt.Sprintf("%s is %v, and should be %v", key, got[key], want[key]))
			}
		}
		if len(wrong) > 0 {
			time.Sleep(2 * time.Second)
			return fmt.Errorf("%s: %d of %d figures are wrong:\n%s", what, len(wrong), len(want), strings.Join(wrong[:min(len(wrong), 20)], "\n"))
		}
		return nil
	})
}

// settled is nil once no workload lags, and none has a warning or has rejected or lost anything.
func (p *platform) settled() error {
	all, err := fetch[protocol.Resources](p.t, "/v1/resources")
	for _, r := range all.Resources {
		if r.Error != "" || r.State != nil && !reflect.DeepEqual(*r.State, protocol.State{DuplicateEvents: r.State.DuplicateEvents}) { // clients retry
			return fmt.Errorf("%s/%s: %+v %s", r.Kind, r.Name, r.State, r.Error)
		}
	}
	return err
}

// emitted reads what a stream's ledger says has not been replaced. A duplicate must be the same bytes, and is skipped by its id.
func emitted[T any](p *platform, name string, each func(T)) error {
	namespace := p.manifests.Streams[0].Namespace
	topic, seen := names.Topic(namespace, name), map[string]string{}
	ledger, err := streamhistory.Namespace{Store: p.Store, Name: namespace}.Ledger(p.t.Context(), name)
	if err != nil {
		return err
	}
	partitions, err := p.Log.Partitions(p.t.Context(), topic)
	for partition := range int32(partitions) {
		for _, record := range streamtest.ReadAll(p.t, p.Log, topic, partition, 0) {
			if timestamp, _ := streamhistory.Timestamp(record.Value); !ledger.Lists(&record, &event.Event{Time: timestamp}) {
				continue
			}
			var (
				value T
				known struct{ ID string }
			)
			must(p.t, json.Unmarshal(record.Value, &value))
			must(p.t, json.Unmarshal(record.Value, &known))
			if first, repeated := seen[known.ID]; !repeated {
				seen[known.ID] = string(record.Value)
				each(value)
			} else if first != string(record.Value) {
				p.t.Fatalf("one id has two events:\n%s\n%s", first, record.Value)
			}
		}
	}
	return err
}

type session struct {
	ID, Key, Tenant, Visitor, ClosedBy string
	Timestamp, End                     time.Time
	Fragments, ScrollDepth             int
	EngagedSeconds                     float64
	Ads                                []struct {
		Key, Campaign  string
		Timestamp      time.Time
		VisibleSeconds int
	}
}

func (f figures) addSession(s session, ads []touch) {
	key := fmt.Sprintln(s.Key, s.Tenant, s.Visitor, s.ClosedBy, s.Timestamp.UnixMicro(), s.End.UnixMicro(), s.Fragments, s.ScrollDepth)
	for _, t := range ads {
		key += fmt.Sprint(t.ad, t.at.UnixMicro())
	}
	f[key]++
	f[key+" engagedSeconds"] += s.EngagedSeconds
}

func (p *platform) sessions() (figures, error) {
	got := figures{}
	return got, emitted(p, "pageviews", func(s session) {
		var ads []touch
		for _, a := range s.Ads {
			ads = append(ads, touch{ad{a.Key, a.Campaign, a.VisibleSeconds}, a.Timestamp})
		}
		if s.Tenant != "end" {
			got.addSession(s, ads)
		}
	})
}

func (f figures) addCredit(order, model, campaign string, touched time.Time, share, value float64) {
	key := fmt.Sprintln(order, model, campaign, touched.UnixMicro())
	f[key+"credit"] += share
	f[key+"value"] += value
}

func (p *platform) credits() (figures, error) {
	got := figures{}
	return got, emitted(p, "credits", func(c struct {
		ConversionID, Model string
		Credit, Value       float64
		TouchTime           time.Time
		Touch               struct{ Campaign string }
	}) {
		got.addCredit(c.ConversionID, c.Model, c.Touch.Campaign, c.TouchTime, c.Credit, c.Value)
	})
}

// edges walks from each person's phone, which takes both entries of an edge.
func (p *platform) edges(sent history) (figures, error) {
	got, asked := figures{}, map[string]bool{}
	for _, bought := range sent.purchases {
		if asked[bought.CustomerID] {
			continue
		}
		asked[bought.CustomerID] = true
		cluster, err := fetch[struct {
			Edges []struct {
				Left, Right         struct{ ID string }
				FirstSeen, LastSeen time.Time
			}
		}](p.t, "/v1/graphs/people/cookie/"+bought.Visitor+"/cluster")
		if err != nil {
			return nil, err
		}
		for _, e := range cluster.Edges {
			got[fmt.Sprint([2]string{e.Left.ID, e.Right.ID}, e.FirstSeen.UnixMilli(), e.LastSeen.UnixMilli())]++
		}
	}
	return got, nil
}

func (p *platform) documents() (figures, error) {
	all, err := fetch[struct {
		Documents []struct {
			ID       string
			Document figures
			Sources  map[string]struct{ Part figures }
		}
	}](p.t, "/v1/documents/campaigns")
	got := figures{}
	for _, d := range all.Documents {
		for name, value := range d.Document {
			got[d.ID+" "+name] = value
		}
		for source, known := range d.Sources {
			for name, value := range known.Part {
				got[d.ID+" "+source+" "+name] = value
			}
		}
	}
	return got, err
}

// traces finds them all by a search, so it covers the index too.
func (p *platform) traces(sent history) (figures, error) {
	period := fmt.Sprintf("endTs=%d&lookback=%d", time.Now().UnixMilli(), time.Since(time.UnixMicro(sent.spans[0].Timestamp).Add(-time.Hour)).Milliseconds())
	found, err := fetch[[][]span](p.t, "/v1/traces/platform/api/v2/traces?limit=10000&"+period)
	if err != nil {
		return nil, err
	}
	got := figures{}
	for _, s := range slices.Concat(found...) {
		got[fmt.Sprint(s)]++
	}
	links, err := fetch[[]struct {
		Parent, Child string
		CallCount     float64
	}](p.t, "/v1/traces/platform/api/v2/dependencies?"+period)
	for _, link := range links {
		got[link.Parent+" calls "+link.Child] += link.CallCount
	}
	return got, err
}
