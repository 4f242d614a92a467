package server

import (
	"errors"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/engine/history"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/protocol"
)

var errRestoring error = problem.Unavailable.Errorf("the workloads wait for a restore, and catch up after it")

// restoring stands in for a resource, so that its clients are told to try again.
func (s *Server) restoring(resourceName string) *resource {
	kind, name, _ := strings.Cut(resourceName, "/")
	r := &resource{kind: kind, name: name, path: "/v1/streams/" + name, broken: errors.New("it waits for a restore")}
	if at := slices.IndexFunc(s.options.Kinds, func(k adapter.Kind) bool { return k.Short == kind }); at >= 0 {
		r.path = "/v1/" + s.options.Kinds[at].Path + "/" + name
	}
	return r
}

// amending returns a workload's routes, of which those that erase also amend the Backend's backups.
func (s *Server) amending(r *resource, kind adapter.Kind, routes []adapter.Route) ([]adapter.Route, error) {
	erases := func(route adapter.Route) bool { return route.Scope == protocol.ScopeErase }
	if r.suspended || !slices.ContainsFunc(routes, erases) {
		return routes, nil
	}
	backend := r.definition.Backend(history.BackupsOf(s.options.Store, *r.definition).Amending(), s.options.Log)
	_, others, err := kind.Open(*r.definition, s.options.Kinds.Workloads(), backend)
	for i, route := range others {
		if erases(route) {
			routes[i] = route
		}
	}
	return routes, err
}
