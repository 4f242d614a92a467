package demo

import (
	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/config/samples"
	"github.com/widerow/widerow/internal/engine/manifest"
)

// Publisher returns the publisher sample with its delays cut from an hour to seconds, so that there is something to watch.
func Publisher() (*manifest.Set, error) {
	set, err := manifest.Parse("publisher.yaml", samples.Publisher)
	if err != nil {
		return nil, err
	}
	for _, s := range set.Streams {
		s.Spec.Partitions = 2
	}
	for _, w := range set.Workloads {
		w.CommonSpec().Workers.FlushInterval = "1s"
		switch w := w.(type) {
		case *v1alpha1.SessionAssembler:
			w.Spec.InactivityGap, w.Spec.MaxDuration, w.Spec.AllowedLateness = "5s", "13s", "4s"
		case *v1alpha1.AttributionModel:
			w.Spec.SettleDelay = "17s" // as long as a page view can stay open
		}
	}
	return set, nil
}
