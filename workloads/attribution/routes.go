package attribution

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/checkpoint"
	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/workload"
)

const (
	defaultLimit, maxLimit = 10_000, 100_000
	// maxModelBytes has room for the longest expressions that a spec may have.
	maxModelBytes      = 32 << 10
	maxExpressionBytes = 4096
)

var modelName = regexp.MustCompile(`^[A-Za-z_][-_.A-Za-z0-9]{0,62}$`)

type api struct {
	*attribution
	workload.Backend
}

func (a *attribution) Routes(backend workload.Backend) (routes []workload.Route) {
	served := api{a, backend}
	for _, id := range httpapi.IDPaths {
		routes = append(routes,
			workload.Route{Method: http.MethodGet, Path: "/conversions" + id, Scope: workload.ScopeReadRaw, Handle: served.explain},
			workload.Route{Method: http.MethodPost, Path: "/conversions" + id + "/try", Scope: workload.ScopeReadRaw, Handle: served.try},
			workload.Route{Method: http.MethodGet, Path: "/visitors" + id, Scope: workload.ScopeReadRaw, Handle: served.history},
			workload.Route{Method: http.MethodDelete, Path: "/visitors" + id, Scope: workload.ScopeErase, Handle: served.erase})
	}
	return routes
}

func (a api) explain(w http.ResponseWriter, r *http.Request, tenant string) error {
	return a.answer(w, r, tenant, nil)
}

func (a api) try(w http.ResponseWriter, r *http.Request, tenant string) error {
	const example = `send one model as JSON, such as {"type": "timeDecay", "halfLife": "2d"}`
	var spec v1alpha1.CreditModel
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxModelBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&spec); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return err
		}
		return problem.BadRequest("the body cannot be read (%v); %s", err, example)
	}
	switch spec.Name = cmp.Or(spec.Name, "trial"); {
	case decoder.More():
		return problem.BadRequest("the body goes on after the model; %s", example)
	case !modelName.MatchString(string(spec.Name)):
		return problem.BadRequest("the model's name is %.80q; use up to 63 letters, digits, '-', '_' and '.', starting with a letter", spec.Name)
	case max(len(spec.Eligible), len(spec.Weight)) > maxExpressionBytes:
		return problem.BadRequest("an expression has more than %d bytes; shorten it", maxExpressionBytes)
	}
	tried, err := compileModels([]v1alpha1.CreditModel{spec}, a.touches.fields, func(int) *field.Path { return field.NewPath("model") })
	if err != nil {
		return problem.BadRequest("%v", err)
	}
	return a.answer(w, r, tenant, tried)
}

// answer explains a conversion, with the credits of other models in place of its own if tried is not nil.
// One that waits has the touches that are committed so far.
func (a api) answer(w http.ResponseWriter, r *http.Request, tenant string, tried *models) error {
	var e explanation
	found, checkpoints, err := a.lookUp(r, tenant, &e.Matches)
	if err != nil {
		return err
	}
	s := found.settlement
	if s == nil {
		s = &settlement{}
		if s.path, err = a.pathOf(r.Context(), a.Backend, checkpoints, found.conversion); err != nil {
			return err
		}
	}
	erased, err := a.redact(r.Context(), a.Keyspace, found.conversion, s)
	if err != nil {
		return err
	}
	if erased {
		e.Warnings = append(e.Warnings, warning{"erased", "a visitor has been erased since, so what was known of them is left out"})
	}
	if e.Conversion = a.showConversion(found); !e.Conversion.Settled && e.Conversion.DueAt.Before(a.now()) {
		state, _ := stateOf(checkpoints[found.writer]) // only a hint
		e.Conversion.WaitingFor = state.WaitingFor
	}
	if tried != nil {
		s.touches = slices.DeleteFunc(s.touches, func(t touch) bool { return t.fields == nil })
		s.verdicts = tried.judge(found.conversion, s.touches)
	}
	if err := e.showSettlement(found.conversion, s); err != nil {
		return err
	}
	return httpapi.Answer(w, e)
}

func (a api) lookUp(r *http.Request, tenant string, matches *int) (*record, checkpoint.Snapshot, error) {
	id, err := readID(r, "match")
	if err != nil {
		return nil, nil, err
	}
	match, err := httpapi.Count(r.URL.Query(), "match", 1, maxMatches)
	if err != nil {
		return nil, nil, err
	}
	checkpoints, err := checkpoint.Load(r.Context(), a.Keyspace)
	if err != nil {
		return nil, nil, err
	}
	keys, err := keysOf(r.Context(), a.Keyspace, tenant, id)
	if *matches = len(keys); err != nil {
		return nil, nil, err
	}
	if match > len(keys) && len(keys) > 0 {
		return nil, nil, problem.New(http.StatusNotFound, "match is %d, and the conversions with the id %.100q number %d; ask for one of those", match, id, len(keys))
	}
	var found *record
	if len(keys) > 0 {
		found, err = loadRecord(r.Context(), a.Keyspace, checkpoints, tenant, keys[match-1])
	}
	if found == nil && err == nil {
		err = problem.New(http.StatusNotFound, "%s has no conversion %.100q; give a credit's conversionId, or else the first 32 digits of its id. "+
			"A conversion is there once it is committed, and for %s", a.name, id, spell(a.retention))
	}
	return found, checkpoints, err
}

func (a api) history(w http.ResponseWriter, r *http.Request, tenant string) error {
	visitor, err := readID(r, "from", "to", "limit")
	if err != nil {
		return err
	}
	s := search{tenant: tenant, visitors: []string{visitor}}
	if s.limit, err = httpapi.Count(r.URL.Query(), "limit", defaultLimit, maxLimit); err != nil {
		return err
	}
	if s.from, s.to, err = readSpan(r, a.now()); err != nil {
		return err
	}
	if s.checkpoints, err = checkpoint.Load(r.Context(), a.Keyspace); err != nil {
		return err
	}
	if s.buckets, err = listBuckets(r.Context(), a.Keyspace, s.from, s.to); err != nil {
		return err
	}
	touches, truncated, err := a.find(r.Context(), a.Keyspace, s)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, struct {
		Touches   []shownTouch `json:"touches"`
		Truncated bool         `json:"truncated"`
	}{showTouches(touches), truncated})
}

func (a api) erase(w http.ResponseWriter, r *http.Request, tenant string) error {
	visitor, err := readID(r)
	if err == nil {
		err = erase(r.Context(), a.Keyspace, tenant, visitor)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
