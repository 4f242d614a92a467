package server

import (
	"errors"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
)

// predecessors opens the keyspace that a workload had before its present storageName.
type predecessors struct {
	kind  adapter.Kind
	mutex sync.Mutex
	last  predecessor
}

type predecessor struct {
	keyspace string
	routes   []adapter.Route
	relation workload.Relation
}

func (p *predecessors) open(options Options, definition workload.Definition) (predecessor, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.last.keyspace != definition.Keyspace() {
		backend := definition.Backend(options.Store, options.Log)
		built, routes, err := p.kind.Open(definition, options.Kinds.Workloads(), backend)
		if err != nil {
			return predecessor{}, err
		}
		p.last = predecessor{keyspace: definition.Keyspace(), routes: routes}
		if open := built.Describe().Relation; open != nil {
			p.last.relation = open(backend)
		}
	}
	return p.last, nil
}

// routeLike returns the predecessor's route that is like one, or else that one.
func (p predecessor) routeLike(like adapter.Route) adapter.Route {
	if at := slices.IndexFunc(p.routes, func(r adapter.Route) bool { return r.Method == like.Method && r.Path == like.Path }); at >= 0 {
		return p.routes[at]
	}
	return like
}

// explainPredecessor adds to a refusal that it follows from the earlier spec.
func explainPredecessor(err error) error {
	if p, found := errors.AsType[*problem.Error](err); found && p.Code == problem.Invalid {
		return problem.Invalid.Errorf("%s. That is by the earlier spec, which answers until the new storageName has caught up", p.Detail)
	}
	return err
}
