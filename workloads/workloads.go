// Package workloads lists the kinds of workload.
package workloads

import (
	"fmt"

	"github.com/widerow/widerow/internal/workload"
	"github.com/widerow/widerow/workloads/attribution"
	"github.com/widerow/widerow/workloads/cube"
	"github.com/widerow/widerow/workloads/document"
	"github.com/widerow/widerow/workloads/identity"
	"github.com/widerow/widerow/workloads/session"
	"github.com/widerow/widerow/workloads/timeseries"
	"github.com/widerow/widerow/workloads/tracing"
)

// Kinds returns every kind of workload.
func Kinds() []workload.Kind {
	return []workload.Kind{
		cube.Kind(Build), timeseries.Kind(), session.Kind(), attribution.Kind(Build), identity.Kind(Build), tracing.Kind(), document.Kind(),
	}
}

// Build compiles a definition of any kind.
func Build(definition workload.Definition) (workload.Workload, error) {
	for _, kind := range Kinds() {
		if kind.Short == definition.Kind {
			return kind.Build(definition)
		}
	}
	return nil, fmt.Errorf("this release has no kind %q; upgrade it to the operator's", definition.Kind)
}
