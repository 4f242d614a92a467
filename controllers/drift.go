package controllers

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/provision"
	"github.com/widerow/widerow/internal/store/cassandra"
	"github.com/widerow/widerow/internal/workload"
)

// align brings the keyspace that a workload has in force back to what is declared, as far as that is safe, and reports the rest.
// It comes before provisioning, which would make a dropped table again without a word.
func (w workloadsOf) align(ctx context.Context, resource v1alpha1.Workload, l link, keyspace string) error {
	inForce, err := published[workload.Definition](ctx, w.client, w.kind.Short, resource)
	if inForce == nil || inForce.Keyspace() != keyspace {
		return err
	}
	built, err := w.kind.Build(*inForce)
	if err != nil {
		return nil // the new spec may be the cure
	}
	drift, err := l.Store.(cassandra.Aligner).Align(ctx, keyspace, provision.Tables(built))
	for _, repair := range drift.Repaired {
		w.event(resource, corev1.EventTypeWarning, reasonStorageAltered, repair)
	}
	if err != nil {
		return err
	}
	const maxBytes = 2048
	status, left := resource.WorkloadStatus(), clip(strings.Join(drift.Left, "\n"), maxBytes)
	if left != "" && left != status.StorageDrift {
		w.event(resource, corev1.EventTypeWarning, reasonStorageDiffers, left)
	}
	status.StorageDrift = left
	return nil
}
