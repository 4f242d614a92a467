package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/workload"
)

func (w workloadsOf) drop(ctx context.Context, resource v1alpha1.Workload) error {
	definition, err := published[workload.Definition](ctx, w.live, w.kind.Short, resource)
	if err != nil {
		return err
	}
	if definition == nil {
		// A deletion in the foreground, or of the namespace, takes the ConfigMap first. The status tells then.
		definition = new(w.kind.Identify(resource))
		if resource.WorkloadStatus().Keyspace != definition.Keyspace() {
			return nil
		}
	}
	release, err := w.claim(ctx, resource, definition.Keyspace())
	if classify(converged{}, err).reason == reasonKeyspaceClaimed {
		w.event(resource, corev1.EventTypeNormal, reasonDataKept, err.Error())
		return nil
	} else if err != nil {
		return err
	}
	defer release()
	if err := w.stop(ctx, resource); err != nil {
		return err
	}
	return w.dropData(ctx, resource, *definition)
}

func (w workloadsOf) stop(ctx context.Context, resource v1alpha1.Workload) error {
	var workers appsv1.Deployment
	err := w.client.Get(ctx, types.NamespacedName{Namespace: resource.GetNamespace(), Name: names.Member(w.kind.Short, resource.GetName())}, &workers)
	if err == nil && metav1.IsControlledBy(&workers, resource) {
		err = w.client.Delete(ctx, &workers)
	}
	return mostSevere(client.IgnoreNotFound(err), w.pruneCronJobs(ctx, resource, nil), w.stopRestatement(ctx, resource))
}

func (w workloadsOf) dropData(ctx context.Context, resource v1alpha1.Workload, definition workload.Definition) error {
	c, err := w.lastConnection(ctx, definition.Namespace, definition.Common.BackendRef)
	if err != nil {
		return err
	}
	if !c.settings.Kafka.External {
		if err := c.dropTopics(ctx, w.kind.TopicsOf(definition)); err != nil {
			return err
		}
	}
	if c.settings.Cassandra.External {
		w.event(resource, corev1.EventTypeNormal, reasonDataKept, "Keyspace "+definition.Keyspace()+" was kept, as its management is External")
		return nil
	}
	if err := c.cassandra.err(); err != nil {
		return err
	}
	if err := c.Store.Drop(ctx, definition.Keyspace()); err != nil {
		return err
	}
	w.event(resource, corev1.EventTypeNormal, reasonDataDropped, "Dropped keyspace "+definition.Keyspace())
	return nil
}

func (c *session) dropTopics(ctx context.Context, topics []string) error {
	for _, topic := range topics {
		if err := c.kafka.err(); err != nil {
			return err
		}
		if err := c.Log.Drop(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}
