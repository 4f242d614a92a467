package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/widerow/widerow/internal/engine/workload"
)

func counter(name, help string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "widerow", Subsystem: "worker", Name: name, Help: help}, []string{"workload"})
}

var (
	recordsTotal    = counter("records_total", "Records read and committed, with duplicates and rejects.")
	duplicatesTotal = counter("repeats_total", "Records skipped as duplicates.")
	rejectsTotal    = counter("rejects_total", "Events put in the stream's rejects.")
	lostTotal       = counter("lost_events_total", "Events that left the topic before they were read.")
	lossesTotal     = counter("losses_total", "Times that a position had left its topic, or a loss was accepted.")
	commitsTotal    = counter("commits_total", "Flushes committed.")
	failuresTotal   = counter("failures_total", "Times that a writer started again from its last commit.")

	flushSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "widerow_worker_flush_seconds", Help: "Time to write and commit a flush that has records.", Buckets: prometheus.ExponentialBuckets(0.005, 3, 9),
	}, []string{"workload"})
)

type metrics struct {
	records, duplicates, rejects, lost, losses, commits, failures prometheus.Counter

	flushes prometheus.Observer
}

func newMetrics(definition workload.Definition) metrics {
	of := func(vector *prometheus.CounterVec) prometheus.Counter {
		return vector.WithLabelValues(definition.String())
	}
	return metrics{
		records: of(recordsTotal), duplicates: of(duplicatesTotal), rejects: of(rejectsTotal), lost: of(lostTotal), losses: of(lossesTotal),
		commits: of(commitsTotal), failures: of(failuresTotal), flushes: flushSeconds.WithLabelValues(definition.String()),
	}
}
