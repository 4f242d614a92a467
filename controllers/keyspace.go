package controllers

import (
	"context"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/workload"
)

// claim gives one reconcile the use of a keyspace until it calls release. The first resource to publish a
// keyspace holds it, since two would commit over each other. It also keeps DDL from running twice at once.
func (w workloadsOf) claim(ctx context.Context, resource v1alpha1.Workload, keyspace string) (release func(), err error) {
	lock, _ := w.keyspaces.LoadOrStore(keyspace, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	release = lock.(*sync.Mutex).Unlock
	if err := w.unclaimed(ctx, resource, keyspace); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// unclaimed reads live, as the cache may not have what a rival published a moment ago.
func (w workloadsOf) unclaimed(ctx context.Context, resource v1alpha1.Workload, keyspace string) error {
	var holders corev1.ConfigMapList
	if err := w.live.List(ctx, &holders, client.InNamespace(resource.GetNamespace()), client.MatchingLabels{children.LabelKeyspace: keyspace}); err != nil {
		return err
	}
	for i := range holders.Items {
		rival, name := w.empty(), holders.Items[i].Labels[children.LabelName]
		if name == resource.GetName() {
			continue
		}
		err := w.client.Get(ctx, types.NamespacedName{Namespace: resource.GetNamespace(), Name: name}, rival)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && publishedBy(&holders.Items[i], rival) {
			return stalled(reasonKeyspaceClaimed, "Keyspace %s is held by %s %q; set another spec.storageName, or delete that one", keyspace, w.kind.Name, name)
		}
	}
	return nil
}

func (w workloadsOf) drop(ctx context.Context, resource v1alpha1.Workload) error {
	definition, err := published[workload.Definition](ctx, w.live, w.kind.Short, resource)
	if err != nil {
		return err
	}
	if definition == nil {
		// A deletion in the foreground, or of the namespace, takes the ConfigMap first. The status tells then.
		definition = &workload.Definition{Kind: w.kind.Short, Namespace: resource.GetNamespace(), Name: resource.GetName(), Common: *resource.CommonSpec()}
		if resource.WorkloadStatus().Keyspace != definition.Keyspace() {
			return nil
		}
	}
	release, err := w.claim(ctx, resource, definition.Keyspace())
	if judge(settled{}, err).reason == reasonKeyspaceClaimed {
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
	return gravest(client.IgnoreNotFound(err), w.pruneCronJobs(ctx, resource, nil))
}

func (w workloadsOf) dropData(ctx context.Context, resource v1alpha1.Workload, definition workload.Definition) error {
	c, err := w.lastConnection(ctx, definition.Namespace, definition.Common.BackendRef)
	if err != nil {
		return err
	}
	// Internal topics are known only from a whole definition.
	if len(definition.Spec) > 0 && !c.settings.Kafka.External {
		built, err := w.kind.Build(definition)
		if err != nil {
			return err
		}
		var topics []string
		for _, topic := range built.Describe().Topics {
			topics = append(topics, topic.Name)
		}
		if err := c.dropTopics(ctx, topics); err != nil {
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
