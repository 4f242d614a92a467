package controllers_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gocql/gocql"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/testbed"
)

func storageDrift(s *shop) {
	served := s.open()
	driver := gocql.NewCluster(testbed.Cassandra(s.t))
	driver.Timeout, driver.Consistency = deletionDeadline*4, gocql.One
	session, err := driver.CreateSession()
	must(s.t, err)
	defer session.Close()
	keyspace := s.sales.Status.Keyspace
	run := func(statement string) { must(s.t, session.Query(strings.ReplaceAll(statement, "KS", keyspace)).Exec()) }
	await := func(selection, want string) {
		s.t.Helper()
		s.eventually(func() error {
			var got string
			if err := session.Query("SELECT JSON "+selection, keyspace).Scan(&got); err != nil || !strings.Contains(got, want) {
				return fmt.Errorf("%s gives %s, want %s (%w)", selection, got, want, err)
			}
			return nil
		})
	}
	const ofHours, ofKeyspace = " FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'hours'", "replication FROM system_schema.keyspaces WHERE keyspace_name = ?"

	run("ALTER TABLE KS.hours ADD note text")
	run("ALTER TABLE KS.hours WITH default_time_to_live = 60 AND gc_grace_seconds = 0 AND bloom_filter_fp_chance = 0.5")
	await("default_time_to_live, gc_grace_seconds, bloom_filter_fp_chance"+ofHours, `"default_time_to_live": 0, "gc_grace_seconds": 10800, "bloom_filter_fp_chance": 0.5`)
	s.awaitEvent("StorageAltered", "sales")
	run("DROP TABLE KS.hours")
	await("table_name"+ofHours, "hours")
	s.await(s.sales, ready, "Ready")
	served.expect(served.admin, salesPath, "", http.StatusOK, "rows")

	awaitDrift := func(want string) {
		s.t.Helper()
		s.eventually(func() error {
			if got := get[v1alpha1.CubeDefinition](s.namespace, "sales").Status.StorageDrift; !strings.Contains(got, want) {
				return fmt.Errorf("the drift is %q, want %q", got, want)
			}
			return nil
		})
	}
	s.change(s.backend, "cassandra: {replication: {datacenter1: 2}}")
	awaitDrift(`2 replicas in "datacenter1", which has 1 nodes`)
	s.change(s.backend, "cassandra: {replication: {datacenter1: 1, misspelt: 1}}")
	awaitDrift(`"misspelt", which has 0 nodes`)
	await(ofKeyspace, `"datacenter1": "1"}`)
	s.await(s.sales, ready, "Ready")

	run("ALTER TABLE KS.hours DROP value")
	s.mentions(s.await(s.sales, stalled, "Misfit"), "other columns")
}

func ailingPods(s *shop) {
	s.open()
	s.slowPods.Store(true)
	template := s.workers().Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "ailing", Labels: template.Labels}, Spec: template.Spec}
	must(s.t, s.Create(s.t.Context(), pod))
	workers := s.workers()
	workers.Status = appsv1.DeploymentStatus{ObservedGeneration: workers.Generation, Replicas: 1, UpdatedReplicas: 1, UnavailableReplicas: 1}
	must(s.t, s.Status().Update(s.t.Context(), workers))

	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu"}}
	must(s.t, s.Status().Update(s.t.Context(), pod))
	s.mentions(s.await(s.sales, reconciling, "Unschedulable"), "Insufficient cpu")
	pod.Status.Conditions, pod.Status.ContainerStatuses = nil, []corev1.ContainerStatus{{
		Name: "worker", LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}},
	}}
	must(s.t, s.Status().Update(s.t.Context(), pod))
	s.mentions(s.await(s.sales, reconciling, "Crashing"), "limits.memory")
	s.awaitEvent("Crashing", "sales")
	s.wantMetric("widerow_resource_ready", "cube/sales", 0)
}
