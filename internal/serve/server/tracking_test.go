package server_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/ingest/tracking"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

const siteStream = `---
{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: site, namespace: NS}, spec: {allowedOrigins: ["https://*.example.com", "http://localhost:3000"]}}`

func basic(key string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(key+":"))
}

func TestAMessageKeepsItsFieldsAndLosesItsKey(t *testing.T) {
	f := embedded(t, true)
	f.expect(f.call("POST /v1/batch", `{"writeKey": "plain", "sentAt": "2020-01-01T00:00:00Z", "context": {"ip": "a", "locale": "sv"}, "batch": [
		{"type": "track", "messageId": "1", "WriteKEY": "plain", `+when+`, "context": {"ip": "b"}, "properties": {"n": 9007199254740993, "html": "<b>&"}},
		7, {"writeKey": "plain", "long": "`+strings.Repeat("x", 1<<20)+`"}]}`), http.StatusOK, `"success":true,"accepted":1,"rejected":2`)
	want := `{"context":{"ip":"b","locale":"sv"},"messageId":"1","properties":{"n":9007199254740993,"html":"<b>&"},` + when + `,"type":"track"}`
	if events, _ := f.list("plain/events"); len(events) != 1 || events[0] != want {
		t.Errorf("stored %s", events)
	}
	if rejects, _ := f.list("plain/rejects"); len(rejects) != 2 || strings.Contains(strings.Join(rejects, ""), `\"plain\"`) {
		t.Errorf("rejected %.300s", rejects)
	}
	f.expect(f.call("POST /v1/identify", `{"userId": "ann"}`, basic("plain")), http.StatusOK, `"accepted":1`)
	f.expect(f.call("GET /v1/streams/plain/events", ""), http.StatusOK, `Z","type":"identify","userId":"ann"}`)

	for body, detail := range map[string]string{`[]`: "one JSON object", `{`: "one JSON object", `{}`: "no batch", `{"batch": 1}`: "not an array"} {
		f.expect(f.call("POST /v1/batch", body, basic("plain")), http.StatusBadRequest, detail)
	}
	f.expect(f.call("POST /v1/batch", `{"batch": [`+strings.Repeat("{},", 50_000)+`{}]}`, basic("plain")), http.StatusRequestEntityTooLarge, "fewer")
	swelling := `{"context": {"a": "` + strings.Repeat("x", 500_000) + `"}, "batch": [` + strings.Repeat("{},", 1000) + `{}]}`
	f.expect(f.call("POST /v1/batch", swelling, basic("plain")), http.StatusRequestEntityTooLarge, "context")
	f.expect(f.call("POST /v1/track", `{}`, basic("nowhere")), http.StatusNotFound, "a stream's name")
}

func TestARetriedMessageCountsOnceInAnyCompany(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, true).runWorkers()
		for _, batch := range []string{
			`{"messageId": "a", "amount": 1}, {"messageId": "b", "amount": 10}, {"amount": 100}`,
			`{"amount": 100}, {"messageId": "c", "amount": 1000}, {"messageId": "b", "amount": 10}, {"messageId": "a", "amount": 1}`,
		} {
			f.expect(f.call("POST /v1/batch", `{"batch": [`+batch+`]}`, basic("plain")), http.StatusOK, `"rejected":0`)
		}
		f.post("plain/events?wait=true", "")
		f.expect(f.call("GET /v1/cubes/plain/query", ""), http.StatusOK, `{"events":5,"amount":1211}`)
	})
}

func TestAWriteKeyIsAWriteTokenForOneStream(t *testing.T) {
	f, write := embedded(t, false), []protocol.Scope{protocol.ScopeWrite}
	f.server.SetTokens([]protocol.Token{
		{Name: "key", Secret: "key", Scopes: write, Resources: []string{"stream/views", "cube/views"}, Tenant: "acme"},
		{Name: "all", Secret: "all", Scopes: write},
		{Name: "two", Secret: "two", Scopes: write, Resources: []string{"stream/views", "stream/plain"}},
		{Name: "reader", Secret: "reader", Scopes: []protocol.Scope{protocol.ScopeReadRaw}, Resources: []string{"stream/views"}},
		{Name: "shared", Secret: "shared", Scopes: write, Resources: []string{"stream/plain"}, Tenant: "acme"},
	})
	const own = `{"site": "acme", "batch": [{"site": "acme"}]}`
	for path := range tracking.Calls {
		f.expect(f.call("POST "+path, own, basic("key")), http.StatusOK, `"accepted":1`)
		f.expect(f.call("POST "+path+"/", `{"writeKey": "key", `+own[1:]), http.StatusOK, `"accepted":1`)
		f.expect(f.call("POST "+path, strings.ReplaceAll(own, "acme", "globex"), "Authorization: Bearer key"), http.StatusOK, "may write only as")
		f.expect(f.call("POST "+path, own), http.StatusUnauthorized, "write key")
		f.expect(f.call("POST "+path, own, basic("views")), http.StatusUnauthorized, "write key")
		for key, detail := range map[string]string{"all": "exactly one", "two": "exactly one", "reader": "lacks the scope", "shared": "for one tenant"} {
			f.expect(f.call("POST "+path, own, basic(key)), http.StatusForbidden, detail)
		}
	}
}

func TestOnlyAllowedOriginsMaySend(t *testing.T) {
	f := embedded(t, true, siteStream)
	for origin, allowed := range map[string]bool{
		"https://news.example.com": true, "http://localhost:3000": true,
		"https://example.com": false, "https://badexample.com": false, "http://news.example.com": false, "https://news.example.com.test": false, "null": false,
	} {
		preflight, sent := f.call("OPTIONS /v1/batch", "", "Origin: "+origin), f.call("POST /v1/track", "{}", "Origin: "+origin, basic("site"))
		for _, got := range []answer{preflight, sent} {
			if got.status < 300 != allowed || got.header.Get("Access-Control-Allow-Origin") == origin != allowed {
				t.Errorf("%s: got %+v", origin, got)
			}
		}
		f.expect(f.call("POST /v1/track", "{}", "Origin: "+origin, basic("plain")), http.StatusForbidden, "allowedOrigins of stream/plain")
	}
}

func TestSettingsPointALibraryAtTheAddressThatItUsed(t *testing.T) {
	f := embedded(t, false, siteStream)
	f.server.SetTokens([]protocol.Token{{Name: "key", Secret: "a/b+c=", Scopes: []protocol.Scope{protocol.ScopeWrite}, Resources: []string{"stream/site"}}})
	const settings = "GET /v1/projects/a/b+c=/settings"
	for header, want := range map[string]string{
		"Accept: */*":                            `"apiKey":"a/b+c=","apiHost":"events.example.com/v1","protocol":"http"`,
		"X-Forwarded-Proto: https":               `"apiHost":"events.example.com/v1","protocol":"https"`,
		"Origin: https://news.example.com":       `"apiHost":"events.example.com/v1","protocol":"https"`,
		"X-Forwarded-Host: t.example.com, proxy": `"apiHost":"t.example.com/v1"`,
	} {
		f.expect(f.call(settings, "", "Host: events.example.com", header), http.StatusOK, want)
	}
	f.expect(f.call("GET /v1/projects/site/settings", ""), http.StatusUnauthorized, "write key")
}
