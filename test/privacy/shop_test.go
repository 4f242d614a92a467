package privacy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
)

// manifests have a workload of every kind. Sessions and credits are archived and counted in turn.
var manifests = strings.ReplaceAll(`kind: EventStream
metadata: {name: events}
spec:
  keyField: cookie
  idField: id
  tenantField: site
  partitions: 2
  subjects: [{name: cookie}, {name: user, field: userId}, {name: guest, field: guests.email}]
---
kind: EventArchive
metadata: {name: events}
spec: {input: {streamRef: {name: events}}, FAST}
---
kind: IdentityGraph
metadata: {name: people}
spec: {input: {streamRef: {name: events}}, left: {name: cookie}, right: {name: customer, field: userId}, FAST}
---
kind: SessionAssembler
metadata: {name: visits}
spec:
  input: {streamRef: {name: events}}
  outputRef: {name: visits}
  fields: [{name: user, type: last, field: userId}, {name: notes, type: collect, field: note}]
  FAST
---
kind: EventStream
metadata: {name: visits}
spec: {tenantField: tenant, partitions: 1}
---
kind: EventArchive
metadata: {name: visits}
spec: {input: {streamRef: {name: visits}}, FAST}
---
kind: AttributionModel
metadata: {name: ads}
spec:
  touches: {streamRef: {name: events}, filter: has(event.ad), fields: [{name: ad}]}
  conversions: {streamRef: {name: events}, filter: has(event.total), valueField: total, fields: [{name: note}]}
  identity: {graphRef: {name: people}, side: cookie}
  outputRef: {name: credits}
  models: [{name: m, type: linear}]
  FAST
---
kind: EventStream
metadata: {name: credits}
spec: {tenantField: tenant, partitions: 1}
---
kind: EventArchive
metadata: {name: credits}
spec: {input: {streamRef: {name: credits}}, FAST}
---
kind: DocumentStore
metadata: {name: profiles}
spec: {sources: [{name: app, idField: userId, input: {streamRef: {name: events}, filter: has(event.userId)}}, {name: crm}], FAST}
---
kind: DocumentStore
metadata: {name: orders}
spec: {sources: [{name: app, input: {streamRef: {name: events}, filter: has(event.total)}}], FAST}
---
kind: CubeDefinition
metadata: {name: pages}
spec: {input: {streamRef: {name: events}}, dimensions: [{name: userId}, {name: note, maxValues: 1000}], metrics: [{name: events, type: count}], FAST}
---
kind: CubeDefinition
metadata: {name: all}
spec: {input: {streamRef: {name: events}}, tenancy: Shared, dimensions: [{name: cookie}], metrics: [{name: events, type: count}], FAST}
---
kind: CubeDefinition
metadata: {name: visits}
spec: {input: {streamRef: {name: visits}}, dimensions: [{name: key}, {name: user}], metrics: [{name: visits, type: count}, {name: fragments, type: sum}], FAST}
---
kind: CubeDefinition
metadata: {name: revenue}
spec: {input: {streamRef: {name: credits}}, dimensions: [{name: visitor}, {name: ad, field: touch.ad}], metrics: [{name: value, type: sum}], FAST}
---
kind: TimeSeriesStore
metadata: {name: pages}
spec: {input: {streamRef: {name: events}}, dimensions: [{name: userId}, {name: note}], metrics: [{name: events, type: count}], resolutions: [{step: 1h}], FAST}
---
kind: TraceStore
metadata: {name: traces}
spec: {tenancy: PerTenant, partitions: 1, indexedTags: [note], FAST}
`, "FAST", "workers: {flushInterval: 50ms}")

// shop is a rig whose topics expire when the test says so.
type shop struct {
	*rig.Rig
	t   *testing.T
	log *rig.ExpiringLog
}

func newShop(t *testing.T, s store.Store, l stream.Log, manifests string) shop {
	log := &rig.ExpiringLog{Log: l}
	return shop{rig.New(t, s, log).Apply(manifests), t, log}
}

func embedded(t *testing.T, manifests string) shop {
	t.Parallel()
	s, l := rig.Embedded(t)
	return newShop(t, s, l, manifests)
}

var began = time.Now().UTC().Truncate(time.Second)

const day = 24 * time.Hour

// A person's name is in every value that they fill, and in the name of a field.
type person struct{ site, name string }

// event fills in $ with the person's name.
func (p person) event(id string, age time.Duration, members string) string {
	return strings.ReplaceAll(fmt.Sprintf(`{"site":%q,"id":"$-%s","timestamp":%q,"note":"$ %[2]s",%[4]s}`, p.site, id, began.Add(-age).Format(time.RFC3339), members), "$", p.name)
}

// past has an ad on a phone before any login, logins on two devices, and an order. The last visit is beside others' events of today.
func (p person) past() []string {
	return []string{
		p.event("ad", 9*day, `"cookie":"$-phone","ad":"$ saw","field of $":1`),
		p.event("login", 8*day, `"cookie":"$-phone","userId":"$"`),
		p.event("browse", 3*day+time.Minute, `"cookie":"$-laptop","ad":"$ clicked"`),
		p.event("order", 3*day, `"cookie":"$-laptop","userId":"$","total":10`),
	}
}

// present leaves a session open and a conversion waiting, and has rejects of the API and of a workload.
func (p person) present() []string {
	return []string{
		p.event("now", -time.Since(began).Truncate(time.Second), `"cookie":"$-laptop","userId":"$","total":4`),
		p.event("bad", -time.Since(began).Truncate(time.Second), `"cookie":"$-laptop","userId":"$","total":"$ has no money"`),
		strings.Replace(p.event("untimed", 0, `"userId":"$"`), "timestamp", "when", 1),
		strings.TrimSuffix(p.event("cut", 0, `"userId":"$"`), "}") + "]}",
	}
}

func (s shop) load(people ...person) {
	s.t.Helper()
	for _, p := range people {
		s.Send("events", p.past()...)
		if status, body := s.Do(http.MethodPut, "/v1/documents/profiles/"+p.name+"/sources/crm?tenant="+p.site, fmt.Sprintf(`{"address":"%s Street"}`, p.name)); status != http.StatusNoContent {
			s.t.Fatal(body)
		}
	}
	s.settle()
}

func (s shop) settle() {
	s.t.Helper()
	if failures := s.Settle("events"); len(failures) > 0 {
		s.t.Fatal(failures)
	}
}

// expire empties every stream's topic, and has the workers notice.
func (s shop) expire() {
	for _, declared := range s.Catalog.Streams {
		rig.Must(s.t, s.log.Expire(s.t.Context(), declared.Topic().Name))
	}
	s.Restart()
}

func (s shop) erase(asked protocol.PrivacyRequest) (answer protocol.Erased) {
	s.t.Helper()
	path := protocol.EraseSubjectPath
	if asked.Subject == "" {
		path = protocol.EraseTenantPath
	}
	body, err := json.Marshal(asked)
	rig.Must(s.t, err)
	rig.Must(s.t, json.Unmarshal([]byte(s.OK(http.MethodPost, path, string(body))), &answer))
	if len(answer.Failures) > 0 {
		s.t.Fatal(answer.Failures)
	}
	return answer
}

// awaitDeleted returns once so many requests for erasure are complete.
func (s shop) awaitDeleted(requests int) {
	s.t.Helper()
	s.Eventually("the erasures are complete", func() bool {
		return strings.Count(s.OK(http.MethodGet, protocol.ErasuresPath, ""), `"state":"deleted"`) >= requests
	})
}

func (s shop) answer(site, query string) string {
	s.t.Helper()
	cube, parameters, _ := strings.Cut(query, "?")
	return rig.ParseAnswer(s.t, s.OK(http.MethodGet, "/v1/cubes/"+cube+"/query?tenant="+site+"&"+parameters, "")).String()
}

// rowsOf has those that name a person.
func (s shop) rowsOf(p person, query string) string {
	s.t.Helper()
	return strings.Join(slices.DeleteFunc(strings.Split(s.answer(p.site, query), "; "), func(row string) bool { return !strings.Contains(row, p.name) }), "; ")
}

func without(text string, kinds ...string) string {
	var kept []string
	for resource := range strings.SplitSeq(text, "---\n") {
		if !strings.Contains(strings.Join(kinds, " "), strings.Fields(resource)[1]) {
			kept = append(kept, resource)
		}
	}
	return strings.Join(kept, "---\n")
}
