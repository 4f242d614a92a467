package privacy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const (
	archivedStream = `
kind: EventStream
metadata: {name: events}
spec: {tenantField: site, partitions: 1, subjects: [{name: user, field: userId}]}
---
kind: EventArchive
metadata: {name: events}
spec: {input: {streamRef: {name: events}}, workers: {flushInterval: 50ms}}
`
	usersCube = `---
kind: CubeDefinition
metadata: {name: users}
spec: {input: {streamRef: {name: events}}, dimensions: [{name: userId}], metrics: [{name: events, type: count}], workers: {flushInterval: 50ms}}
`
	usersQuery = "/v1/cubes/users/query?tenant=acme&by=userId"
)

var onlyUser = protocol.PrivacyRequest{Subject: "user/" + marked.name, Tenant: marked.site, Yes: true, Wait: true}

func (s shop) sendVisits(stream string) {
	s.Send(stream, marked.event("visit", day, `"userId":"$"`), neighbor.event("visit", day, `"userId":"$"`))
}

func TestALaterStreamShowsNoOneWhoWasErased(t *testing.T) {
	s := embedded(t, archivedStream)
	s.erase(onlyUser)
	s.Apply(archivedStream + "---" + strings.ReplaceAll(archivedStream, "name: events", "name: later"))
	s.sendVisits("later")
	export := func(p person) string {
		return s.OK(http.MethodPost, protocol.ExportSubjectPath, fmt.Sprintf(`{"subject":"user/%s","tenant":"acme"}`, p.name))
	}
	if erased, other := export(marked), export(neighbor); erased != "" || strings.Count(other, "\n") != 1 {
		t.Errorf("the erased person's export is %q, and the neighbor's %q", erased, other)
	}
}

func TestAWorkloadThatComesBackAnswersOnceItHasFollowedTheErasures(t *testing.T) {
	s := embedded(t, archivedStream+usersCube)
	s.sendVisits("events")
	s.settle()
	s.Apply(archivedStream)
	s.erase(onlyUser)

	rig.Must(t, s.Provision(archivedStream+usersCube))
	if status, body := s.Do(http.MethodGet, usersQuery, ""); status != http.StatusServiceUnavailable || !strings.Contains(body, "widerow erasures") {
		t.Errorf("%d %s", status, body)
	}
	s.Restart()
	s.settle()
	if rows := s.answer("acme", "users?by=userId"); rows != `"neighbor" 1` {
		t.Error(rows)
	}
}

func TestAWorkloadAnswersWhileAnErasureWaitsForIt(t *testing.T) {
	s := embedded(t, archivedStream+usersCube)
	s.sendVisits("events")
	s.settle()
	s.Stop()
	rig.Must(t, s.Provision(strings.ReplaceAll(archivedStream+usersCube, "workers:", "suspend: true, workers:")))
	for range 2 {
		s.OK(http.MethodPost, protocol.EraseSubjectPath, `{"subject":"user/zqmark","tenant":"acme","yes":true}`)
	}
	s.OK(http.MethodGet, usersQuery, "")
}

func TestAnEarlierStorageNameTakesOverOnceItHasFollowedTheErasures(t *testing.T) {
	s := embedded(t, archivedStream+usersCube)
	s.sendVisits("events")
	s.settle()
	s.Apply(archivedStream + strings.Replace(usersCube, "workers:", "storageName: other, workers:", 1))
	s.settle()
	s.erase(onlyUser)

	rig.Must(t, s.Provision(archivedStream+usersCube))
	if rows := s.answer("acme", "users?by=userId"); rows != `"neighbor" 1; restating` {
		t.Error(rows)
	}
	s.Restart()
	s.settle()
	s.Eventually("the earlier keyspace answers", func() bool { return s.answer("acme", "users?by=userId") == `"neighbor" 1` })
}
