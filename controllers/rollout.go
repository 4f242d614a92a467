package controllers

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rolledOut is nil once a Deployment runs just the pods of its spec, and all are available. Otherwise it says why not.
func (o *operator) rolledOut(ctx context.Context, deployment *appsv1.Deployment) error {
	status, wanted := deployment.Status, *deployment.Spec.Replicas
	observed := status.ObservedGeneration >= deployment.Generation
	// Not every release of Kubernetes counts the pods that are still stopping.
	stopping := status.TerminatingReplicas != nil && *status.TerminatingReplicas > 0
	if observed && !stopping && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		return nil
	}
	rolling := &result{severityWaiting, reasonRollingOut, fmt.Sprintf("Deployment %s wants %d pods; %d are up to date and %d available",
		deployment.Name, wanted, status.UpdatedReplicas, status.AvailableReplicas)}
	for _, condition := range status.Conditions {
		refused := condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue
		overdue := condition.Type == appsv1.DeploymentProgressing && condition.Status == corev1.ConditionFalse
		if observed && (refused || overdue) {
			rolling.severity, rolling.reason = severityStalled, reasonRolloutFailed
			rolling.message = fmt.Sprintf("Deployment %s: %s See `kubectl describe` of its pods", deployment.Name, condition.Message)
		}
	}
	if !observed || status.UnavailableReplicas == 0 {
		return rolling
	}
	// Pods are read only now, and never cached.
	var pods corev1.PodList
	if err := o.live.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
		return err
	}
	for i := range pods.Items {
		if reason, message := ailment(&pods.Items[i]); reason != "" {
			rolling.reason, rolling.message = reason, fmt.Sprintf("Pod %s %s", pods.Items[i].Name, message)
			break
		}
	}
	return rolling
}

// ailment says what keeps a pod from running, and what to do, if it is more than a slow start.
func ailment(pod *corev1.Pod) (reason, message string) {
	if pod.DeletionTimestamp != nil {
		return "", ""
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return reasonUnschedulable, "fits on no node; lower its requests, loosen its placement, or add a node: " + condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		ended, held := container.LastTerminationState.Terminated, container.State.Waiting
		if container.State.Terminated != nil {
			ended = container.State.Terminated
		}
		switch {
		case container.Ready:
		case ended != nil && ended.Reason == "OOMKilled":
			return reasonCrashing, "ran out of memory; raise resources.limits.memory"
		case ended != nil:
			return reasonCrashing, fmt.Sprintf("ended with exit status %d; see `kubectl logs --previous %s`: %s", ended.ExitCode, pod.Name, clip(errorIn(ended.Message), 512))
		case held != nil && (held.Reason == "ErrImagePull" || held.Reason == "ImagePullBackOff" || held.Reason == "ErrImageNeverPull"):
			return reasonNoImage, fmt.Sprintf("cannot get the image %s; check the operator's image and the Backend's imagePullSecrets", container.Image)
		}
	}
	return "", ""
}
