package session_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// piece is a fragment as the oracle knows it. A zero value is left out of the event.
type piece struct {
	Message   int       `json:"message"`
	Site      string    `json:"site"`
	View      string    `json:"view"`
	Timestamp time.Time `json:"timestamp"`
	Type      string    `json:"type,omitempty"`
	Page      string    `json:"page,omitempty"`
	Depth     int       `json:"depth,omitempty"`
	Ad        struct {
		ID      string `json:"id,omitempty"`
		Seconds int    `json:"seconds,omitempty"`
	} `json:"ad"`
}

const everyType = `
closeWhen: 'event.type == "leave"'
fields:
- {name: entry, type: first, field: page}
- {name: exit, type: last, field: page}
- {name: path, type: collect, field: page, filter: 'event.depth > 0'}
- {name: least, type: min, field: depth}
- {name: depth, type: max}
- {name: doubled, type: sum, expression: 'event.depth * 2'}
- {name: pages, type: count, field: page}
- {name: engaged, type: activeTime, idleAfter: 3h, filter: 'event.type != "idle"'}
- name: ads
  type: group
  field: ad.id
  fields:
  - {name: seconds, type: sum, field: ad.seconds}
  - {name: seen, type: count}
  - {name: visible, type: activeTime, idleAfter: 5h}
  - {name: page, type: last}`

// summary is a session under everyType, without its id.
type summary struct {
	Tenant, Key, ClosedBy    string
	Timestamp, End           time.Time
	DurationSeconds, Engaged float64
	Fragments, Pages         int
	Entry, Exit              *string
	Path                     []string
	Least, Depth             *int
	Doubled                  int
	Ads                      []adSummary
}

type adSummary struct {
	Key           string
	Timestamp     time.Time
	Seconds, Seen int
	Visible       float64
	Page          *string
}

func (s summary) String() string {
	text, _ := json.Marshal(s)
	return string(text)
}

type rules struct {
	gap, maxDuration time.Duration
	maxFragments     int
}

// sessionize sorts each key's fragments and cuts them up, with all of them at hand.
func (r rules) sessionize(pieces []piece) (sessions []string) {
	byKey := map[[2]string][]piece{}
	for _, p := range pieces {
		byKey[[2]string{p.Site, p.View}] = append(byKey[[2]string{p.Site, p.View}], p)
	}
	for rest := range maps.Values(byKey) {
		slices.SortFunc(rest, func(a, b piece) int {
			return 2*a.Timestamp.Compare(b.Timestamp) + map[bool]int{true: 1}[a.Type == "leave"] - map[bool]int{true: 1}[b.Type == "leave"]
		})
		for len(rest) > 0 {
			n, closedBy := r.cut(rest)
			sessions, rest = append(sessions, summarize(rest[:n], closedBy).String()), rest[n:]
		}
	}
	slices.Sort(sessions)
	return sessions
}

func (r rules) cut(pieces []piece) (int, string) {
	for n := 1; ; n++ {
		first, last := pieces[0].Timestamp, pieces[n-1].Timestamp
		switch {
		case pieces[n-1].Type == "leave":
			return n, "closeWhen"
		case n == r.maxFragments:
			return n, "maxFragments"
		case n < len(pieces) && pieces[n].Timestamp.Sub(last) <= r.gap && pieces[n].Timestamp.Sub(first) <= r.maxDuration:
		case last.Add(r.gap).After(first.Add(r.maxDuration)):
			return n, "maxDuration"
		default:
			return n, "inactivityGap"
		}
	}
}

func summarize(pieces []piece, closedBy string) summary {
	first, last := pieces[0], pieces[len(pieces)-1]
	s := summary{
		Tenant: first.Site, Key: first.View, ClosedBy: closedBy, Timestamp: first.Timestamp, End: last.Timestamp,
		DurationSeconds: last.Timestamp.Sub(first.Timestamp).Seconds(), Fragments: len(pieces), Path: []string{}, Ads: []adSummary{},
		Engaged: active(where(pieces, func(p piece) bool { return p.Type != "idle" }), 3*time.Hour),
	}
	if paged := where(pieces, hasPage); len(paged) > 0 {
		s.Entry, s.Exit, s.Pages = &paged[0].Page, &paged[len(paged)-1].Page, len(paged)
	}
	var depths []int
	for _, p := range pieces {
		if p.Depth != 0 {
			depths, s.Doubled = append(depths, p.Depth), s.Doubled+2*p.Depth
		}
		if p.Depth > 0 && hasPage(p) {
			s.Path = append(s.Path, p.Page)
		}
		if p.Ad.ID != "" && !slices.ContainsFunc(s.Ads, func(ad adSummary) bool { return ad.Key == p.Ad.ID }) {
			s.Ads = append(s.Ads, summarizeAd(where(pieces, func(other piece) bool { return other.Ad.ID == p.Ad.ID })))
		}
	}
	if len(depths) > 0 {
		s.Least, s.Depth = new(slices.Min(depths)), new(slices.Max(depths))
	}
	return s
}

func summarizeAd(pieces []piece) adSummary {
	ad := adSummary{Key: pieces[0].Ad.ID, Timestamp: pieces[0].Timestamp, Seen: len(pieces), Visible: active(pieces, 5*time.Hour)}
	for _, p := range pieces {
		if ad.Seconds += p.Ad.Seconds; hasPage(p) {
			ad.Page = &p.Page
		}
	}
	return ad
}

func hasPage(p piece) bool { return p.Page != "" }

func where(pieces []piece, keep func(piece) bool) []piece {
	return slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return !keep(p) })
}

func active(pieces []piece, idleAfter time.Duration) (seconds float64) {
	for i := 1; i < len(pieces); i++ {
		if gap := pieces[i].Timestamp.Sub(pieces[i-1].Timestamp); gap <= idleAfter {
			seconds += gap.Seconds()
		}
	}
	return seconds
}

func (r rules) String() string {
	return fmt.Sprintf("inactivityGap: %v\nmaxDuration: %v\nmaxFragments: %d", r.gap, r.maxDuration, r.maxFragments)
}
