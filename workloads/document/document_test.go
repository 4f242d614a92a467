package document_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
	"github.com/widerow/widerow/workloads/document"
	"github.com/widerow/widerow/workloads/document/httpapi"
)

func TestTheCasesOfRFC7396(t *testing.T) {
	file, err := os.ReadFile(testbed.Data(t, "merge-patch/rfc7396-appendix-a.json"))
	rig.Must(t, err)
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f, objects := start(t, s, l, campaigns), 0
		for i, c := range decode[[]struct{ Doc, Patch, Expected json.RawMessage }](t, string(file)) {
			part := fmt.Sprint(i, "/sources/crm")
			for method, body := range map[string]json.RawMessage{http.MethodPut: c.Doc, http.MethodPatch: c.Patch} {
				if body[0] == '{' {
					continue
				}
				if status, answer := f.Do(method, base+"/"+part, string(body)); status != http.StatusBadRequest || !strings.Contains(answer, "object") {
					t.Errorf("%s %s: %d %s", method, body, status, answer)
				}
			}
			if c.Doc[0] == '{' && c.Patch[0] == '{' {
				f.write("PUT "+part, string(c.Doc))
				f.write("PATCH "+part, string(c.Patch))
				f.want(fmt.Sprint(i), string(c.Expected))
				objects++
			}
		}
		if objects != 10 {
			t.Errorf("%d cases are of objects", objects)
		}
	})
}

func TestAPatchKeepsANullInAnArrayAndEveryDigit(t *testing.T) {
	f := embedded(t, campaigns)
	f.write("PATCH a/sources/crm", "\ufeff"+`{"a": [1, null], "n": 12345678901234567890.10}`)
	f.want("a", `{"a":[1,null],"n":12345678901234567890.10}`)
}

func TestRulesAndProvenance(t *testing.T) {
	f := embedded(t, campaigns)
	f.write("PUT a/sources/adserver"+at(3), `{"name":"ad","status":"live","tags":["x","y"],"budget":{"spent":5,"total":1},"clicks":7}`)
	f.write("PUT a/sources/erp"+at(1), `{"name":"erp","status":"draft","tags":["y",1],"budget":{"spent":0,"total":9}}`)
	got := f.want("a", `{"name":"erp","status":"live","tags":["y",1,"x"],"budget":{"spent":5,"total":9},"clicks":7}`)
	for field, want := range map[string]string{"name": "erp 1s", "status": "adserver 3s", "budget.spent": "adserver 3s", "budget.total": "erp 1s"} {
		if from := got.Provenance[field]; fmt.Sprint(from.Source, " ", from.Time.Sub(noon)) != want {
			t.Errorf("%s is from %v, want %s", field, from, want)
		}
	}
}

func TestAbsentNullAndWithdrawnDiffer(t *testing.T) {
	f := embedded(t, campaigns)
	f.write("PUT a/sources/crm", `{"owner":"crm"}`)
	f.write("PUT a/sources/erp", `{"owner":null}`)
	f.want("a", `{"owner":null}`)
	f.write("PATCH a/sources/erp", `{"owner":null}`)
	absent := f.want("a", `{"owner":"crm"}`)
	f.write("DELETE a/sources/erp", "")
	withdrawn := f.want("a", `{"owner":"crm"}`)
	if states := absent.Sources["erp"].State + " " + withdrawn.Sources["erp"].State; states != "present withdrawn" {
		t.Errorf("the states are %s", states)
	}
	f.write("DELETE a/sources/crm", "")
	f.want("a", "")
}

func TestConcurrentPatchesLoseNoField(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f, all := start(t, s, l, campaigns), map[string]int{}
		var patching sync.WaitGroup
		for n := range 100 {
			all[fmt.Sprint("f", n)] = n
			patching.Go(func() { f.write("PATCH a/sources/crm", fmt.Sprintf(`{"f%d":%[1]d,"inner":{"f%[1]d":%[1]d}}`, n)) })
		}
		patching.Wait()
		f.want("a", strings.TrimSuffix(encode(all), "}")+`,"inner":`+encode(all)+"}")
	})
}

func TestADeletedDocumentStaysGoneUntilItIsWrittenAgain(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, campaigns)
		f.write("PUT a/sources/crm?time="+time.Now().Add(-time.Second).UTC().Format(time.RFC3339), `{"a":1}`)
		f.write("PATCH a/sources/erp", `{"b":1}`)
		f.write("DELETE a", "")
		f.write("PUT a/sources/crm"+at(0), `{"replayed":1}`)
		f.want("a", "")
		if listed := f.OK(http.MethodGet, base, ""); strings.Contains(listed, `"id"`) {
			t.Errorf("it is listed: %s", listed)
		}
		f.write("PATCH a/sources/erp", `{"c":1}`)
		f.want("a", `{"c":1}`)
	})
}

func TestAPartExpiresAfterItsArrival(t *testing.T) {
	f := embedded(t, campaigns)
	f.write("PUT a/sources/adserver"+at(0), `{"clicks":7}`)
	f.write("PUT a/sources/crm", `{"name":"a"}`)
	for days, want := range map[int]string{29: `{"clicks":7,"name":"a"} present`, 31: `{"name":"a"} expired`} {
		built, backend := f.Build(0)
		document.SetClock(built, func() time.Time { return time.Now().AddDate(0, 0, days) })
		recorder := httptest.NewRecorder()
		rig.Must(t, httpapi.Routes(built.(*document.Documents), backend)[0].Serve(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?id=a", nil), "", nil))
		got := decode[page](t, recorder.Body.String()).Documents[0]
		if string(got.Document)+" "+got.Sources["adserver"].State != want {
			t.Errorf("after %d days: %s", days, recorder.Body)
		}
	}
}

type page struct {
	Documents []answer
	Missing   []string
	Cursor    string
}

func TestListingAndFetchingMany(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f, want := start(t, s, l, campaigns), []string{"/", "a b/c?", "é'"}
		for n := range 700 {
			want = append(want, fmt.Sprint("c", n))
		}
		for _, id := range want {
			f.write("PUT "+url.PathEscape(id)+"/sources/crm", `{}`)
		}
		f.write("DELETE c7", "")
		want = slices.DeleteFunc(slices.Sorted(slices.Values(want)), func(id string) bool { return id == "c7" })
		var got []string
		for p := (page{}); len(got) == 0 || p.Cursor != ""; {
			p = decode[page](t, f.OK(http.MethodGet, base+"?limit=33&cursor="+p.Cursor, ""))
			for _, each := range p.Documents {
				got = append(got, each.ID)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the pages have %q", got)
		}
		for _, body := range []string{f.OK(http.MethodGet, base+"?id=c9&id=c7&id=%2F", ""), f.OK(http.MethodPost, base, `{"ids":["c9","c7","/"]}`)} {
			if p := decode[page](t, body); len(p.Documents) != 2 || p.Documents[0].ID != "c9" || p.Documents[1].ID != "/" || !slices.Equal(p.Missing, []string{"c7"}) {
				t.Errorf("fetching many: %s", body)
			}
		}
	})
}

func TestBadWritesAreNamedAndChangeNothing(t *testing.T) {
	f := embedded(t, campaigns)
	fields := func(from, to int) string {
		all := map[string]int{}
		for n := from; n < to; n++ {
			all[fmt.Sprint(n)] = 1
		}
		return encode(all)
	}
	f.write("PATCH a/sources/crm", fields(0, 9000))
	for _, c := range []struct{ request, body, want string }{
		{"PUT a/sources/billing", `{}`, "erp, crm, adserver"},
		{"PUT a/sources/crm", `{"a":`, "not valid JSON"},
		{"PUT a/sources/crm?time=2999-01-01", `{}`, "from now"},
		{"PUT a/sources/crm?at=1", `{}`, "time"},
		{"PUT " + strings.Repeat("x", 1025) + "/sources/crm", `{}`, "1024 bytes"},
		{"PUT a/sources/crm", `{"a":"` + strings.Repeat("x", 2<<20) + `"}`, "send less"},
		{"PATCH a/sources/crm", strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40), "levels deep"},
		{"PATCH a/sources/crm", fields(9000, 11000), "different fields"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if status, answer := f.Do(method, base+"/"+path, c.body); status/100 != 4 || !strings.Contains(answer, c.want) {
			t.Errorf("%.40s: %d %s, want %q", c.request, status, answer, c.want)
		}
	}
	f.want("a", fields(0, 9000))
}

func TestPartsComeFromAStreamOfCSV(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f := start(t, s, l, `kind: EventStream
metadata: {name: exports}
spec: {partitions: 2, tenantField: site, fieldTypes: [{name: budget, type: number}]}
---
kind: DocumentStore
metadata: {name: campaigns}
spec: {sources: [{name: erp}, {name: crm, idField: code, input: {streamRef: {name: exports}}}], workers: {flushInterval: 20ms}}
`)
		status, body := f.DoAs(http.MethodPost, "/v1/streams/exports/events?wait=true", "text/csv", "timestamp,site,code,budget,owner\r\n"+
			"2024-03-09,a,007,20,\r\n2024-03-08,a,007,10,old\r\n2024-03-09,a,,1,no id\r\n2024-03-09,b,007,30,other\r\n")
		if status != http.StatusOK {
			t.Fatal(body)
		}
		f.write("PUT 007/sources/erp?tenant=a", `{"name":"n"}`)
		f.want("007?tenant=a", `{"timestamp":"2024-03-09","site":"a","code":"007","budget":20,"name":"n"}`)
		f.want("007?tenant=b", `{"timestamp":"2024-03-09","site":"b","code":"007","budget":30,"owner":"other"}`)
		if rejects := f.OK(http.MethodGet, "/v1/streams/exports/rejects?tenant=a", ""); !strings.Contains(rejects, "idField") {
			t.Errorf("the rejects are %s", rejects)
		}
	})
}

func TestTheLaterRowOfAnExportWins(t *testing.T) {
	f := embedded(t, `kind: EventStream
metadata: {name: exports}
spec: {useArrivalTime: true, keyField: id}
---
kind: DocumentStore
metadata: {name: campaigns}
spec: {sources: [{name: crm, input: {streamRef: {name: exports}}}]}
`)
	var rows []string
	for i := range 1100 { // more repeats than a millisecond has microseconds
		rows = append(rows, fmt.Sprintf(`{"id":"%d","name":"Old Name"}`, i), fmt.Sprintf(`{"id":"%d"}`, i))
	}
	f.Send("exports", append(rows, `{"id":"a","name":"Old Name"}`, `{"id":"b","name":"b"}`, `{"id":"a","name":"Newer"}`, `{"id":"a","name":"New"}`, `{"id":"b"}`)...)
	f.want("a", `{"id":"a","name":"New"}`)
	f.want("b", `{"id":"b"}`)
}
