package controllers

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/storage/stream"
)

// reportRisks sets or removes the condition Durable.
func (o *operator) reportRisks(resource v1alpha1.Resource, risks []string) {
	conditions := &resource.CommonStatus().Conditions
	if len(risks) == 0 {
		meta.RemoveStatusCondition(conditions, v1alpha1.ConditionDurable)
		return
	}
	message := clip(strings.Join(risks, "\n"), maxMessageBytes)
	if before := meta.FindStatusCondition(*conditions, v1alpha1.ConditionDurable); before == nil || before.Message != message {
		o.event(resource, corev1.EventTypeWarning, reasonNotDurable, message)
	}
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: v1alpha1.ConditionDurable, Status: metav1.ConditionFalse, ObservedGeneration: resource.GetGeneration(), Reason: reasonNotDurable, Message: message,
	})
}

func topicRisks(name string, topic stream.Description) []string {
	if topic.Replicas >= topic.WantedReplicas {
		return nil
	}
	return []string{fmt.Sprintf("Topic %s has a replication factor of %d. Raise it to %d with kafka-reassign-partitions.sh", name, topic.Replicas, topic.WantedReplicas)}
}
