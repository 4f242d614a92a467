package server

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/analysis"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/sql"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// analyses has what writes each one's statement, by its path.
var analyses = map[string]func(analysis.Events) (string, error){protocol.FunnelsPath: analysis.Events.Funnel, protocol.RetentionPath: analysis.Events.Retention}

func (s *Server) analyze(write func(analysis.Events) (string, error)) handler {
	return s.onSQL(func(w http.ResponseWriter, r *http.Request, token *bearerToken) error {
		request, err := readAnalysis(r)
		if err != nil {
			return err
		}
		access, err := s.accessOf(token)
		if err != nil {
			return err
		}
		events, err := analysis.Open(r.Context(), access, r.PathValue("name"), request)
		if err != nil {
			return err
		}
		statement, err := write(events)
		if err != nil {
			return err
		}
		if request.Format != "sql" {
			return s.runSQL(w, r, token, protocol.SQLRequest{Query: statement, Tenant: request.Tenant, Format: cmp.Or(request.Format, "json")})
		}
		if request.Tenant != "" {
			statement = "SET tenant = " + syntax.QuoteText(request.Tenant) + ";\n" + statement
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err = fmt.Fprintln(w, statement)
		return err
	})
}

func readAnalysis(r *http.Request) (request protocol.Analysis, _ error) {
	if _, err := adapter.Parameters(r); err != nil {
		return request, err
	}
	body, err := adapter.Text(r, sql.MaxStatementBytes/4)
	if err == nil && json.Unmarshal(body, &request, json.RejectUnknownMembers(true)) != nil {
		err = problem.Invalid.Errorf(`the body cannot be read; send a JSON object like {"person": "visitor", "grain": "week"}, with the members that /openapi.json lists`)
	}
	return request, err
}
