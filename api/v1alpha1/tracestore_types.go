package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TraceStore keeps spans from Zipkin and OpenTelemetry clients, and serves Zipkin's API.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.workers.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=widerow,shortName=trace;traces
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +widerow:guide:title="Trace stores",page=traces.md
type TraceStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec TraceStoreSpec `json:"spec,omitzero"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// TraceStoreSpec describes a trace store.
type TraceStoreSpec struct {
	WorkloadSpec `json:",inline"`

	// Retention is how long after its arrival a span is kept. If unset, it is for ever.
	// +optional
	Retention Duration `json:"retention,omitempty"`

	// IndexedTags are the tags that a search can start from, and whose values are offered for completion.
	// The tag "error" always is. Other tags can be searched too, more slowly.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	IndexedTags []string `json:"indexedTags,omitempty"`

	// SampleRate is the share of traces that are kept, from "0" to "1". A trace's id decides, so it is kept whole or not at all.
	// +kubebuilder:default="1"
	// +optional
	SampleRate Share `json:"sampleRate,omitempty"`

	// Partitions is the number of writers, and so the most workers that can share the work. It is fixed once spans are stored.
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	// +optional
	Partitions int32 `json:"partitions,omitempty"`
}

// Share is a number from 0 to 1, as text, such as "0.25".
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Pattern=`^(0|0?[.][0-9]+|1([.]0+)?)$`
type Share string

// CommonStatus implements Resource.
func (t *TraceStore) CommonStatus() *Status { return &t.Status.Status }

// CommonSpec implements Workload.
func (t *TraceStore) CommonSpec() *WorkloadSpec { return &t.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (t *TraceStore) WorkloadStatus() *WorkloadStatus { return &t.Status }

// StreamRefs implements Workload.
func (t *TraceStore) StreamRefs() []Reference { return nil }

// TraceStoreList is a list of trace stores.
//
// +kubebuilder:object:root=true
type TraceStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TraceStore `json:"items"`
}
