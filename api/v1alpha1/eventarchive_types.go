package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// EventArchive keeps a stream's events by their own time, as Parquet, after the topic has dropped them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.workers.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=widerow,shortName=archive
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="metadata.name must have at most 63 characters and no dots"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagEvents`
// +kubebuilder:printcolumn:name="Keyspace",type=string,JSONPath=`.status.keyspace`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +widerow:guide:title="Archives",page=archive.md
type EventArchive struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EventArchiveSpec `json:"spec"`

	// +kubebuilder:default={}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`
}

// EventArchiveSpec describes an archive.
type EventArchiveSpec struct {
	WorkloadSpec `json:",inline"`

	// Input says which stream is kept.
	Input ArchiveInput `json:"input"`

	// Retention is how long an event is kept after its own time. Unset, it is kept for ever.
	// +optional
	Retention Duration `json:"retention,omitempty"`

	// Merge configures the job that merges small files and drops expired days.
	// +kubebuilder:default={}
	// +optional
	Merge ArchiveMerge `json:"merge,omitzero"`
}

// ArchiveInput names a stream. An archive keeps all of it, so there is no filter.
type ArchiveInput struct {
	// StreamRef names the EventStream.
	StreamRef Reference `json:"streamRef"`
}

// ArchiveMerge configures an archive's job.
type ArchiveMerge struct {
	// Schedule is a cron schedule, in UTC.
	// +kubebuilder:default="*/5 * * * *"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// GracePeriod is how long the files that a merge has replaced are kept for those who are reading them.
	// +kubebuilder:default="15m"
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`
}

// CommonStatus implements Resource.
func (a *EventArchive) CommonStatus() *Status { return &a.Status.Status }

// CommonSpec implements Workload.
func (a *EventArchive) CommonSpec() *WorkloadSpec { return &a.Spec.WorkloadSpec }

// WorkloadStatus implements Workload.
func (a *EventArchive) WorkloadStatus() *WorkloadStatus { return &a.Status }

// StreamRefs implements Workload.
func (a *EventArchive) StreamRefs() []Reference { return []Reference{a.Spec.Input.StreamRef} }

// EventArchiveList is a list of archives.
//
// +kubebuilder:object:root=true
type EventArchiveList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []EventArchive `json:"items"`
}
