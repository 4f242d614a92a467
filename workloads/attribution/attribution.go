// Package attribution is the kind AttributionModel.
package attribution

import (
	"errors"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/workload"
)

// Kind returns the kind AttributionModel.
func Kind() workload.Kind {
	return workload.Kind{
		Name: "AttributionModel", Short: "attribution", Path: "attribution",
		New:   func() v1alpha1.Workload { return &v1alpha1.AttributionModel{} },
		Build: func(workload.Definition) (workload.Workload, error) { return nil, errors.ErrUnsupported },
	}
}
