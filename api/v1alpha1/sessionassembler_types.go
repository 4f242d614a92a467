package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SessionAssembler joins the fragments of each session, and emits one event when the session is over.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.workers.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=widerow,shortName=session;sessions
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Restatement",type=string,JSONPath=`.status.restatement`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +widerow:guide:title="Sessions",page=sessions.md
type SessionAssembler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SessionAssemblerSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// SessionAssemblerSpec describes how fragments become sessions.
//
// +kubebuilder:validation:XValidation:rule="self.input.streamRef.name != self.outputRef.name",message="must name another stream than input.streamRef",fieldPath=".outputRef"
type SessionAssemblerSpec struct {
	WorkloadSpec `json:",inline"`

	// Input gives the fragments. Those with the same value in their stream's keyField belong together.
	Input Input `json:"input"`

	// OutputRef names the EventStream that the sessions go to.
	OutputRef Reference `json:"outputRef"`

	// InactivityGap closes a session that has no fragment for longer than this.
	// +kubebuilder:default="30m"
	// +optional
	InactivityGap Duration `json:"inactivityGap,omitempty"`

	// MaxDuration closes a session whose next fragment comes later than this after its first.
	// +kubebuilder:default="24h"
	// +optional
	MaxDuration Duration `json:"maxDuration,omitempty"`

	// MaxFragments closes a session that has this many fragments.
	// +kubebuilder:default=10000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxFragments int32 `json:"maxFragments,omitempty"`

	// CloseWhen closes a session with the first fragment for which it is true.
	// +optional
	CloseWhen Expression `json:"closeWhen,omitempty"`

	// AllowedLateness is how far a fragment may be behind its partition's watermark. Later ones are rejected.
	// Every session waits this long for them before it is emitted.
	// +kubebuilder:default="1m"
	// +optional
	AllowedLateness Delay `json:"allowedLateness,omitempty"`

	// Fields are what a session says of its fragments.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Fields []SessionField `json:"fields,omitempty"`

	// PartitionMemory is the memory for the open sessions of each input partition, from 64Ki to 1Gi. The rest wait in the store.
	// The default is such that one worker can hold every partition.
	// +optional
	PartitionMemory *resource.Quantity `json:"partitionMemory,omitempty"`

	// Compaction clears deleted fragments from Cassandra's disks, through the Backend's compaction driver.
	// +kubebuilder:default={}
	// +optional
	Compaction SessionCompaction `json:"compaction,omitzero"`
}

// SessionFieldType says how a field combines fragments.
//
// +kubebuilder:validation:Enum=first;last;min;max;sum;count;collect;activeTime;group
type SessionFieldType string

// The types of a session's fields.
const (
	SessionFirst      SessionFieldType = "first"
	SessionLast       SessionFieldType = "last"
	SessionMin        SessionFieldType = "min"
	SessionMax        SessionFieldType = "max"
	SessionSum        SessionFieldType = "sum"
	SessionCount      SessionFieldType = "count"
	SessionCollect    SessionFieldType = "collect"
	SessionActiveTime SessionFieldType = "activeTime"
	SessionGroup      SessionFieldType = "group"
)

// SessionField is a member of an emitted session.
//
// +kubebuilder:validation:XValidation:rule="!(self.name in ['id', 'timestamp', 'tenant', 'key', 'end', 'durationSeconds', 'fragments', 'closedBy'])",message="every session has id, timestamp, tenant, key, end, durationSeconds, fragments and closedBy; choose another name, and set field"
// +kubebuilder:validation:XValidation:rule="self.type == 'group' || !has(self.fields)",message="only a field of type group takes fields"
type SessionField struct {
	SessionValue `json:",inline"`

	// Fields are what a group says of the fragments that have each of its values.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(f, f.type != 'group')",message="groups have one level; declare this one beside its parent"
	// +kubebuilder:validation:XValidation:rule="self.all(f, !(f.name in ['key', 'timestamp']))",message="every object of a group has key and timestamp; choose another name, and set field"
	// +optional
	Fields []SessionValue `json:"fields,omitempty"`
}

// SessionValue is what a field of a session, or of a group, is made from.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.field) && has(self.expression))",message="set field or expression, not both"
// +kubebuilder:validation:XValidation:rule="self.type == 'activeTime' || !has(self.idleAfter)",message="only a field of type activeTime takes idleAfter"
type SessionValue struct {
	// Name is the member's name.
	Name Name `json:"name"`

	// Type says how fragments are combined.
	Type SessionFieldType `json:"type"`

	// Field holds the input, and defaults to Name. A count or an activeTime without it takes every fragment.
	// +optional
	Field FieldPath `json:"field,omitempty"`

	// Expression computes the input, in place of Field.
	// +optional
	Expression Expression `json:"expression,omitempty"`

	// Filter leaves out of this field the fragments for which it is not true.
	// +optional
	Filter Expression `json:"filter,omitempty"`

	// IdleAfter is the longest gap between fragments that an activeTime counts. It defaults to 30s.
	// +optional
	IdleAfter Duration `json:"idleAfter,omitempty"`
}

// SessionCompaction schedules the major compaction of a SessionAssembler's tables.
type SessionCompaction struct {
	// Schedule is a cron schedule, in UTC.
	// +kubebuilder:default="0 3 * * *"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Schedule string `json:"schedule,omitempty"`
}

// CommonStatus implements Resource.
func (s *SessionAssembler) CommonStatus() *Status { return &s.Status.Status }

// CommonSpec implements Workload.
func (s *SessionAssembler) CommonSpec() *WorkloadSpec { return &s.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (s *SessionAssembler) WorkloadStatus() *WorkloadStatus { return &s.Status }

// StreamRefs implements Workload.
func (s *SessionAssembler) StreamRefs() []Reference {
	return []Reference{s.Spec.Input.StreamRef, s.Spec.OutputRef}
}

// SessionAssemblerList is a list of session assemblers.
//
// +kubebuilder:object:root=true
type SessionAssemblerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SessionAssembler `json:"items"`
}
