// Package workloads lists the kinds of workload. Only commands and tests import it.
package workloads

import (
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/adapter"
	archive "github.com/widerow/widerow/workloads/archive/httpapi"
	attribution "github.com/widerow/widerow/workloads/attribution/httpapi"
	cube "github.com/widerow/widerow/workloads/cube/httpapi"
	document "github.com/widerow/widerow/workloads/document/httpapi"
	identity "github.com/widerow/widerow/workloads/identity/httpapi"
	session "github.com/widerow/widerow/workloads/session/httpapi"
	timeseries "github.com/widerow/widerow/workloads/timeseries/httpapi"
	tracing "github.com/widerow/widerow/workloads/tracing/httpapi"
)

// Served returns every kind of workload, with its part of the HTTP API.
func Served() adapter.Kinds {
	return adapter.Kinds{
		cube.Kind(),
		timeseries.Kind(),
		session.Kind(),
		attribution.Kind(),
		identity.Kind(),
		tracing.Kind(),
		document.Kind(),
		archive.Kind(),
	}
}

// Kinds returns every kind of workload.
func Kinds() workload.Kinds { return Served().Workloads() }
