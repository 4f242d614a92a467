// Package identity is the kind IdentityGraph.
package identity

import (
	"errors"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/workload"
)

// Kind returns the kind IdentityGraph.
func Kind() workload.Kind {
	return workload.Kind{
		Name: "IdentityGraph", Short: "graph", Path: "graphs",
		New:   func() v1alpha1.Workload { return &v1alpha1.IdentityGraph{} },
		Build: func(workload.Definition) (workload.Workload, error) { return nil, errors.ErrUnsupported },
	}
}
