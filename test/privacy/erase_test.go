package privacy_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

var (
	marked    = person{"acme", "zqmark"}
	neighbor  = person{"acme", "neighbor"}
	namesake  = person{"other", "twin"}
	withLinks = protocol.PrivacyRequest{Subject: "user/" + marked.name, Linked: "graph/people", Tenant: marked.site, Yes: true, Wait: true}

	routes = []string{
		"events/events", "events/rejects", "visits/events", "credits/events", "cubes/all", "cubes/pages", "cubes/visits", "cubes/revenue", "series/pages/query", "series/pages/slices",
		"documents/profiles", "documents/orders", "conversions/", "visitors/", "graphs/people",
	}
	tables = []string{
		"archive/events files", "archive/visits files", "archive/credits files", "graph/people nodes", "session/visits fragments",
		"attribution/ads touches", "attribution/ads conversions", "attribution/ads conversion_ids", "attribution/ads waiting",
		"document/profiles parts", "document/orders ids", "cube/pages ", "cube/visits ", "cube/revenue ", "series/pages points", "series/pages slices",
	}
)

// expectUntouched knows what a person's past gives.
func (s shop) expectUntouched(p person) {
	s.t.Helper()
	for query, want := range map[string]string{
		"pages?by=note&order=note&to=now-2d": `"$ ad" 1; "$ browse" 1; "$ login" 1; "$ order" 1`,
		"visits?by=key&order=key&to=now-2d":  `"$-laptop" 1 2; "$-phone" 2 2`,
		"revenue?by=ad&order=ad&to=now-2d":   `"$ clicked" 5; "$ saw" 5`,
	} {
		if got, want := s.rowsOf(p, query), strings.ReplaceAll(want, "$", p.name); got != want {
			s.t.Errorf("%s gives %s, and should give %s", query, got, want)
		}
	}
	s.expectFound(s.answers(p), p.name, "cubes/all", "series/pages/query", "documents/profiles", "documents/orders", "conversions/", "visitors/", "graphs/people")
}

func (s shop) sendPresent(people ...person) {
	for _, p := range people {
		for _, event := range p.present() {
			s.Do(http.MethodPost, "/v1/streams/events/events?wait=true", event)
		}
	}
}

func (s shop) rebuildAll() {
	s.t.Helper()
	for _, definition := range s.Catalog.Workloads {
		s.Do(http.MethodPost, "/v1/rebuilds/"+definition.String(), "") // some kinds refuse
	}
	s.settle()
}

func TestAPersonLeavesEveryTableAndAnswer(t *testing.T) {
	t.Parallel()
	testbed.Backends(t, func(t *testing.T, st store.Store, l stream.Log) {
		s := newShop(t, st, l, manifests)
		s.load(marked, neighbor, namesake)
		s.OK(http.MethodPost, "/v1/archives/events/merge", "")
		s.OK(http.MethodPost, "/v1/cubes/pages/rollup", "")
		s.sendPresent(marked, neighbor)

		preview := withLinks
		preview.Yes = false
		if found := s.erase(preview); found.ID != "" || fmt.Sprint(found.Found[0], len(found.Subjects)) != "{stream/events event 6} 3" {
			t.Errorf("without yes: %+v", found)
		}
		s.expectFound(s.answers(marked), marked.name, routes...)
		s.expectFound(s.tables(), marked.name, append(tables, "archive/events fields")...)

		s.erase(withLinks)
		s.expectGone("once erased", s.answers(marked), marked.name)
		s.expectGone("once erased", s.tables(), marked.name)
		s.expectFound(s.tables(), neighbor.name, "session/visits fragments", "archive/events fields")
		s.expectFound(s.answers(neighbor), neighbor.name, routes...)
		s.expectUntouched(neighbor)
		s.expectUntouched(namesake)
		if progress := s.OK(http.MethodGet, protocol.ErasuresPath, ""); !strings.Contains(progress, `"state":"deleted"`) {
			t.Error(progress)
		}

		s.Send("events", marked.past()...)
		s.Do(http.MethodPost, "/v1/streams/events/events", strings.Join(marked.present()[2:], "\n"))
		s.rebuildAll()
		s.expectGone("after a replay and a rebuild", s.answers(marked), marked.name)
		s.expectFound(s.answers(marked), "stays erased", "events/rejects")
		s.Apply(regexp.MustCompile(`(?s)(metadata: \{name: (\w+)\}\nspec: \{[^\n]*)(workers:)`).ReplaceAllString(manifests, "${1}storageName: ${2}2, $3"))
		s.settle()
		s.expectGone("under a new storageName", s.tables(), marked.name)
		s.expectUntouched(neighbor)
	})
}

func TestOnlyTheEventsThatHaveAnIDGoWithoutAGraph(t *testing.T) {
	s := embedded(t, manifests)
	s.load(marked, neighbor)
	s.erase(protocol.PrivacyRequest{Subject: "customer/" + marked.name, Tenant: marked.site, Yes: true})
	for _, gone := range []string{" login", " order"} {
		s.expectGone("without a wait", s.answers(marked), marked.name+gone)
	}
	s.Send("events", marked.event("anonymous", -time.Since(began).Truncate(time.Second), `"cookie":"$-laptop"`), marked.event("secret", -time.Since(began).Truncate(time.Second), `"cookie":"$-laptop","ad":"secret","guests":[{"email":"a@b"},{"email":"c@d"}]`))
	s.expectFound(s.tables(), "secret", "session/visits fragments", "attribution/ads touches")
	s.erase(protocol.PrivacyRequest{Subject: "guest/c@d", Tenant: marked.site, Yes: true, Wait: true})
	for _, gone := range []string{marked.name + " login", marked.name + " order", marked.name + " Street", "secret"} {
		s.expectGone("once erased", s.tables(), gone)
	}
	if got := s.rowsOf(marked, "visits?by=key,user&order=key"); got != `"zqmark-laptop" null 1 1; "zqmark-phone" null 1 1` {
		t.Errorf("the sessions without those events are %s", got)
	}
	s.expectUntouched(neighbor)
}

func TestCreditsFollowTheErasureOfAnIDThatJoinedTwoOthers(t *testing.T) {
	s := embedded(t, without(manifests, "TimeSeriesStore", "DocumentStore", "TraceStore"))
	s.Send("events", marked.event("1", 200*day, `"cookie":"a","userId":"$"`), marked.event("2", 200*day, `"cookie":"b","userId":"$"`),
		marked.event("3", 9*day, `"cookie":"a","ad":"x"`), marked.event("4", 8*day, `"cookie":"b","total":5`))
	s.settle()
	s.expire()
	s.erase(protocol.PrivacyRequest{Subject: "user/" + marked.name, Tenant: marked.site, Yes: true})
	s.settle()
	if got := s.answer(marked.site, "revenue?by=ad"); got != "null 5" {
		t.Error(got)
	}
}

func TestErasingAgainReachesSubjectsThatWereDeclaredSince(t *testing.T) {
	const mails = `---
kind: EventStream
metadata: {name: mails}
spec: {tenantField: site, partitions: 1}
---
kind: EventArchive
metadata: {name: mails}
spec: {input: {streamRef: {name: mails}}}
`
	few := without(manifests, "TimeSeriesStore", "CubeDefinition", "TraceStore")
	s := embedded(t, few+mails)
	s.Send("mails", marked.event("mail", day, `"to":"$"`))
	if stays := strings.Join(s.erase(withLinks).Stays, "\n"); !strings.Contains(stays, "declare no subjects") || !strings.Contains(stays, "stream/mails") {
		t.Error(stays)
	}
	s.expectFound(s.tables(), marked.name, "archive/mails files")
	s.Apply(few + strings.Replace(mails, "partitions: 1", "subjects: [{name: user, field: to}], partitions: 1", 1))
	if found := fmt.Sprint(s.erase(withLinks).Found); found != "[{stream/mails event 1}]" {
		t.Error(found)
	}
	s.expectGone("once erased again", s.tables(), marked.name)
}

func TestAWorkloadThatFollowsLateKeepsWhatCameSince(t *testing.T) {
	few := without(manifests, "TimeSeriesStore", "CubeDefinition", "TraceStore", "EventArchive", "SessionAssembler", "AttributionModel")
	for name, asked := range map[string][2]string{
		"a person": {protocol.EraseSubjectPath, `{"subject":"user/zqmark","tenant":"acme","yes":true}`},
		"a tenant": {protocol.EraseTenantPath, `{"tenant":"acme","yes":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := embedded(t, few)
			s.load(marked)
			s.Stop()
			rig.Must(t, s.Provision(strings.ReplaceAll(few, "workers:", "suspend: true, workers:")))
			if answer := s.OK(http.MethodPost, asked[0], asked[1]); !strings.Contains(answer, "graph/people is suspended") {
				t.Error(answer)
			}
			s.OK(http.MethodPost, "/v1/streams/events/events", fmt.Sprintf(`{"site":"acme","cookie":"new","userId":"zqmark","timestamp":%q}`, time.Now().Format(time.RFC3339Nano)))
			s.Apply(few)
			s.awaitDeleted(1)
			s.settle()
			s.expectGone("once erased", s.tables(), "Street")
			s.expectGone("once erased", s.answers(marked), "zqmark order")
			s.expectFound(s.answers(marked), `"new"`, "documents/profiles?", "documents/profiles/", "graphs/people/customer")
		})
	}
}

func TestSharedWorkloadsLoseOneTenantsEventsOrAll(t *testing.T) {
	s := embedded(t, strings.NewReplacer("left: {name: cookie}", "tenancy: Shared, left: {name: cookie}", "  outputRef: {name: credits}", "  tenancy: Shared\n  outputRef: {name: credits}").
		Replace(without(manifests, "TimeSeriesStore", "TraceStore")))
	twin := person{"other", marked.name}
	s.load(twin, person{"gone", "leaver"})
	s.Send("events", marked.event("login", 20*day, `"cookie":"secret","userId":"$","ad":"secret"`))
	s.settle()
	s.erase(protocol.PrivacyRequest{Tenant: "gone", Yes: true, Wait: true})
	s.expectGone("once its tenant is erased", s.tables(), "leaver")

	if stays := s.erase(withLinks).Stays; !strings.Contains(strings.Join(stays, " "), "give --all-tenants") {
		t.Error(stays)
	}
	s.expectGone("once erased in one tenant", s.tables(), "secret")
	s.settle()
	if got := s.answer(twin.site, "revenue?by=ad&order=ad"); got != `"zqmark clicked" 5; "zqmark saw" 5` {
		t.Errorf("the other tenant has %s", got)
	}
	s.erase(protocol.PrivacyRequest{Subject: withLinks.Subject, Linked: "people", AllTenants: true, Yes: true, Wait: true})
	s.expectGone("once erased in all tenants", s.tables(), marked.name)
}

func TestATenantLeavesASharedDocumentStore(t *testing.T) {
	s := embedded(t, strings.Replace(without(manifests, "TimeSeriesStore", "CubeDefinition", "TraceStore"), "spec: {sources: [{name: app, input", "spec: {tenancy: Shared, sources: [{name: app, input", 1))
	s.load(marked, namesake)
	s.erase(protocol.PrivacyRequest{Tenant: marked.site, Yes: true, Wait: true})
	s.expectGone("once erased", s.tables(), marked.name)
	s.expectFound(s.tables(), namesake.name, "document/orders parts")
}

func TestTheSameIDInAnotherTenantAndLaterEventsStay(t *testing.T) {
	s := embedded(t, manifests)
	twin := person{"other", marked.name}
	s.load(marked, twin)
	s.erase(withLinks)
	s.expectUntouched(twin)
	s.Send("events", fmt.Sprintf(`{"site":"acme","id":"new","cookie":"c","userId":%q,"timestamp":%q}`, marked.name, time.Now().Format(time.RFC3339Nano)))
	s.rebuildAll()
	if got := s.answer(marked.site, "pages?by=userId"); got != `"zqmark" 1` {
		t.Errorf("one who has come back has %s", got)
	}
}

func TestWithoutTheEventsOnlyAnonymousTotalsStay(t *testing.T) {
	s := embedded(t, strings.NewReplacer("{name: note, maxValues: 1000}", `{name: cookie, expression: "has(event.cookie) ? event.cookie : event.userId"}`,
		"{name: userId}, {name: note}", "{name: userId}, {name: cookie}").Replace(without(manifests, "EventArchive")))
	s.load(marked, neighbor)
	s.expire()
	erased := s.erase(withLinks)
	if stays := strings.Join(erased.Stays, "\n"); !strings.Contains(stays, "Totals that name no one stay") || !strings.Contains(stays, "cube/pages") {
		t.Error(stays)
	}
	s.expectGone("once erased", s.tables(), marked.name)
	if got := s.answer(neighbor.site, "pages?by=cookie&order=cookie"); got != `"neighbor-laptop" 2; "neighbor-phone" 2` {
		t.Error(got)
	}
}

func TestATenantLeavesEveryTableAndAnswer(t *testing.T) {
	t.Parallel()
	testbed.Backends(t, func(t *testing.T, st store.Store, l stream.Log) {
		s := newShop(t, st, l, manifests)
		gone := person{"zqmarksite", marked.name}
		s.load(gone, neighbor)
		s.OK(http.MethodPost, "/v1/cubes/pages/rollup", "")
		s.sendPresent(gone, neighbor)
		for i, p := range []person{gone, neighbor} {
			const spans = `[{"traceId":"%016x","id":"0000000000000001","kind":"CLIENT","name":"$ asks","timestamp":%d,"duration":5,"tags":{"note":"$"},` +
				`"localEndpoint":{"serviceName":"$-app"},"remoteEndpoint":{"serviceName":"$-store"}}]`
			if status, body := s.DoAs(http.MethodPost, "/v1/traces/traces/api/v2/spans?wait=true&tenant="+p.site, "application/json",
				strings.ReplaceAll(fmt.Sprintf(spans, i+1, began.UnixMicro()), "$", p.name)); status >= http.StatusMultipleChoices {
				t.Fatal(body)
			}
		}
		traces := []string{"v2/services", "v2/traces", "v2/dependencies"}
		s.expectFound(s.answers(gone), gone.name, append(traces, routes...)...)
		s.expectFound(s.tables(), gone.name, append(tables, "trace/traces spans", "trace/traces names", "trace/traces links")...)

		s.erase(protocol.PrivacyRequest{Tenant: gone.site, Yes: true, Wait: true})
		s.expectGone("once erased", s.answers(gone), gone.name+" ")
		s.expectGone("once erased", s.answers(gone), gone.name+"-")
		s.expectGone("once erased", s.tables(), gone.name)
		s.expectFound(s.answers(neighbor), neighbor.name, append(traces, routes...)...)
		s.rebuildAll()
		s.expectGone("after a rebuild", s.tables(), gone.name)
		s.expectUntouched(neighbor)
	})
}

func TestAnErasureOutlastsFaultsAndKills(t *testing.T) {
	s := embedded(t, manifests)
	s.load(marked, neighbor)
	s.sendPresent(marked)
	var on atomic.Bool
	on.Store(true)
	s.Faults = rig.RandomFaults(1, &on)
	s.Restart()
	body, err := json.Marshal(withLinks)
	rig.Must(t, err)
	returned := make(chan struct{})
	go func() { // the caller may be told of failures, and does not ask again
		defer close(returned)
		s.Do(http.MethodPost, protocol.EraseSubjectPath, string(body))
	}()
	for range 3 {
		for _, definition := range s.Catalog.Workloads {
			time.Sleep(60 * time.Millisecond)
			s.Kill(definition.String())
			s.Start(definition.String())
		}
	}
	on.Store(false)
	<-returned
	s.awaitDeleted(1)
	s.expectGone("once erased", s.answers(marked), marked.name)
	s.expectGone("once erased", s.tables(), marked.name)
	s.settle()
	s.expectUntouched(neighbor)
}

func TestAnExportHasEachItemOnce(t *testing.T) {
	s := embedded(t, manifests)
	s.load(marked, neighbor, person{"other", marked.name})
	s.expire()
	s.sendPresent(marked)
	counts := map[string]int{}
	export := s.OK(http.MethodPost, protocol.ExportSubjectPath, `{"subject":"cookie/zqmark-phone","linked":"people","tenant":"acme"}`)
	for line := range strings.Lines(export) {
		var held protocol.Held
		rig.Must(t, json.Unmarshal([]byte(line), &held))
		counts[held.Resource+" "+held.Type]++
	}
	for what, want := range map[string]int{
		"stream/events event": 6, "stream/events reject": 2, "stream/visits event": 3, "stream/credits event": 2, "graph/people edge": 2,
		"attribution/ads touch": 2, "attribution/ads conversion": 2, "document/profiles document": 1, "document/orders document": 3,
	} {
		if counts[what] != want {
			t.Errorf("%s: %d, want %d", what, counts[what], want)
		}
	}
	if strings.Contains(export, neighbor.name) || strings.Contains(export, `"other"`) || !strings.Contains(export, "zqmark Street") {
		t.Error(export)
	}
}

func TestMistakesEraseNothing(t *testing.T) {
	s := embedded(t, without(manifests, "CubeDefinition", "TimeSeriesStore", "EventArchive"))
	for body, reason := range map[string]string{
		`{"subject":"usr/u1","tenant":"acme","yes":true}`:                    "cookie or customer or guest or user",
		`{"subject":"user/","tenant":"acme","yes":true}`:                     "NAME/ID",
		`{"subject":"user/null","tenant":"acme","yes":true}`:                 "placeholder",
		`{"subject":"user/u1","yes":true}`:                                   "name the tenant",
		`{"tenant":"acme","yes":true}`:                                       "name the person",
		`{"subject":"user/u1","tenant":"acme","linked":"x","yes":true}`:      "has graph/people",
		`{"subject":"guest/a","tenant":"acme","linked":"people","yes":true}`: "no side for the subject guest",
		`{"subject":"user/u1","tenant":"acme","Yes":true}`:                   "cannot be read",
	} {
		if status, answer := s.Do(http.MethodPost, protocol.EraseSubjectPath, body); status < http.StatusBadRequest || !strings.Contains(answer, reason) {
			t.Errorf("%s: %d %s", body, status, answer)
		}
	}
	if progress := s.OK(http.MethodGet, protocol.ErasuresPath, ""); strings.Contains(progress, "id") {
		t.Error(progress)
	}
}
