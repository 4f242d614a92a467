package query

import (
	"context"
	"net/http"

	"github.com/widerow/widerow/internal/workload"
)

// Answerer works out a result within a budget. Tenant is empty for shared data.
type Answerer func(ctx context.Context, request *Request, tenant string, budget *Budget) (*Result, error)

// Routes serves an answerer at a path, by GET and by POST.
func Routes(path string, answer Answerer) []workload.Route {
	handle := func(w http.ResponseWriter, r *http.Request, tenant string) error {
		request, err := read(r)
		if err != nil {
			return err
		}
		var budget Budget
		defer budget.Release()
		result, err := answer(r.Context(), request, tenant, &budget)
		if err != nil {
			return err
		}
		result.Warnings = append(result.Warnings, request.suspectTimes()...)
		return result.write(r.Context(), w)
	}
	return []workload.Route{
		{Method: http.MethodGet, Path: path, Scope: workload.ScopeQuery, Handle: handle},
		{Method: http.MethodPost, Path: path, Scope: workload.ScopeQuery, Tenant: tenantInBody, Handle: handle},
	}
}
