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

var (
	movedCube = strings.Replace(usersCube, "workers:", "storageName: other, workers:", 1)
	onlyUser  = protocol.PrivacyRequest{Subject: "user/" + marked.name, Tenant: marked.site, Yes: true, Wait: true}
)

func (s shop) sendVisits(stream string) {
	s.Send(stream, marked.event("visit", day, `"userId":"$"`), neighbor.event("visit", day, `"userId":"$"`))
}

// erasedWithoutTheCube leaves the keyspace of usersCube unused, with a person in it who has been erased since.
func erasedWithoutTheCube(t *testing.T) shop {
	s := embedded(t, archivedStream+usersCube)
	s.sendVisits("events")
	s.settle()
	s.Apply(archivedStream)
	s.erase(onlyUser)
	return s
}

func (s shop) expectWithheld(method, path, body string) {
	s.t.Helper()
	if status, answer := s.Do(method, path, body); status != http.StatusServiceUnavailable || !strings.Contains(answer, "widerow erasures") {
		s.t.Errorf("%s gave %d %s", path, status, answer)
	}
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
	s := erasedWithoutTheCube(t)
	rig.Must(t, s.Provision(archivedStream+usersCube))
	s.expectWithheld(http.MethodGet, usersQuery, "")
	s.expectWithheld(http.MethodPost, protocol.ExportSubjectPath, `{"subject":"user/zqmark","tenant":"acme"}`)
	s.Restart()
	s.settle()
	if rows := s.answer("acme", "users?by=userId"); rows != `"neighbor" 1` {
		t.Error(rows)
	}
}

func TestAPredecessorThatMissedAnErasureDoesNotAnswer(t *testing.T) {
	s := erasedWithoutTheCube(t)
	rig.Must(t, s.Provision(archivedStream+movedCube))
	s.expectWithheld(http.MethodGet, usersQuery, "")
	s.Restart()
	s.settle()
	s.Eventually("the new keyspace answers", func() bool {
		status, _ := s.Do(http.MethodGet, usersQuery, "")
		return status == http.StatusOK
	})
	if rows := s.answer("acme", "users?by=userId"); rows != `"neighbor" 1` {
		t.Error(rows)
	}
}

func TestACubeDoesNotLookUpDocumentsThatMissedAnErasure(t *testing.T) {
	const documents = `---
kind: DocumentStore
metadata: {name: visits}
spec: {sources: [{name: events, input: {streamRef: {name: events}}}], workers: {flushInterval: 50ms}}
`
	joined := strings.Replace(usersCube, "workers:", "lookups: [{name: note, dimension: userId, documentStoreRef: {name: visits}}], workers:", 1)
	s := embedded(t, archivedStream+documents+joined)
	s.sendVisits("events")
	s.Apply(archivedStream + usersCube)
	s.erase(onlyUser)

	rig.Must(t, s.Provision(archivedStream+documents+joined))
	s.expectWithheld(http.MethodGet, "/v1/cubes/users/query?tenant=acme&by=note", "")
}

func TestAnErasureReachesWhatOnlyAnAbsentArchiveHad(t *testing.T) {
	other := strings.ReplaceAll(archivedStream, "name: events", "name: other")
	for name, meanwhile := range map[string]string{"with its stream": other, "alone": strings.Split(archivedStream, "---")[0] + "---" + other} {
		t.Run(name, func(t *testing.T) {
			all := other + "---" + archivedStream + strings.Replace(usersCube, "name: userId", "name: note", 1)
			s := embedded(t, all)
			s.sendVisits("events")
			s.settle()
			s.expire()
			s.Apply(meanwhile)
			s.erase(onlyUser)

			s.Apply(all)
			s.awaitDeleted(1)
			s.settle()
			if rows := s.answer("acme", "users?by=note"); rows != `"neighbor visit" 1` {
				t.Error(rows)
			}
			s.expectGone("once erased", s.tables(), marked.name)
		})
	}
}

func TestEveryKindFollowsAnErasureThatItMissed(t *testing.T) {
	s := embedded(t, manifests)
	s.load(marked, neighbor)
	s.expire()
	s.Apply(strings.ReplaceAll(archivedStream, "name: events", "name: other"))
	s.erase(protocol.PrivacyRequest{Tenant: "other", Yes: true})
	s.erase(onlyUser)
	s.Apply(manifests)
	s.awaitDeleted(2)
	s.settle()
	s.expectGone("once erased", s.tables(), "zqmark order")
	s.expectUntouched(neighbor)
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
	s.Apply(archivedStream + movedCube)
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
