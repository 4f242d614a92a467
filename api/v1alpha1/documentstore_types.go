package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DocumentStore keeps documents of which each source writes its own part.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.workers.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=widerow,shortName=document;documents
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +widerow:guide:title="Document stores",page=documents.md
type DocumentStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DocumentStoreSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// DocumentStoreSpec describes a document store.
type DocumentStoreSpec struct {
	WorkloadSpec `json:",inline"`

	// Sources are the systems that write parts, in order of priority.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Sources []DocumentSource `json:"sources"`

	// Fields give the rules of those fields that are not merged by priority.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Fields []DocumentField `json:"fields,omitempty"`
}

// DocumentSource is a system that knows part of each document.
//
// +kubebuilder:validation:XValidation:rule="has(self.input) || !has(self.idField)",message="idField is read from the events of an input; set input, or remove idField"
type DocumentSource struct {
	// Name is the source's name in URLs and results.
	Name Name `json:"name"`

	// ExpireAfter is how long after its arrival a write still counts. If unset, it does for ever.
	// +optional
	ExpireAfter Duration `json:"expireAfter,omitempty"`

	// Input gives events, each of which replaces the source's part of one document, as of the event's time.
	// +optional
	Input *Input `json:"input,omitempty"`

	// IDField holds the document's id in the input's events. It defaults to id.
	// +optional
	IDField FieldPath `json:"idField,omitempty"`
}

// MergeRule says which sources give a field its value.
//
// +kubebuilder:validation:Enum=priority;latest;union
type MergeRule string

// The rules.
const (
	// MergePriority takes the first source that has the field.
	MergePriority MergeRule = "priority"
	// MergeLatest takes the source that knew the field last.
	MergeLatest MergeRule = "latest"
	// MergeUnion takes the distinct elements of every source's array.
	MergeUnion MergeRule = "union"
)

// DocumentField gives a field a rule.
type DocumentField struct {
	// Name is the field. With a dotted path, the objects on the way are merged member by member.
	Name FieldPath `json:"name"`

	// Rule says which sources give the field its value.
	// +kubebuilder:default=priority
	// +optional
	Rule MergeRule `json:"rule,omitempty"`
}

// CommonStatus implements Resource.
func (d *DocumentStore) CommonStatus() *Status { return &d.Status.Status }

// CommonSpec implements Workload.
func (d *DocumentStore) CommonSpec() *WorkloadSpec { return &d.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (d *DocumentStore) WorkloadStatus() *WorkloadStatus { return &d.Status }

// StreamRefs implements Workload.
func (d *DocumentStore) StreamRefs() (refs []Reference) {
	for _, source := range d.Spec.Sources {
		if source.Input != nil {
			refs = append(refs, source.Input.StreamRef)
		}
	}
	return refs
}

// DocumentStoreList is a list of document stores.
//
// +kubebuilder:object:root=true
type DocumentStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DocumentStore `json:"items"`
}
