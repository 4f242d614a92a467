package dev

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/widerow/widerow/internal/engine/restate"
)

// These are as the operator has them.
var (
	restatementMetric = prometheus.NewDesc("widerow_workload_restatement", "1 while some results are yet to be restated, with how that stands.",
		[]string{"resource_namespace", "resource", "state"}, nil)
	percentMetric = prometheus.NewDesc("widerow_workload_restatement_percent", "How much of its events a running restatement has read.",
		[]string{"resource_namespace", "resource"}, nil)
)

// restatements surveys its workloads when it is scraped. One that cannot be read has no series.
type restatements []restate.Target

func (restatements) Describe(all chan<- *prometheus.Desc) {
	all <- restatementMetric
	all <- percentMetric
}

func (r restatements) Collect(all chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, target := range r {
		status, err := target.Survey(ctx)
		state, _, _ := strings.Cut(status.String(), ",")
		if err != nil || state == "" {
			continue
		}
		namespace, name := target.Definition.Namespace, target.Definition.String()
		all <- prometheus.MustNewConstMetric(restatementMetric, prometheus.GaugeValue, 1, namespace, name, state)
		if status.Running {
			all <- prometheus.MustNewConstMetric(percentMetric, prometheus.GaugeValue, float64(status.Percent), namespace, name)
		}
	}
}
