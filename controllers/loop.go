package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/widerow/widerow/api/v1alpha1"
)

const (
	finalizer        = "widerow.dev/delete-data"
	reconcileTimeout = 90 * time.Second
	minWait, maxWait = 250 * time.Millisecond, 5 * time.Second
)

// kind is what differs between the kinds.
type kind[T v1alpha1.Resource] interface {
	empty() T
	// converge makes what the resource declares, and fills in its status but for the conditions.
	converge(ctx context.Context, resource T) (converged, error)
}

// dataOwner is a kind with a deletionPolicy.
type dataOwner[T v1alpha1.Resource] interface {
	lifecycle(resource T) v1alpha1.Lifecycle
	// drop deletes the data that the resource has put in force, and no other.
	drop(ctx context.Context, resource T) error
}

// loop is the reconciler of every kind.
type loop[T v1alpha1.Resource] struct {
	*operator
	kind kind[T]
}

// newController starts the declaration of a kind's controller, to which the kind adds its watches.
func newController(mgr manager.Manager, empty client.Object) *builder.Builder {
	return builder.ControllerManagedBy(mgr).
		For(empty, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 16,
			ReconciliationTimeout:   reconcileTimeout,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minWait, 30*time.Second),
		})
}

// Reconcile implements reconcile.Reconciler.
func (l loop[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	resource := l.kind.empty()
	if err := l.client.Get(ctx, request.NamespacedName, resource); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	result, err := l.reconcile(ctx, resource)
	if apierrors.IsConflict(err) { // the cache was behind
		return reconcile.Result{RequeueAfter: minWait}, nil
	}
	return result, err
}

func (l loop[T]) reconcile(ctx context.Context, resource T) (reconcile.Result, error) {
	owner, ownsData := l.kind.(dataOwner[T])
	deletes := ownsData && owner.lifecycle(resource).DeletionPolicy == v1alpha1.DeletionPolicyDelete
	if resource.GetDeletionTimestamp() != nil {
		if deletes && controllerutil.ContainsFinalizer(resource, finalizer) {
			return l.finalize(ctx, resource, owner)
		}
		return reconcile.Result{}, l.setFinalizer(ctx, resource, false)
	}
	if err := l.setFinalizer(ctx, resource, deletes); err != nil {
		return reconcile.Result{}, err
	}
	before := resource.DeepCopyObject().(T)
	// Time is left over to report a step that used up all of its own.
	stepContext, cancel := context.WithTimeout(ctx, reconcileTimeout*2/3)
	defer cancel()
	outcome, err := l.kind.converge(stepContext, resource)
	return l.report(ctx, before, resource, outcome, err)
}

// finalize gives up at the deadline and keeps the data, so that it never holds up a namespace for long.
func (l loop[T]) finalize(ctx context.Context, resource T, owner dataOwner[T]) (reconcile.Result, error) {
	switch err := owner.drop(ctx, resource); {
	case err == nil:
	case time.Since(resource.GetDeletionTimestamp().Time) < l.DeletionDeadline:
		return l.report(ctx, resource.DeepCopyObject().(T), resource, converged{}, waiting(reasonDeleting, "Could not drop the data yet: %v", err))
	default:
		l.event(resource, corev1.EventTypeWarning, reasonDataKept, "The data was kept, and must be dropped by hand: "+err.Error())
	}
	return reconcile.Result{}, client.IgnoreNotFound(l.setFinalizer(ctx, resource, false))
}

func (l loop[T]) setFinalizer(ctx context.Context, resource T, wanted bool) error {
	if controllerutil.ContainsFinalizer(resource, finalizer) == wanted {
		return nil
	}
	patch := client.MergeFromWithOptions(resource.DeepCopyObject().(T), client.MergeFromWithOptimisticLock{})
	if wanted {
		controllerutil.AddFinalizer(resource, finalizer)
	} else {
		controllerutil.RemoveFinalizer(resource, finalizer)
	}
	return l.client.Patch(ctx, resource, patch)
}

// report is the one place where a status is written, and says when to look again.
func (l loop[T]) report(ctx context.Context, before, resource T, outcome converged, err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	reported := classify(outcome, err)
	ready := reported.setConditions(resource.CommonStatus(), resource.GetGeneration())
	if !equality.Semantic.DeepEqual(before, resource) {
		if err := l.client.Status().Update(ctx, resource); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	previous := meta.FindStatusCondition(before.CommonStatus().Conditions, v1alpha1.ConditionReady)
	if previous == nil || previous.Reason != ready.Reason || previous.ObservedGeneration != ready.ObservedGeneration {
		l.event(resource, reported.eventType(), ready.Reason, ready.Message)
	}
	switch reported.severity {
	case severityRetry:
		return reconcile.Result{}, err
	case severityWaiting:
		return reconcile.Result{RequeueAfter: requeueDelay(ready)}, nil
	default:
		// A stalled resource is looked at again too: its workers still have a lag, and a rival may go.
		return reconcile.Result{RequeueAfter: l.Resync}, nil
	}
}

// requeueDelay grows with the time that a resource has waited.
func requeueDelay(ready metav1.Condition) time.Duration {
	return min(max(time.Since(ready.LastTransitionTime.Time)/8, minWait), maxWait)
}

func (o *operator) event(resource v1alpha1.Resource, eventType, reason, message string) {
	const maxNoteBytes = 1024
	o.events.Eventf(resource, nil, eventType, reason, "Reconcile", "%s", clip(message, maxNoteBytes))
}
