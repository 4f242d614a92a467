package children

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/workload"
)

// compactionJob is the name of the job that a Description's Compaction asks for.
const compactionJob = "compaction"

// keptJobs is how many ended Jobs of each outcome a CronJob keeps. Those that users create from it count,
// so with only one, a scheduled run beside theirs could delete it before `kubectl wait` sees its end.
const keptJobs = 2

const (
	programFolder = "/opt/widerow"
	loginFolder   = "/etc/widerow/jmx"
	// nodetoolUser is `cassandra` in the official image, which would start as root.
	nodetoolUser = 999
)

// Scheduled is one of a workload's jobs.
type Scheduled struct {
	Name string
	// CronJob is nil for a compaction where the Backend has no driver.
	CronJob *batchv1.CronJob
}

// Jobs are all that a workload runs on a schedule.
func (p Pods) Jobs(d workload.Definition, spec *v1alpha1.WorkloadSpec, description workload.Description) []Scheduled {
	var jobs []Scheduled
	for _, job := range description.Jobs {
		jobs = append(jobs, Scheduled{job.Name, p.CronJob(d, spec, job)})
	}
	if asked := description.Compaction; asked != nil {
		jobs = append(jobs, Scheduled{compactionJob, p.compaction(d, spec, asked.Schedule)})
	}
	return jobs
}

// CronJob runs one of a workload's own jobs.
func (p Pods) CronJob(d workload.Definition, spec *v1alpha1.WorkloadSpec, job workload.Job) *batchv1.CronJob {
	if job.Parts <= 1 {
		return p.cronJob(d, spec, job.Name, job.Schedule, "job", job.Name)
	}
	// Kubernetes gives that variable to the containers of an Indexed Job.
	cronJob := p.cronJob(d, spec, job.Name, job.Schedule, "job", job.Name, "--part=$(JOB_COMPLETION_INDEX)")
	parts, indexed := int32(job.Parts), &cronJob.Spec.JobTemplate.Spec
	indexed.CompletionMode, indexed.Completions, indexed.Parallelism = new(batchv1.IndexedCompletion), &parts, &parts
	// A part that keeps failing does not end the others.
	indexed.BackoffLimit, indexed.BackoffLimitPerIndex = nil, indexed.BackoffLimit
	return cronJob
}

func (p Pods) compaction(d workload.Definition, spec *v1alpha1.WorkloadSpec, schedule string) *batchv1.CronJob {
	driver := p.Backend.Spec.Cassandra.Compaction
	if driver == nil {
		return nil
	}
	// The workers' memory is for their sessions, and a node compacts with its own.
	light := spec.DeepCopy()
	light.Workers.Resources = corev1.ResourceRequirements{}
	cronJob := p.cronJob(d, light, compactionJob, schedule, "compact")
	job := &cronJob.Spec.JobTemplate.Spec
	job.BackoffLimit = new(int32(0)) // a retry would compact the healthy nodes again
	if container := &job.Template.Spec.Containers[0]; driver.ManagementAPI != nil {
		container.Args = append(container.Args, fmt.Sprint("--management-api=", driver.ManagementAPI.Port))
	} else {
		p.withNodetool(&job.Template, driver.Nodetool)
	}
	return cronJob
}

// withNodetool moves a pod's program into the image that has nodetool.
func (p Pods) withNodetool(template *corev1.PodTemplateSpec, nodetool *v1alpha1.Nodetool) {
	const program = programFolder + "/widerow"
	container := &template.Spec.Containers[0]
	install := container.DeepCopy()
	install.Name, install.Args = "install", []string{"compact", "install", program}
	install.VolumeMounts = []corev1.VolumeMount{{Name: "program", MountPath: programFolder}}
	template.Spec.InitContainers = []corev1.Container{*install}
	mount(template, "program", programFolder, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

	container.Image, container.ImagePullPolicy, container.Command = nodetool.Image, "", []string{program}
	container.Args = append(container.Args, fmt.Sprint("--nodetool=", nodetool.Port))
	container.SecurityContext.RunAsUser = new(int64(nodetoolUser))
	// In memory, as nodetool's password file goes there.
	mount(template, "tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	container.VolumeMounts[len(container.VolumeMounts)-1].ReadOnly = false
	if nodetool.Username != nil {
		container.Args = append(container.Args, "--login="+loginFolder)
		mount(template, "jmx", loginFolder, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: names.JMX(p.Backend.Name)}})
	}
}

// jobTemplate runs a command once, on the nodes that the workload's workers may use.
func (p Pods) jobTemplate(d workload.Definition, placement v1alpha1.Pod, args ...string) corev1.PodTemplateSpec {
	template := p.workloadTemplate(d, "job", sameNodes(placement), args...)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return template
}

// sameNodes leaves out the rules that spread pods apart, which would leave a job no node.
func sameNodes(placement v1alpha1.Pod) v1alpha1.Pod {
	affinity := placement.Affinity
	placement.Affinity, placement.TopologySpreadConstraints = nil, nil
	if affinity != nil && affinity.NodeAffinity != nil {
		placement.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	return placement
}

func (p Pods) cronJob(d workload.Definition, spec *v1alpha1.WorkloadSpec, name, schedule string, args ...string) *batchv1.CronJob {
	// Under Forbid, a pod that can never start would block every later run if there were no deadline.
	job := batchv1.JobSpec{BackoffLimit: new(int32(2)), ActiveDeadlineSeconds: new(int64(6 * 60 * 60)), Template: p.jobTemplate(d, p.placementOf(spec), args...)}
	cronJob := cronJobOf(ownerOf(d).meta(names.CronJob(d.Kind, d.Name, name), "job"), spread(schedule, d.Namespace+"/"+d.String()), spec.Suspend, job)
	// It is suspended while it has nothing to do. With no deadline it would then make up for its last time at once, and not keep to the schedule.
	cronJob.Spec.StartingDeadlineSeconds = new(int64(60))
	return cronJob
}

func cronJobOf(meta metav1.ObjectMeta, schedule string, suspend bool, job batchv1.JobSpec) *batchv1.CronJob {
	return &batchv1.CronJob{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"},
		ObjectMeta: meta,
		Spec: batchv1.CronJobSpec{
			Schedule:                   schedule,
			TimeZone:                   new("Etc/UTC"),
			Suspend:                    &suspend,
			ConcurrencyPolicy:          batchv1.ForbidConcurrent,
			JobTemplate:                batchv1.JobTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: job.Template.Labels}, Spec: job},
			SuccessfulJobsHistoryLimit: new(int32(keptJobs)),
			FailedJobsHistoryLimit:     new(int32(keptJobs)),
		},
	}
}

// spread gives a schedule of every so many minutes an offset that follows from a name, so that not all workloads' jobs start at once.
// A schedule that names its minutes keeps them.
func spread(schedule, name string) string {
	minutes, rest, _ := strings.Cut(strings.TrimSpace(schedule), " ")
	step, stepped := strings.CutPrefix(minutes, "*/")
	period, err := strconv.Atoi(step)
	if !stepped || err != nil || period < 2 || 60%period != 0 {
		return schedule
	}
	return fmt.Sprintf("%d-59/%d %s", crc32.ChecksumIEEE([]byte(name))%uint32(period), period, rest)
}
