// Package session is the kind SessionAssembler.
package session

import (
	"errors"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/workload"
)

// Kind returns the kind SessionAssembler.
func Kind() workload.Kind {
	return workload.Kind{
		Name: "SessionAssembler", Short: "session", Path: "sessions",
		New:   func() v1alpha1.Workload { return &v1alpha1.SessionAssembler{} },
		Build: func(workload.Definition) (workload.Workload, error) { return nil, errors.ErrUnsupported },
	}
}
