package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/workloads"
)

// needs is the contract: the scopes that open each route, besides admin. A route that is not here fails the test.
var needs = map[string]string{
	"GET stream": "write readRaw", "POST stream/events": "write", "GET stream/events": "readRaw", "GET stream/rejects": "readRaw",
	"POST stream/settle": "write", "POST stream/replacements": "",

	"GET cube/query": "query", "POST cube/query": "query", "POST cube/rollup": "",
	"GET series/query": "query", "POST series/query": "query", "GET series/slices": "query", "POST series/slices": "query",

	"GET graph/{side}/{id}": "readRaw", "GET graph/{side}/{id}/cluster": "readRaw", "GET graph/{side}/{id}/chain": "readRaw", "DELETE graph/{side}/{id}": "erase",

	"GET attribution/conversions/{id}": "readRaw", "POST attribution/conversions/{id}/try": "readRaw",
	"GET attribution/visitors/{id}": "readRaw", "DELETE attribution/visitors/{id}": "erase",

	"GET document": "readRaw", "POST document": "readRaw", "GET document/{id}": "readRaw", "DELETE document/{id}": "erase",
	"PUT document/{id}/sources/{source}": "write", "PATCH document/{id}/sources/{source}": "write", "DELETE document/{id}/sources/{source}": "write",

	"GET archive/days": "query", "POST archive/merge": "admin",

	"POST trace/api/v2/spans": "write", "POST trace/v1/traces": "write", "GET trace/api/v2/services": "readRaw", "GET trace/api/v2/spans": "readRaw",
	"GET trace/api/v2/remoteServices": "readRaw", "GET trace/api/v2/autocompleteKeys": "readRaw", "GET trace/api/v2/autocompleteValues": "readRaw",
	"GET trace/api/v2/trace/{id}": "readRaw", "GET trace/api/v2/traceMany": "readRaw", "GET trace/api/v2/traces": "readRaw", "GET trace/api/v2/dependencies": "readRaw",
	"GET trace/config.json": "readRaw",
}

// otherKinds has a workload of each kind that the fixture lacks, over one of its streams and of that name.
func otherKinds(stream, tenancy, out string) (text string) {
	from := "{streamRef: {name: " + stream + "}"
	for kind, spec := range map[string]string{
		"TimeSeriesStore":  "input: " + from + "}, metrics: [{name: events, type: count}], resolutions: [{step: 1h}]",
		"IdentityGraph":    "input: " + from + "}, left: {name: cookie}, right: {name: customer}",
		"DocumentStore":    "tenancy: " + tenancy + ", sources: [{name: crm}]",
		"EventArchive":     "input: " + from + "}",
		"TraceStore":       "tenancy: " + tenancy,
		"AttributionModel": "touches: " + from + ", visitorField: v}, conversions: " + from + ", visitorField: v}, outputRef: {name: " + stream + "-out}, models: [{name: m, type: linear}]",
	} {
		text += fmt.Sprintf("---\n{apiVersion: widerow.dev/v1alpha1, kind: %s, metadata: {name: %s, namespace: NS}, spec: {%s}}\n", kind, stream, spec)
	}
	return text + fmt.Sprintf("---\n{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: %s-out, namespace: NS}, spec: {%s}}\n", stream, out)
}

func TestEveryRouteChecksItsToken(t *testing.T) {
	f := withTokens(t, otherKinds("views", "PerTenant", "tenantField: tenant"), otherKinds("plain", "Shared", ""))
	walked, kinds := map[string]bool{}, map[string]bool{"session": true} // an assembler has no routes
	for _, res := range decode[protocol.Resources](f, f.call("GET /v1/resources", "", as("admin"))).Resources {
		for _, route := range res.Routes {
			name := strings.Replace(strings.Replace(route, res.Path, res.Kind, 1), "%2F", "{id}", 1)
			walked[name], kinds[res.Kind] = true, true
			t.Run(route, func(t *testing.T) { f.T = t; checkRoute(f, res, name, route) })
		}
	}
	if len(walked) != len(needs) || len(kinds) != 1+len(workloads.Kinds()) {
		t.Errorf("walked %d routes of %d, of the kinds %v", len(walked), len(needs), kinds)
	}
}

func checkRoute(f *fixture, res *protocol.Resource, name, route string) {
	opening, known := needs[name]
	if !known {
		f.Fatalf("say in needs which scopes open %s", name)
	}
	route = strings.NewReplacer("{side}", "cookie", "{id}", "1", "{source}", "crm").Replace(route)
	own, body := route, ""
	if res.Kind != "stream" {
		body = "{}"
	}
	if res.PerTenant {
		own += "?tenant=acme"
	}
	// A request that is let through may still find nothing, or lack a parameter.
	outcome := f.call(own, body, as("admin")).status
	if outcome >= 500 || outcome == http.StatusUnauthorized || outcome == http.StatusForbidden || outcome == http.StatusMethodNotAllowed {
		f.Fatalf("the admin got %d", outcome)
	}
	expect := func(allowed bool, route, token string, refusal int) {
		f.Helper()
		if got := f.call(route, body, as(token)); allowed && got.status != outcome || !allowed && got.status != refusal {
			f.Errorf("%s as %q: got %d %s", route, token, got.status, got.body)
		}
	}
	f.expect(f.call(own, body), http.StatusUnauthorized, "no token")
	expect(false, own, "wrong", http.StatusUnauthorized)
	expect(false, own, "", http.StatusUnauthorized)
	for _, scope := range scopes {
		expect(scope == protocol.ScopeAdmin || slices.Contains(strings.Fields(opening), string(scope)), own, string(scope), http.StatusForbidden)
	}
	expect(slices.Contains([]string{"cube/views", "stream/plain"}, res.Kind+"/"+res.Name), own, "narrow", http.StatusForbidden)
	allTenants := slices.Contains([]string{"POST cube/rollup", "GET archive/days", "POST archive/merge"}, name)
	expect(res.PerTenant && !allTenants, route, "acme", http.StatusForbidden)
	expect(false, route+"?tenant=acme", "globex", http.StatusForbidden)
	expect(false, route+"?tenant=globex&tenant=acme", "globex", http.StatusForbidden)
	if res.PerTenant && !allTenants && !slices.Contains([]string{"GET stream", "POST stream/events", "POST stream/settle", "POST stream/replacements"}, name) {
		f.expect(f.call(route, body, as("admin")), http.StatusBadRequest, "keeps tenants apart")
	}
}

func TestOnlyAnAdminOfAllTenantsRebuilds(t *testing.T) {
	f := withTokens(t)
	for _, route := range []string{"POST /v1/rebuilds/cube/views/settle", "POST /v1/rebuilds/cube/views"} {
		for _, token := range []string{"query", "write", "erase", "acme"} {
			f.expect(f.call(route, "", as(token)), http.StatusForbidden, "token")
		}
		if got := f.call(route, "", as("admin")); got.status >= http.StatusMultipleChoices {
			t.Errorf("%s gave %d %s", route, got.status, got.body)
		}
	}
}
