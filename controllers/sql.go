package controllers

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/base/names"
)

// runSQL keeps the SQL pods as the spec has them, and is nil once they run.
func (b backends) runSQL(ctx context.Context, backend *v1alpha1.Backend, pods children.Pods) error {
	if backend.Spec.SQL == nil {
		backend.Status.SQLURL = ""
		return b.removeSQL(ctx, backend)
	}
	backend.Status.SQLURL = fmt.Sprintf("postgresql://widerow@%s.%s.svc:%d/widerow", names.SQL(backend.Name), backend.Namespace, children.SQLPort)
	deployment := pods.SQL()
	if err := mostSevere(b.apply(ctx, backend, children.SQLService(backend)), b.deploy(ctx, backend, deployment)); err != nil {
		return err
	}
	return b.rolledOut(ctx, deployment)
}

func (b backends) removeSQL(ctx context.Context, backend *v1alpha1.Backend) error {
	for _, child := range children.SQLObjects(backend) {
		err := b.client.Get(ctx, client.ObjectKeyFromObject(child), child)
		if err == nil && metav1.IsControlledBy(child, backend) {
			err = b.client.Delete(ctx, child)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
