package compaction

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, err error, want string) {
	t.Helper()
	if (want == "") != (err == nil) || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

type answer struct {
	status int
	body   string
}

const jobID = "1f0c a&b"

var (
	accepted  = answer{http.StatusAccepted, jobID}
	waiting   = answer{http.StatusOK, `{"id": "1f0c a&b", "status": "WAITING", "submit_time": 1}`}
	completed = answer{http.StatusOK, `{"id": "1f0c a&b", "status": "COMPLETED", "submit_time": 1, "end_time": 2}`}
	hangUp    = answer{}
)

// describedAPI gives its answers in turn. The test fails if a request, or one of the answers, is not as the
// published description says.
type describedAPI struct {
	t           *testing.T
	description spec3.OpenAPI

	mutex   sync.Mutex
	answers []answer
	bodies  []string
}

func startAPI(t *testing.T, answers ...answer) (*describedAPI, ManagementAPI) {
	content, err := os.ReadFile("testdata/management-api.json")
	must(t, err)
	api := &describedAPI{t: t, answers: answers}
	must(t, json.Unmarshal(content, &api.description))
	server := httptest.NewServer(api)
	t.Cleanup(func() {
		if server.Close(); len(api.answers) > 0 {
			t.Errorf("the driver never asked for %v", api.answers)
		}
	})
	return api, ManagementAPI{Port: server.Listener.Addr().(*net.TCPAddr).Port}
}

func (a *describedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var operation *spec3.Operation
	if item := a.description.Paths.Paths[r.URL.Path]; item != nil {
		operation = map[string]*spec3.Operation{http.MethodGet: item.Get, http.MethodPost: item.Post}[r.Method]
	}
	if operation == nil || len(a.answers) == 0 {
		a.t.Errorf("%s %s is not described, or not expected", r.Method, r.URL)
		return
	}
	a.checkRequest(operation, r)
	next := a.answers[0]
	if a.answers = a.answers[1:]; next == hangUp {
		panic(http.ErrAbortHandler)
	}
	for mediaType, content := range operation.Responses.StatusCodeResponses[next.status].Content {
		if w.Header().Set("Content-Type", mediaType); mediaType == "application/json" {
			a.checkBody(content.Schema, []byte(next.body))
		}
	}
	w.WriteHeader(next.status)
	fmt.Fprint(w, next.body)
}

func (a *describedAPI) checkRequest(operation *spec3.Operation, r *http.Request) {
	query := r.URL.Query()
	for _, parameter := range operation.Parameters {
		if query.Get(parameter.Name) != jobID {
			a.t.Errorf("%s does not name the job in %s", r.URL, parameter.Name)
		}
		query.Del(parameter.Name)
	}
	if len(query) > 0 {
		a.t.Errorf("the parameters %v are not described", query)
	}
	if operation.RequestBody != nil {
		body, _ := io.ReadAll(r.Body) // a part of it would not be JSON
		a.bodies = append(a.bodies, string(body))
		a.checkBody(operation.RequestBody.Content[r.Header.Get("Content-Type")].Schema, body)
	}
}

func (a *describedAPI) checkBody(ref *spec.Schema, body []byte) {
	schema := *a.description.Components.Schemas[path.Base(ref.Ref.String())]
	schema.AdditionalProperties = &spec.SchemaOrBool{Allows: false}
	var value map[string]any
	err := json.Unmarshal(body, &value)
	if err == nil {
		err = validate.AgainstSchema(&schema, value, strfmt.Default)
	}
	if err != nil {
		a.t.Errorf("%s: %v", body, err)
	}
}

func TestManagementAPIKeepsToItsDescription(t *testing.T) {
	for name, c := range map[string]struct {
		answers []answer
		want    string
	}{
		"completed":      {[]answer{accepted, waiting, waiting, completed}, ""},
		"a missed poll":  {[]answer{accepted, hangUp, waiting, completed}, ""},
		"refused":        {[]answer{{http.StatusBadRequest, "no such option"}}, `status 400: "no such option"`},
		"failed":         {[]answer{accepted, waiting, {http.StatusOK, `{"status": "ERROR", "error": "disk full"}`}}, `failed: "disk full"`},
		"forgotten":      {[]answer{accepted, {http.StatusNotFound, `{}`}}, "has forgotten"},
		"no state":       {[]answer{accepted, {http.StatusOK, `{}`}}, "not a job's state"},
		"no answer":      {[]answer{hangUp}, "takes plain HTTP on port"},
		"falling silent": {append([]answer{accepted}, slices.Repeat([]answer{hangUp}, maxSilentPolls+1)...), "no longer says"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api, driver := startAPI(t, c.answers...)
			mentions(t, driver.compact(t.Context(), "127.0.0.1", "shop", []string{"a", "b"}), c.want)
			api.wasAsked(`"keyspace_name":"shop","tables":["a","b"],"split_output":false,"user_defined":false`)
		})
	}
}

func (a *describedAPI) wasAsked(part string) {
	a.t.Helper()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(a.bodies) != 1 || !strings.Contains(a.bodies[0], part) {
		a.t.Errorf("got the requests %q, want one with %s", a.bodies, part)
	}
}
