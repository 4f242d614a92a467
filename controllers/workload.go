package controllers

import (
	"context"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/progress"
	"github.com/widerow/widerow/internal/provision"
	"github.com/widerow/widerow/internal/workload"
)

// workloadsOf reconciles the workloads of one kind, from what the kind declares.
type workloadsOf struct {
	*operator
	kind workload.Kind
}

func (w workloadsOf) empty() v1alpha1.Workload { return w.kind.New() }

func (workloadsOf) lifecycle(resource v1alpha1.Workload) v1alpha1.Lifecycle {
	return resource.CommonSpec().Lifecycle
}

func (w workloadsOf) register(mgr manager.Manager) error {
	ofStreams := predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetLabels()[children.LabelKind] == children.KindStream })
	return newController(mgr, w.empty()).
		Owns(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Owns(&batchv1.CronJob{}).
		Watches(&corev1.ConfigMap{}, w.wake(w.kind.Name), builder.WithPredicates(ofStreams)).
		Watches(&v1alpha1.Backend{}, w.wake(w.kind.Name)).
		Complete(loop[v1alpha1.Workload]{w.operator, w})
}

func (w workloadsOf) converge(ctx context.Context, resource v1alpha1.Workload) (settled, error) {
	definition, err := w.publish(ctx, resource)
	if err != nil {
		// What was in force carries on, and can still be scaled and suspended. A cached copy could be the one before.
		inForce, readErr := published[workload.Definition](ctx, w.live, w.kind.Short, resource)
		if inForce == nil {
			return settled{}, gravest(err, readErr)
		}
		definition = *inForce
	}
	outcome := settled{reasonReady, "Workers are running, and the API answers"}
	if resource.CommonSpec().Suspend {
		outcome = settled{reasonSuspended, "Workers and jobs are stopped, and the API answers"}
	}
	return outcome, gravest(err, w.run(ctx, resource, definition))
}

// publish provisions the resource's spec and puts it in force.
func (w workloadsOf) publish(ctx context.Context, resource v1alpha1.Workload) (none workload.Definition, _ error) {
	definition, err := w.define(ctx, resource)
	if err != nil {
		return none, err
	}
	if _, err := w.kind.Build(definition); err != nil { // a mistake shows even while the servers are away
		return none, err
	}
	link, err := w.link(ctx, definition.Namespace, definition.Common.BackendRef)
	if err != nil {
		return none, err
	}
	release, err := w.claim(ctx, resource, definition.Keyspace())
	if err != nil {
		return none, err
	}
	defer release()
	if err := link.err(); err != nil {
		return none, err
	}
	if definition, _, err = provision.Workload(ctx, link.Store, link.Log, definition); err != nil {
		return none, err
	}
	return definition, w.apply(ctx, resource, children.Definition(definition))
}

// define joins the resource with what its streams have in force.
func (w workloadsOf) define(ctx context.Context, resource v1alpha1.Workload) (none workload.Definition, _ error) {
	var streams []workload.Stream
	for _, ref := range resource.StreamRefs() {
		var declared v1alpha1.EventStream
		if err := w.client.Get(ctx, types.NamespacedName{Namespace: resource.GetNamespace(), Name: ref.Name}, &declared); client.IgnoreNotFound(err) != nil {
			return none, err
		} else if err != nil {
			return none, &workload.MissingStream{Name: ref.Name}
		}
		if own, its := resource.CommonSpec().BackendRef.Name, declared.Spec.BackendRef.Name; own != its {
			return none, stalled(reasonInvalidSpec, "spec.backendRef is %q, and that of EventStream %q is %q; make them the same", own, ref.Name, its)
		}
		inForce, err := published[workload.Stream](ctx, w.client, children.KindStream, &declared)
		if err != nil {
			return none, err
		}
		if inForce == nil || inForce.Spec.BackendRef != declared.Spec.BackendRef {
			return none, waiting(reasonWaitingForStream, "EventStream %q has no topic yet; see its status", ref.Name)
		}
		streams = append(streams, *inForce)
	}
	return w.kind.Define(resource, streams)
}

// run makes the pods of the definition that is in force, and reports on them.
func (w workloadsOf) run(ctx context.Context, resource v1alpha1.Workload, definition workload.Definition) error {
	status := resource.WorkloadStatus()
	status.Keyspace, status.ConsumerGroup = definition.Keyspace(), definition.Group()
	built, err := w.kind.Build(definition)
	if err != nil {
		return err
	}
	link, err := w.link(ctx, definition.Namespace, definition.Common.BackendRef)
	if err != nil {
		return err
	}
	workers := w.pods(link).Workers(definition, resource.CommonSpec())
	if err := w.apply(ctx, resource, workers); err != nil {
		return err
	}
	status.Replicas = workers.Status.ReadyReplicas
	var cronJobs []string
	for _, job := range built.Describe().Jobs {
		cronJob := w.pods(link).CronJob(definition, resource.CommonSpec(), job)
		if err := w.apply(ctx, resource, cronJob); err != nil {
			return err
		}
		cronJobs = append(cronJobs, cronJob.Name)
	}
	if err := gravest(w.pruneCronJobs(ctx, resource, cronJobs), w.measure(ctx, resource, link, built), rolledOut(workers)); err != nil {
		return err
	}
	return w.serving(ctx, link.backend, children.Revision(definition))
}

func (w workloadsOf) pruneCronJobs(ctx context.Context, resource v1alpha1.Workload, keep []string) error {
	var list batchv1.CronJobList
	mine := client.MatchingLabels{children.LabelKind: w.kind.Short, children.LabelName: resource.GetName()}
	if err := w.client.List(ctx, &list, client.InNamespace(resource.GetNamespace()), mine); err != nil {
		return err
	}
	for i := range list.Items {
		if cronJob := &list.Items[i]; metav1.IsControlledBy(cronJob, resource) && !slices.Contains(keep, cronJob.Name) {
			if err := w.client.Delete(ctx, cronJob, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (w workloadsOf) measure(ctx context.Context, resource v1alpha1.Workload, link link, built workload.Workload) error {
	if err := link.err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	status := resource.WorkloadStatus()
	backend := workload.Backend{Store: link.Store, Keyspace: link.Store.Keyspace(status.Keyspace), Log: link.Log}
	report, err := progress.Measure(ctx, backend, built.Describe().Inputs)
	if err != nil {
		return fmt.Errorf("measuring the lag: %w", err)
	}
	const maxLossBytes = 1024
	report.LastLoss = clip(report.LastLoss, maxLossBytes)
	if report.LastLoss != "" && report.LastLoss != status.LastLoss {
		w.event(resource, corev1.EventTypeWarning, reasonEventsLost, report.LastLoss)
	}
	status.LagEvents, status.LagSeconds = report.LagEvents, int64(math.Ceil(report.LagSeconds))
	status.RejectedEvents, status.LostEvents, status.LastLoss = report.Rejected, report.Lost, report.LastLoss
	return nil
}
