package controllers_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gocql/gocql"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/testutil/testbed"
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

	keyspace = names.HistoryKeyspace(s.name)
	run("ALTER TABLE KS.resources WITH default_time_to_live = 60")
	await("default_time_to_live FROM system_schema.tables WHERE keyspace_name = ?", `"default_time_to_live": 0`)
	keyspace = s.sales.Status.Keyspace

	run("ALTER TABLE KS.hours ADD note text")
	run("ALTER TABLE KS.hours WITH default_time_to_live = 60 AND gc_grace_seconds = 0 AND bloom_filter_fp_chance = 0.5")
	await("default_time_to_live, gc_grace_seconds, bloom_filter_fp_chance"+ofHours, `"default_time_to_live": 0, "gc_grace_seconds": 10800, "bloom_filter_fp_chance": 0.5`)
	s.awaitEvent("StorageAltered", "sales")
	run("DROP TABLE KS.hours")
	message := s.await(s.sales, stalled, "StorageChanged")
	s.eventually(func() error {
		if _, body := served.call(served.admin, salesPath, ""); !strings.Contains(body, "dropped or emptied hours") {
			return fmt.Errorf("a query answers %s", body)
		}
		return nil
	})
	s.acceptLoss(message)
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
	awaitRisk := func(resource v1alpha1.Resource, want string) {
		s.t.Helper()
		s.eventually(func() error {
			must(s.t, s.Get(s.t.Context(), client.ObjectKeyFromObject(resource), resource))
			if got := meta.FindStatusCondition(resource.CommonStatus().Conditions, v1alpha1.ConditionDurable); (got == nil) != (want == "") || got != nil && !strings.Contains(got.Message, want) {
				return fmt.Errorf("the risk is %+v, want %q", got, want)
			}
			return nil
		})
	}
	awaitRisk(s.sales, "commitlog_sync")
	s.change(s.backend, "kafka: {replicationFactor: 3}")
	awaitRisk(s.orders, "Raise it to 3")
	s.change(s.backend, "kafka: {replicationFactor: 1}")
	awaitRisk(s.orders, "")

	run("ALTER KEYSPACE " + names.HistoryKeyspace(s.name) + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
	s.change(s.backend, "cassandra: {replication: {datacenter1: 1}}")
	awaitDrift("nodetool repair --full " + names.HistoryKeyspace(s.name))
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

// acceptLoss does what the message of a stalled cube says.
func (s *shop) acceptLoss(message string) {
	s.t.Helper()
	found := regexp.MustCompile(`spec.acceptLoss to ("[^"]+")`).FindStringSubmatch(message)
	if found == nil {
		s.t.Fatalf("nothing can be accepted in %q", message)
	}
	s.change(s.sales, "acceptLoss: "+found[1])
}
