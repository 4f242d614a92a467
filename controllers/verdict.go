package controllers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/workload"
)

// The reasons of conditions and events. docs/troubleshooting.md says what to do about each.
const (
	reasonReady     = "Ready"
	reasonSuspended = "Suspended"

	reasonWaitingForBackend    = "WaitingForBackend"
	reasonWaitingForStream     = "WaitingForStream"
	reasonWaitingForWorkload   = "WaitingForWorkload"
	reasonWaitingForCredential = "WaitingForCredential"
	reasonWaitingForSchema     = "WaitingForSchema"
	reasonWaitingForTopic      = "WaitingForTopic"
	reasonWaitingForAPI        = "WaitingForAPI"
	reasonConnecting           = "Connecting"
	reasonCassandraUnavailable = "CassandraUnavailable"
	reasonKafkaUnavailable     = "KafkaUnavailable"
	reasonLoginRefused         = "LoginRefused"
	reasonCrashing             = "Crashing"
	reasonUnschedulable        = "Unschedulable"
	reasonNoImage              = "NoImage"
	reasonRollingOut           = "RollingOut"
	reasonDeleting             = "Deleting"
	reasonRetrying             = "Retrying"

	reasonInvalidSpec     = "InvalidSpec"
	reasonMisfit          = "Misfit"
	reasonCycle           = "Cycle"
	reasonKeyspaceClaimed = "KeyspaceClaimed"
	reasonNameTaken       = "NameTaken"
	reasonRolloutFailed   = "RolloutFailed"

	reasonDataDropped    = "DataDropped"
	reasonDataKept       = "DataKept"
	reasonEventsLost     = "EventsLost"
	reasonJobSucceeded   = "JobSucceeded"
	reasonJobFailed      = "JobFailed"
	reasonScaled         = "Scaled"
	reasonStorageAltered = "StorageAltered"
	reasonStorageDiffers = "StorageDiffers"
	reasonSpecWarning    = "SpecWarning"
)

// sort says how a reconcile ended. Of several, the last in this order is reported.
type sort int

const (
	sortReady   sort = iota
	sortWaiting      // for something that will come by itself, or that someone else brings
	sortRetry        // after a failure that nothing foresaw
	sortStalled      // until someone changes something
)

// settled describes a resource that is as its spec says.
type settled struct{ reason, message string }

// verdict is the outcome of a reconcile. As an error, it is one whose sort is already known.
type verdict struct {
	sort            sort
	reason, message string
}

func (v *verdict) Error() string { return v.message }

func waiting(reason, format string, args ...any) error {
	return &verdict{sortWaiting, reason, fmt.Sprintf(format, args...)}
}

func stalled(reason, format string, args ...any) error {
	return &verdict{sortStalled, reason, fmt.Sprintf(format, args...)}
}

// judge gives every error its sort and its reason.
func judge(outcome settled, err error) *verdict {
	if err == nil {
		return &verdict{sortReady, outcome.reason, outcome.message}
	}
	if known, ok := errors.AsType[*verdict](err); ok {
		return known
	}
	v := &verdict{sortRetry, reasonRetrying, err.Error()}
	switch {
	case has[*workload.Misfit](err), errors.Is(err, store.ErrOtherColumns):
		v.sort, v.reason = sortStalled, reasonMisfit
	case has[*field.Error](err), apierrors.IsInvalid(err):
		v.sort, v.reason = sortStalled, reasonInvalidSpec
	case has[*workload.Cycle](err):
		v.sort, v.reason = sortStalled, reasonCycle
	case has[*workload.MissingWorkload](err), has[*workload.BrokenWorkload](err):
		v.sort, v.reason = sortWaiting, reasonWaitingForWorkload
	case has[*workload.MissingStream](err):
		v.sort, v.reason = sortWaiting, reasonWaitingForStream
	case errors.Is(err, store.ErrMissing):
		v.sort, v.reason = sortWaiting, reasonWaitingForSchema
	case errors.Is(err, stream.ErrMissing):
		v.sort, v.reason = sortWaiting, reasonWaitingForTopic
	case errors.Is(err, store.ErrUnavailable):
		v.sort, v.reason = sortWaiting, reasonCassandraUnavailable
	case errors.Is(err, stream.ErrUnavailable):
		v.sort, v.reason = sortWaiting, reasonKafkaUnavailable
	}
	return v
}

func has[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

// gravest picks the error to report from steps that all ran: the first of the gravest sort.
func gravest(errs ...error) (picked error) {
	for _, err := range errs {
		if judge(settled{}, err).sort > judge(settled{}, picked).sort {
			picked = err
		}
	}
	return picked
}

// setConditions sets all three conditions, as kstatus reads them, and returns Ready.
func (v *verdict) setConditions(status *v1alpha1.Status, generation int64) metav1.Condition {
	const maxMessageBytes = 4096
	set := func(name string, holds bool) {
		condition := metav1.Condition{Type: name, Status: metav1.ConditionFalse, ObservedGeneration: generation, Reason: v.reason}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		if holds || name == v1alpha1.ConditionReady {
			condition.Message = clip(v.message, maxMessageBytes)
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	status.ObservedGeneration = generation
	set(v1alpha1.ConditionReady, v.sort == sortReady)
	set(v1alpha1.ConditionReconciling, v.sort == sortWaiting || v.sort == sortRetry)
	set(v1alpha1.ConditionStalled, v.sort == sortStalled)
	return *meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
}

func (v *verdict) eventType() string {
	ailments := []string{reasonCassandraUnavailable, reasonKafkaUnavailable, reasonLoginRefused, reasonCrashing, reasonUnschedulable, reasonNoImage}
	if v.sort >= sortRetry || slices.Contains(ailments, v.reason) {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

func clip(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
