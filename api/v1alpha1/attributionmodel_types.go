package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AttributionModel shares out each conversion among the touches that led to it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=widerow,shortName=attribution
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AttributionModel struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AttributionModelSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// AttributionModelSpec describes how conversions are credited.
type AttributionModelSpec struct {
	WorkloadSpec `json:",inline"`

	// OutputRef names the EventStream that the credits go to.
	OutputRef Reference `json:"outputRef"`
}

// CommonStatus implements Resource.
func (a *AttributionModel) CommonStatus() *Status { return &a.Status.Status }

// CommonSpec implements Workload.
func (a *AttributionModel) CommonSpec() *WorkloadSpec { return &a.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (a *AttributionModel) WorkloadStatus() *WorkloadStatus { return &a.Status }

// StreamRefs implements Workload.
func (a *AttributionModel) StreamRefs() []Reference {
	return []Reference{a.Spec.OutputRef}
}

// AttributionModelList is a list of attribution models.
//
// +kubebuilder:object:root=true
type AttributionModelList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AttributionModel `json:"items"`
}
