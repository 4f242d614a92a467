package cube

import (
	"context"
	"io"
	"net/http"

	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/query"
	"github.com/widerow/widerow/internal/workload"
)

func (c *cube) Routes(backend workload.Backend) []workload.Route {
	meter, lookups := progress.NewMeter(backend.Log, []workload.Input{c.spec.Input}), c.openLookups(backend.Store)
	ask := func(ctx context.Context, request *query.Request, tenant string, budget *query.Budget) (*query.Result, error) {
		q, err := c.newQuestion(backend.Keyspace, request, tenant, budget)
		if err != nil {
			return nil, err
		}
		q.lookups = lookups
		result, err := q.answer(ctx)
		if err == nil {
			result.LagSeconds = meter.LagSeconds(ctx, q.view.snapshot)
		}
		return result, err
	}
	rollUp := func(w http.ResponseWriter, r *http.Request, _ string) error {
		if err := c.rollup(r.Context(), backend.Keyspace, true); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_, err := io.WriteString(w, `{"covered":true}`+"\n")
		return err
	}
	return append(query.Routes("/query", ask),
		workload.Route{Method: http.MethodPost, Path: "/rollup", Scope: workload.ScopeAdmin, AllTenants: true, Handle: rollUp})
}
