package cube

import (
	"io"
	"net/http"

	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/workload"
)

func (c *cube) Routes(backend workload.Backend) []workload.Route {
	meter := progress.NewMeter(backend.Log, []workload.Input{c.spec.Input})
	ask := func(w http.ResponseWriter, r *http.Request, tenant string) error {
		request, err := query.Read(r)
		if err != nil {
			return err
		}
		var budget query.Budget
		defer budget.Release()
		q, err := c.newQuestion(backend.Keyspace, request, tenant, &budget)
		if err != nil {
			return err
		}
		result, err := q.answer(r.Context())
		if err != nil {
			return err
		}
		result.LagSeconds = meter.LagSeconds(r.Context(), q.view.snapshot)
		return result.Write(w)
	}
	rollUp := func(w http.ResponseWriter, r *http.Request, _ string) error {
		if err := c.rollup(r.Context(), backend.Keyspace, true); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_, err := io.WriteString(w, `{"covered":true}`+"\n")
		return err
	}
	return []workload.Route{
		{Method: http.MethodGet, Path: "/query", Scope: workload.ScopeQuery, Handle: ask},
		{Method: http.MethodPost, Path: "/query", Scope: workload.ScopeQuery, Tenant: query.Tenant, Handle: ask},
		{Method: http.MethodPost, Path: "/rollup", Scope: workload.ScopeAdmin, AllTenants: true, Handle: rollUp},
	}
}
