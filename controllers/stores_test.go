package controllers_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
)

func stores(s *shop) {
	s.openPipeline("sales", "exports")
	cube := s.createWorkload("CubeDefinition", "revenue", "input: {streamRef: {name: sales}}, dimensions: [{name: campaign}], "+
		"metrics: [{name: sales, type: count}], lookups: [{name: advertiser, dimension: campaign, documentStoreRef: {name: campaigns}}]")
	s.mentions(s.await(cube, reconciling, "WaitingForWorkload"), `there is no DocumentStore "campaigns"`)

	documents := s.createWorkload("DocumentStore", "campaigns", "sources: [{name: crm}]")
	s.await(documents, ready, "Ready")
	s.await(cube, ready, "Ready")
	workers := func(want int32) {
		s.eventually(func() error {
			if got := *get[appsv1.Deployment](s.namespace, "campaigns-document").Spec.Replicas; got != want {
				return fmt.Errorf("the documents have %d workers, want %d", got, want)
			}
			return nil
		})
	}
	workers(0)
	s.change(documents, "sources: [{name: crm, input: {streamRef: {name: exports}}}]")
	workers(1)

	traces := s.createWorkload("TraceStore", "platform", "retention: 7d")
	s.dropLater(s.internalTopics(traces, "platform-trace")...)
	s.change(traces, "partitions: 8")
	s.mentions(s.await(traces, stalled, "Misfit"), "spec.partitions")
}
