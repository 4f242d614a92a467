//go:build chaos

package chaos

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// figures are what some part of the platform holds, each under a name that says what it is.
type figures map[string]float64

// oracle works out the right answers from a history, in the plainest way, and with none of the product's code.
type oracle struct {
	history
	views   []view
	credits []credit
}

type view struct {
	fragment // the first
	end      time.Time
	count    int
	depth    int
	engaged  float64
	left     bool
	ads      []touch
}

type touch struct {
	ad
	at time.Time
}

type credit struct {
	purchase
	model, campaign string
	at              time.Time
	share           float64
}

func newOracle(h history) *oracle {
	o, byKey, touches := &oracle{history: h}, map[string][]fragment{}, map[string][]touch{}
	for _, f := range h.fragments {
		byKey[f.PageViewID] = append(byKey[f.PageViewID], f)
	}
	for _, fragments := range byKey {
		v := assemble(fragments, h.idleAfter)
		o.views, touches[personOf(v.Visitor)] = append(o.views, v), append(touches[personOf(v.Visitor)], v.ads...)
	}
	for _, p := range h.purchases {
		o.credits = append(o.credits, shareOut(p, touches[personOf(p.Visitor)])...)
	}
	return o
}

func personOf(visitor string) string { return visitor[strings.IndexByte(visitor, '-'):] }

func assemble(fragments []fragment, idleAfter time.Duration) view {
	slices.SortFunc(fragments, func(a, b fragment) int { return a.Timestamp.Compare(b.Timestamp) })
	v := view{fragment: fragments[0], end: fragments[0].Timestamp, count: len(fragments)}
	for _, f := range fragments {
		if gap := f.Timestamp.Sub(v.end); gap <= idleAfter {
			v.engaged += gap.Seconds()
		}
		v.end, v.depth, v.left = f.Timestamp, max(v.depth, f.ScrollDepth), f.Type == "leave"
		if f.Ad == nil {
			continue
		}
		if seen := slices.IndexFunc(v.ads, func(t touch) bool { return t.ID == f.Ad.ID }); seen >= 0 {
			v.ads[seen].VisibleSeconds += f.Ad.VisibleSeconds
		} else {
			v.ads = append(v.ads, touch{*f.Ad, f.Timestamp})
		}
	}
	return v
}

// shareOut applies the sample's four models.
func shareOut(p purchase, all []touch) (credits []credit) {
	path := slices.DeleteFunc(slices.Clone(all), func(t touch) bool { return t.at.After(p.Timestamp) || p.Timestamp.Sub(t.at) > lookback })
	slices.SortFunc(path, func(a, b touch) int { return b.at.Compare(a.at) })
	seen := slices.DeleteFunc(slices.Clone(path), func(t touch) bool { return t.VisibleSeconds <= 20 })
	share := func(model string, touches []touch, weight func(touch) float64) {
		var total float64
		for _, t := range touches {
			total += weight(t)
		}
		for _, t := range touches {
			credits = append(credits, credit{p, model, t.Campaign, t.at, weight(t) / total})
		}
		if len(touches) == 0 {
			credits = append(credits, credit{purchase: p, model: model, share: 1})
		}
	}
	whole := func(touch) float64 { return 1 }
	share("last-ad", path[:min(1, len(path))], whole)
	share("last-seen-ad", seen[:min(1, len(seen))], whole)
	share("decay", path, func(t touch) float64 { return math.Exp2(-p.Timestamp.Sub(t.at).Hours() / 24) })
	share("by-attention", path, func(t touch) float64 { return float64(t.VisibleSeconds) })
	return credits
}

func (o *oracle) sessions() figures {
	want := figures{}
	for _, v := range o.views {
		closedBy := map[bool]string{true: "closeWhen", false: "inactivityGap"}[v.left]
		want.addSession(session{"", v.PageViewID, v.Site, v.Visitor, closedBy, v.Timestamp, v.end, v.count, v.depth, v.engaged, nil}, v.ads)
	}
	return want
}

func (o *oracle) creditFigures() figures {
	want := figures{}
	for _, c := range o.credits {
		want.addCredit(c.OrderID, c.model, c.campaign, c.at, c.share, c.share*float64(c.Revenue))
	}
	return want
}

func (o *oracle) edges() figures {
	first, last, want := map[[2]string]time.Time{}, map[[2]string]time.Time{}, figures{}
	for _, p := range o.purchases {
		edge := [2]string{p.Visitor, p.CustomerID}
		if at, known := first[edge]; !known || p.Timestamp.Before(at) {
			first[edge] = p.Timestamp
		}
		if p.Timestamp.After(last[edge]) {
			last[edge] = p.Timestamp
		}
	}
	for edge := range first {
		want[fmt.Sprint(edge, first[edge].UnixMilli(), last[edge].UnixMilli())] = 1
	}
	return want
}

func (o *oracle) documents() figures {
	want := figures{}
	for _, source := range slices.Backward(sources) {
		for _, p := range slices.SortedFunc(slices.Values(o.patches), func(a, b patch) int { return a.time.Compare(b.time) }) {
			for name, value := range p.fields {
				if p.source == source {
					want[p.campaign+" "+name], want[p.campaign+" "+source+" "+name] = float64(value), float64(value)
				}
			}
		}
	}
	return want
}

func (o *oracle) traces() figures {
	want, services := figures{}, map[string]string{}
	for _, s := range o.spans {
		want[fmt.Sprint(s)]++
		services[s.TraceID+s.ID] = s.LocalEndpoint.ServiceName
	}
	for _, s := range o.spans {
		if s.ParentID != "" {
			want[services[s.TraceID+s.ParentID]+" calls "+s.LocalEndpoint.ServiceName]++
		}
	}
	return want
}
