package attribution

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "widerow", Subsystem: "attribution", Name: name, Help: help},
		append([]string{"workload"}, labels...))
}

var (
	creditSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "widerow_attribution_credit_seconds", Help: "Time to read a conversion's touches and make its credits, before the commit.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
	}, []string{"workload"})
	waitsTotal    = counter("waits_total", "Times that a conversion was due and another workload had not caught up.", "waiting_for")
	failuresTotal = counter("expression_failures_total", "Touches that a model left out because its eligible or weight failed.", "model")
	caveatsTotal  = counter("warnings_total", "Conversions whose touches may not all have been read.", "code")
)

type metrics struct {
	workload string
	seconds  prometheus.Observer
}

func newMetrics(workload string) metrics {
	return metrics{workload, creditSeconds.WithLabelValues(workload)}
}

func (m metrics) waits(on string) prometheus.Counter {
	return waitsTotal.WithLabelValues(m.workload, on)
}

func (m metrics) count(s *settlement) {
	for _, v := range s.results {
		if v.failures > 0 {
			failuresTotal.WithLabelValues(m.workload, v.model).Add(float64(v.failures))
		}
	}
	for _, w := range s.caveats.warnings() {
		caveatsTotal.WithLabelValues(m.workload, w.Code).Inc()
	}
}
