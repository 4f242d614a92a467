// Package history_test checks the promise that a report is a function of the spec and the events.
package history_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// visit is an event of the shop.
type visit struct {
	Time     time.Time `json:"timestamp"`
	ID       string    `json:"id"`
	Site     string    `json:"site"`
	Visitor  string    `json:"visitor"`
	Type     string    `json:"type"`
	Campaign string    `json:"campaign"`
	Total    int       `json:"total"`
}

func (v visit) JSON() string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

func lines(visits []visit) (events []string) {
	for _, v := range visits {
		events = append(events, v.JSON())
	}
	return events
}

// spec is all that the test changes in the manifests.
type spec struct {
	partitions, maxFragments   int
	gap, maxDuration, lookback time.Duration
	// least is the lowest total that the cube and the series count, and factor what a derived field multiplies it by.
	least, factor              int
	archived, sums, firstTouch bool
	// weekly adds a resolution to the series, and byType links visitors with the types of their visits, and not their campaigns.
	weekly, byType bool
	// storage has the storageName of each workload that has one.
	storage map[string]string
	// retention is that of the topics.
	retention string
}

func (s spec) manifests() string {
	storage := func(name string) string { return cmp.Or(s.storage[name], name) }
	metrics, models := "{name: events, type: count}", "{name: last, type: lastTouch}"
	if s.sums {
		metrics += ", {name: worth, type: sum}"
	}
	if s.firstTouch {
		models += ", {name: first, type: firstTouch}"
	}
	retention := cmp.Or(s.retention, "7d")
	const quick = "workers: {flushInterval: 50ms}"
	text := fmt.Sprintf(`kind: EventStream
metadata: {name: visits}
spec: {keyField: visitor, idField: id, tenantField: site, partitions: %d, retention: %s, derive: [{name: worth, expression: event.total * %d}]}
---
kind: CubeDefinition
metadata: {name: visits}
spec: {%s, storageName: %s, input: {streamRef: {name: visits}, filter: event.total >= %d}, timeZone: Asia/Kolkata, dimensions: [{name: type}], metrics: [%s]}
---
kind: SessionAssembler
metadata: {name: sessions}
spec:
  %[4]s
  storageName: %[8]s
  input: {streamRef: {name: visits}}
  outputRef: {name: sessions}
  inactivityGap: %[9]v
  maxDuration: %[10]v
  maxFragments: %[11]d
  closeWhen: event.type == "order"
  fields: [{name: campaign, type: first}]
---
kind: EventStream
metadata: {name: sessions}
spec: {tenantField: tenant, partitions: 2, retention: %[2]s}
---
kind: CubeDefinition
metadata: {name: sessions}
spec: {%[4]s, input: {streamRef: {name: sessions}}, dimensions: [{name: key}, {name: timestamp}, {name: fragments}, {name: campaign}], metrics: [{name: events, type: count}]}
---
kind: AttributionModel
metadata: {name: credits}
spec:
  %[4]s
  storageName: %[14]s
  touches: {streamRef: {name: sessions}, visitorField: key, fields: [{name: campaign}]}
  conversions: {streamRef: {name: visits}, filter: event.type == "order", valueField: worth}
  outputRef: {name: credits}
  lookback: %[12]v
  models: [%[13]s]
---
kind: EventStream
metadata: {name: credits}
spec: {tenantField: tenant, partitions: 1, retention: %[2]s}
---
kind: CubeDefinition
metadata: {name: credits}
spec: {%[4]s, input: {streamRef: {name: credits}}, dimensions: [{name: conversionId}, {name: model}, {name: campaign, field: touch.campaign}], metrics: [{name: value, type: sum}]}`,
		s.partitions, retention, s.factor, quick, storage("visits"), s.least, metrics, storage("sessions"), s.gap, s.maxDuration, s.maxFragments, s.lookback, models, storage("credits"))
	text += s.seriesAndGraphs(quick, metrics, storage)
	if s.archived {
		text += "\n---\nkind: EventArchive\nmetadata: {name: visits}\nspec: {" + quick + ", input: {streamRef: {name: visits}}}"
	}
	return text
}

func (s spec) seriesAndGraphs(workers, metrics string, storage func(string) string) string {
	resolutions, linked := "{step: 10m, epochLength: 100}, {step: 7h}", "campaign"
	if s.weekly {
		resolutions += ", {step: 7d}"
	}
	if s.byType {
		linked = "type"
	}
	return fmt.Sprintf(`
---
kind: TimeSeriesStore
metadata: {name: visits}
spec: {%s, storageName: %s, input: {streamRef: {name: visits}, filter: event.total >= %d}, dimensions: [{name: type}], metrics: [%s], resolutions: [%s]}
---
kind: TimeSeriesStore
metadata: {name: sessions}
spec: {%[1]s, input: {streamRef: {name: sessions}}, dimensions: [{name: key}, {name: campaign}], metrics: [{name: events, type: count}, {name: fragments, type: sum}], resolutions: [{step: 1h}]}
---
kind: IdentityGraph
metadata: {name: visits}
spec: {%[1]s, storageName: %[6]s, input: {streamRef: {name: visits}, filter: event.worth >= %[3]d}, left: {name: visitor}, right: {name: label, field: %[7]s}}
---
kind: IdentityGraph
metadata: {name: sessions}
spec: {%[1]s, input: {streamRef: {name: sessions}}, left: {name: visitor, field: key}, right: {name: label, field: campaign}}`,
		workers, storage("series"), s.least, metrics, resolutions, storage("graph"), linked)
}

// report is a query, and the rows that it should give for the events of one site, in any order.
type report struct {
	target string
	rows   []string
}

var kolkata = time.FixedZone("", 5*3600+1800)

// reports works every answer out from the events alone.
func (s spec) reports(all map[string]visit, site string) []report {
	var visits []visit
	for _, v := range all {
		if v.Site == site {
			visits = append(visits, v)
		}
	}
	slices.SortFunc(visits, func(a, b visit) int { return a.Time.Compare(b.Time) })
	sessions := s.sessions(visits)
	var sessionRows []string
	for _, session := range sessions {
		first := session[0]
		sessionRows = append(sessionRows, fmt.Sprintf(`%q %q "%d" %q 1`, first.Visitor, first.Time.Format(time.RFC3339Nano), len(session), first.Campaign))
	}
	reports := []report{
		{"cubes/sessions/query?by=key,timestamp,fragments,campaign", sessionRows},
		{"cubes/credits/query?by=conversionId,model,campaign", s.credits(visits, sessions)},
	}
	for grain, floor := range map[string]func(time.Time) time.Time{
		"hour": func(t time.Time) time.Time {
			return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), 0, 0, 0, kolkata)
		},
		"day": func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, kolkata) },
		"week": func(t time.Time) time.Time {
			return time.Date(t.Year(), t.Month(), t.Day()-(int(t.Weekday())+6)%7, 0, 0, 0, 0, kolkata)
		},
		"month": func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, kolkata) },
	} {
		reports = append(reports, report{"cubes/visits/query?by=type&grain=" + grain, s.count(visits, func(t time.Time) time.Time { return floor(t.In(kolkata)) })})
	}
	return slices.Concat(reports, s.seriesReports(visits, sessions), s.graphReports(visits, sessions))
}

func (s spec) seriesReports(visits []visit, sessions [][]visit) (reports []report) {
	steps := []time.Duration{10 * time.Minute, 7 * time.Hour, 7 * 24 * time.Hour}
	for _, step := range steps {
		floor := func(t time.Time) time.Time { return time.Unix(t.Unix()-t.Unix()%int64(step.Seconds()), 0).UTC() }
		reports = append(reports, report{fmt.Sprintf("series/visits/query?by=type&grain=%.0fm", step.Minutes()), s.count(visits, floor)})
	}
	events, fragments, named := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, session := range sessions {
		first := session[0]
		slice := fmt.Sprintf("%q %q", first.Visitor, first.Campaign)
		key := fmt.Sprintf("%q %s", first.Time.Truncate(time.Hour).Format(time.RFC3339), slice)
		events[key], fragments[key], named[slice] = events[key]+1, fragments[key]+len(session), true
	}
	var rows []string
	for key := range events {
		rows = append(rows, fmt.Sprint(key, " ", events[key], " ", fragments[key]))
	}
	return append(reports, report{"series/sessions/query?by=key,campaign&grain=1h", rows}, report{"series/sessions/slices?by=key,campaign", slices.Collect(maps.Keys(named))})
}

// graphReports ask for the neighbours of every label that there can be.
func (s spec) graphReports(visits []visit, sessions [][]visit) (reports []report) {
	for _, label := range []string{"spring", "mail", "search", "corrected", "view", "order"} {
		var ofVisits, ofSessions []visit
		for _, v := range visits {
			if v.Total*s.factor >= s.least && (s.byType && v.Type == label || !s.byType && v.Campaign == label) {
				ofVisits = append(ofVisits, v)
			}
		}
		for _, session := range sessions {
			if session[0].Campaign == label {
				ofSessions = append(ofSessions, session[0])
			}
		}
		reports = append(reports, report{"graphs/visits/label/" + label + "?limit=100", neighbors(ofVisits)}, report{"graphs/sessions/label/" + label + "?limit=100", neighbors(ofSessions)})
	}
	return reports
}

// neighbors takes visits in order of time.
func neighbors(visits []visit) (rows []string) {
	first, last := map[string]time.Time{}, map[string]time.Time{}
	for _, v := range visits {
		first[v.Visitor], last[v.Visitor] = cmp.Or(first[v.Visitor], v.Time), v.Time
	}
	for visitor := range first {
		rows = append(rows, neighbor{visitor, first[visitor], last[visitor]}.String())
	}
	return rows
}

type neighbor struct {
	ID                  string
	FirstSeen, LastSeen time.Time
}

func (n neighbor) String() string {
	return fmt.Sprint(n.ID, " ", n.FirstSeen.Format(time.RFC3339Nano), " ", n.LastSeen.Format(time.RFC3339Nano))
}

func (s spec) count(visits []visit, floor func(time.Time) time.Time) (rows []string) {
	events, worth := map[string]int{}, map[string]int{}
	for _, v := range visits {
		if key := fmt.Sprintf("%q %q", floor(v.Time).Format(time.RFC3339), v.Type); v.Total >= s.least {
			events[key]++
			worth[key] += v.Total * s.factor
		}
	}
	for _, key := range slices.Sorted(maps.Keys(events)) {
		row := fmt.Sprint(key, " ", events[key])
		if s.sums {
			row += fmt.Sprint(" ", worth[key])
		}
		rows = append(rows, row)
	}
	return rows
}

// sessions takes visits in order of time.
func (s spec) sessions(visits []visit) (sessions [][]visit) {
	open := map[string]int{}
	for _, v := range visits {
		if at, found := open[v.Visitor]; found {
			first, last := sessions[at][0], sessions[at][len(sessions[at])-1]
			if last.Type != "order" && len(sessions[at]) < s.maxFragments && v.Time.Sub(last.Time) <= s.gap && v.Time.Sub(first.Time) <= s.maxDuration {
				sessions[at] = append(sessions[at], v)
				continue
			}
		}
		open[v.Visitor], sessions = len(sessions), append(sessions, []visit{v})
	}
	return sessions
}

func (s spec) credits(visits []visit, sessions [][]visit) (rows []string) {
	for _, order := range visits {
		if order.Type != "order" {
			continue
		}
		var campaigns []string
		for _, session := range sessions {
			if first := session[0]; first.Visitor == order.Visitor && !first.Time.After(order.Time) && order.Time.Sub(first.Time) <= s.lookback {
				campaigns = append(campaigns, `"`+first.Campaign+`"`)
			}
		}
		if len(campaigns) == 0 {
			campaigns = []string{"null"}
		}
		rows = append(rows, fmt.Sprintf(`%q "last" %s %d`, order.ID, campaigns[len(campaigns)-1], order.Total*s.factor))
		if s.firstTouch {
			rows = append(rows, fmt.Sprintf(`%q "first" %s %d`, order.ID, campaigns[0], order.Total*s.factor))
		}
	}
	return rows
}

// differences names some of the rows that only one of two lists has.
func differences(got, wanted []string) string {
	var found []string
	counts := map[string]int{}
	for _, row := range got {
		counts[row]++
	}
	for _, row := range wanted {
		counts[row]--
	}
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		if counts[row] != 0 && len(found) < 12 {
			found = append(found, fmt.Sprintf("%+d %s", counts[row], row))
		}
	}
	return strings.Join(found, "\n")
}
