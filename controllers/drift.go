package controllers

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/provision"
	"github.com/widerow/widerow/internal/engine/workload"
)

// align brings the keyspace that a workload has in force back to what is declared, as far as that is safe, and reports the rest.
func (w workloadsOf) align(ctx context.Context, resource v1alpha1.Workload, l link, inForce workload.Definition) error {
	built, err := w.Kinds.Build(inForce)
	if err != nil {
		return nil // the new spec may be the cure
	}
	keyspace := l.Store.Keyspace(inForce.Keyspace())
	record, err := integrity.Load(ctx, keyspace)
	if err != nil {
		return err
	}
	drift, err := l.aligner().Align(ctx, inForce.Keyspace(), provision.Tables(built), record.Replicas)
	if err == nil && record.Incarnation != "" && record.Replicas == 0 && drift.Replicas > 0 {
		record.Replicas = drift.Replicas
		err = record.Save(ctx, keyspace)
	}
	for _, repair := range drift.Repaired {
		w.event(resource, corev1.EventTypeWarning, reasonStorageAltered, repair)
	}
	if err != nil {
		return err
	}
	for _, topic := range built.Describe().InternalTopics() {
		if described, err := l.Log.Describe(ctx, topic.Name); err == nil { // provisioning deals with one that is missing
			drift.Risks = append(drift.Risks, topicRisks(topic.Name, described)...)
		}
	}
	w.reportRisks(resource, drift.Risks)
	const maxBytes = 2048
	status, left := resource.WorkloadStatus(), clip(strings.Join(drift.Left, "\n"), maxBytes)
	if left != "" && left != status.StorageDrift {
		w.event(resource, corev1.EventTypeWarning, reasonStorageDiffers, left)
	}
	status.StorageDrift = left
	return nil
}
