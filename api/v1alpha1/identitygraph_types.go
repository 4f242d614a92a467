package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IdentityGraph links two sorts of id, such as cookies and customers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.workers.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=widerow,shortName=graph
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Restatement",type=string,JSONPath=`.status.restatement`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +widerow:guide:title="Identity graphs",page=identity.md
type IdentityGraph struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec IdentityGraphSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// IdentityGraphSpec describes a graph.
//
// +kubebuilder:validation:XValidation:rule="self.left.name != self.right.name",message="the two sides need different names",fieldPath=".right.name"
type IdentityGraphSpec struct {
	WorkloadSpec `json:",inline"`

	// Input gives the events that link ids.
	Input Input `json:"input"`

	// Left is one sort of id. An event that has an id of each side links the two.
	Left Side `json:"left"`

	// Right is the other sort of id.
	Right Side `json:"right"`

	// BlockedValues are ids that link nothing, on either side, besides the usual junk such as "undefined".
	// Case, and white space and quotes at the ends, do not matter. A change applies to stored edges too.
	// +listType=set
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	BlockedValues []string `json:"blockedValues,omitempty"`

	// MaxDegree is the default for both sides' maxDegree.
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MaxDegree int32 `json:"maxDegree,omitempty"`

	// Retention is how long after its arrival an event still links its ids. If unset, it does for ever.
	// +optional
	Retention Duration `json:"retention,omitempty"`
}

// Side is one of a graph's two sorts of id.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.field) && has(self.expression))",message="set field or expression, not both"
type Side struct {
	// Name is the side's name in URLs and results.
	Name Name `json:"name"`

	// Field holds the id, and defaults to Name.
	// +optional
	Field FieldPath `json:"field,omitempty"`

	// Expression computes the id, in place of Field.
	// +optional
	Expression Expression `json:"expression,omitempty"`

	// MaxDegree is the most neighbours that an id of this side may have. One with more is a hub, and joins no one.
	// A change applies to stored edges too.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MaxDegree int32 `json:"maxDegree,omitempty"`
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

// Dependencies implements Dependent.
func (g *IdentityGraph) Dependencies() Dependencies { return Dependencies{UpstreamOf: g.StreamRefs()} }

// IdentityGraphList is a list of identity graphs.
//
// +kubebuilder:object:root=true
type IdentityGraphList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []IdentityGraph `json:"items"`
}
