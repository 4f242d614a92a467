package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IdentityGraph links two sorts of id, such as cookies and customers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=widerow,shortName=graph
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type IdentityGraph struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec IdentityGraphSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// IdentityGraphSpec describes a graph.
type IdentityGraphSpec struct {
	WorkloadSpec `json:",inline"`

	// Input gives the events that link ids.
	Input Input `json:"input"`
}

// CommonStatus implements Resource.
func (g *IdentityGraph) CommonStatus() *Status { return &g.Status.Status }

// CommonSpec implements Workload.
func (g *IdentityGraph) CommonSpec() *WorkloadSpec { return &g.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (g *IdentityGraph) WorkloadStatus() *WorkloadStatus { return &g.Status }

// StreamRefs implements Workload.
func (g *IdentityGraph) StreamRefs() []Reference {
	return []Reference{g.Spec.Input.StreamRef}
}

// IdentityGraphList is a list of identity graphs.
//
// +kubebuilder:object:root=true
type IdentityGraphList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IdentityGraph `json:"items"`
}
