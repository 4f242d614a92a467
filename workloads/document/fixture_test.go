package document_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
)

const (
	base      = "/v1/documents/campaigns"
	campaigns = `kind: DocumentStore
metadata: {name: campaigns}
spec:
  sources: [{name: erp}, {name: crm}, {name: adserver, expireAfter: 30d}]
  fields: [{name: status, rule: latest}, {name: tags, rule: union}, {name: budget.spent, rule: latest}]
`
)

var noon = time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC)

// at is the parameter for a write that its source knew of so many seconds after noon.
func at(seconds int) string {
	return "?time=" + noon.Add(time.Duration(seconds)*time.Second).Format(time.RFC3339)
}

type fixture struct {
	*rig.Rig
	t *testing.T
}

func start(t *testing.T, s store.Store, l stream.Log, manifests string) fixture {
	return fixture{rig.New(t, s, l).Apply(manifests), t}
}

func embedded(t *testing.T, manifests string) fixture {
	s, l := rig.Embedded(t)
	return start(t, s, l, manifests)
}

// write takes a method and a path below the store's, such as "PUT a/sources/crm".
func (f fixture) write(request, body string) {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	if status, answer := f.Do(method, base+"/"+path, body); status != http.StatusNoContent {
		f.t.Errorf("%s: %d %s", request, status, answer)
	}
}

type answer struct {
	ID         string
	Document   json.RawMessage
	Provenance map[string]struct {
		Source string
		Time   time.Time
	}
	Sources map[string]struct{ State string }
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return value
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // the tests' values all can be
	return string(text)
}

// object is JSON of any shape.
type object = map[string]any

// want checks a document, where "" is none.
func (f fixture) want(id, document string) (got answer) {
	f.t.Helper()
	status, body := f.Do(http.MethodGet, base+"/"+id, "")
	if status == http.StatusNotFound && document == "" {
		return got
	}
	if got = decode[answer](f.t, body); status != http.StatusOK || document == "" ||
		encode(decode[object](f.t, string(got.Document))) != encode(decode[object](f.t, document)) {
		f.t.Errorf("the document %s: %d %s, want %s", id, status, body, document)
	}
	return got
}
