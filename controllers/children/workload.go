package children

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/names"
	"github.com/widerow/widerow/internal/workload"
)

// DefinitionKey holds, in the ConfigMap of a stream or a workload, the last spec that was put in force.
// Workers and the API's catalog are made from that, so a later mistake in the resource does not reach them.
const DefinitionKey = "definition.json"

// Stream is the ConfigMap of a stream whose topics exist.
func Stream(s workload.Stream) *corev1.ConfigMap {
	return definitionMap(owner{KindStream, s.Namespace, s.Name}, encode(s))
}

// Definition is the ConfigMap of a workload that has been provisioned.
func Definition(d workload.Definition) *corev1.ConfigMap {
	configMap := definitionMap(ownerOf(d), encode(d))
	configMap.Labels[LabelKeyspace] = d.Keyspace()
	return configMap
}

func ownerOf(d workload.Definition) owner { return owner{d.Kind, d.Namespace, d.Name} }

func definitionMap(o owner, definition []byte) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: o.meta(names.Member(o.kind, o.name), "definition"),
		Data:       map[string]string{DefinitionKey: string(definition)},
	}
}

// Workers is a workload's Deployment. Its pods roll when the definition changes, and not when spec only scales them.
func (p Pods) Workers(d workload.Definition, spec *v1alpha1.WorkloadSpec) *appsv1.Deployment {
	template := p.workloadTemplate(d, "worker", spec.Workers.Pod, "worker")
	return deployment(ownerOf(d), names.Member(d.Kind, d.Name), replicas(spec), template)
}

func replicas(spec *v1alpha1.WorkloadSpec) int32 {
	switch {
	case spec.Suspend:
		return 0
	case spec.Workers.Replicas != nil:
		return *spec.Workers.Replicas
	case spec.Workers.Autoscaling != nil:
		return spec.Workers.Autoscaling.MinReplicas
	}
	return 1
}

// CronJob runs one of a workload's jobs, on the nodes that its workers may use.
func (p Pods) CronJob(d workload.Definition, spec *v1alpha1.WorkloadSpec, job workload.Job) *batchv1.CronJob {
	// Rules that spread the workers apart would leave a job no node.
	placement := spec.Workers.Pod
	placement.Affinity, placement.TopologySpreadConstraints = nil, nil
	if affinity := spec.Workers.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		placement.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	template := p.workloadTemplate(d, "job", placement, "job", job.Name)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.CronJob{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"},
		ObjectMeta: ownerOf(d).meta(names.CronJob(d.Kind, d.Name, job.Name), "job"),
		Spec: batchv1.CronJobSpec{
			Schedule:          job.Schedule,
			TimeZone:          new("Etc/UTC"),
			Suspend:           new(spec.Suspend),
			ConcurrencyPolicy: batchv1.ForbidConcurrent,
			// Under Forbid, a pod that can never start would otherwise block every later run.
			JobTemplate: batchv1.JobTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: template.Labels},
				Spec:       batchv1.JobSpec{BackoffLimit: new(int32(2)), ActiveDeadlineSeconds: new(int64(6 * 60 * 60)), Template: template},
			},
			SuccessfulJobsHistoryLimit: new(int32(1)),
			FailedJobsHistoryLimit:     new(int32(2)),
		},
	}
}

func (p Pods) workloadTemplate(d workload.Definition, component string, placement v1alpha1.Pod, args ...string) corev1.PodTemplateSpec {
	template := p.template(ownerOf(d), component, placement, append(args, "--definition="+definitionFolder+"/"+DefinitionKey)...)
	template.Annotations["widerow.dev/definition-revision"] = Revision(d)
	mount(&template, "definition", definitionFolder, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: names.Member(d.Kind, d.Name)}},
	})
	return template
}
