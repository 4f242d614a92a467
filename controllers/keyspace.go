package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
)

// claim gives one reconcile the use of a keyspace until it calls release. The first resource to publish a
// keyspace holds it, since two would commit over each other. It also keeps DDL from running twice at once.
func (w workloadsOf) claim(ctx context.Context, resource v1alpha1.Workload, keyspace string) (release func(), err error) {
	release = w.keyspaces.lock(keyspace)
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
