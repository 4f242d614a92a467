//go:build e2e

// Package e2e tries the whole product on a cluster with a real kubelet. `make e2e` runs it.
package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const workers = "app.kubernetes.io/component=worker"

func TestCube(t *testing.T) {
	c := newCluster(t)
	lines, published := c.readEdits()
	c.install()
	defer c.explainFailure()
	c.apply()

	t.Log("loading, through a forced deletion, a crash and scaling")
	l := c.newLoad(lines, 200)
	l.forceDeleteWorker()
	l.crashWorker()
	l.scaleToThree()
	l.finish()
	if t.Logf("the load spanned %d flushes", l.flushes()); l.flushes() < 10 {
		t.Error("that is too few")
	}
	c.checkTables(lines, published)

	t.Log("rolling up")
	c.kubectl("create", "job", "rollup-now", "--from=cronjob/edits-cube-rollup")
	c.kubectl("wait", "--for=condition=Complete", "job/rollup-now", timeout)
	c.checkTables(lines, published)

	t.Log("adding a metric while events flow")
	c.addMetric(len(lines))

	t.Log("replacing the chart with the kustomize base, and deleting the data")
	c.switchToKustomize()
	c.deleteData()
}

func (c *cluster) install() {
	c.t.Cleanup(func() { c.run("helm", "uninstall", "widerow", "--ignore-not-found") })
	// The CRDs outlive a release, so those of an earlier run are taken over.
	c.run("helm", "install", "widerow", "../../charts/widerow", "--wait", timeout, "--take-ownership",
		"--set", "image.repository="+imageRepository, "--set", "image.tag="+imageTag, "--set", "watchNamespaces={"+c.namespace+"}")
}

func (c *cluster) apply() {
	c.kubectl("apply", "-f", "../../config/samples/wikipedia.yaml", "-f", "../../config/samples/kind/backend.yaml")
	c.startAgent()
	c.kubectl("wait", "--for=condition=Ready", "backend/default", "eventstream/edits", "cube/edits", timeout)
	c.readToken()
	c.query("metrics=edits")
	if status, answer := c.request(http.MethodGet, "/v1/cubes/edits/query", "guess", nil); status != http.StatusUnauthorized {
		c.t.Errorf("a wrong token got %d %s", status, answer)
	}
	c.t.Log("\n" + c.kubectl("get", "widerow,pods,cronjobs"))
}

// soleWorker waits until one pod other than the given one holds every writer.
func (l *load) soleWorker(other string, reserve int) (pod string) {
	const partitions = 8
	l.flowUntil("one worker holds every writer", reserve, func(s state) bool {
		for pod = range s.owners {
			if pod != other && s.owners[pod] == partitions {
				return true
			}
		}
		return false
	})
	return pod
}

func (l *load) forceDeleteWorker() {
	pod := l.soleWorker("", 190)
	l.flowUntil("two flushes are committed", 170, func(state) bool { return l.flushes() >= 2 })
	l.leaveUncommitted(155)
	committed := l.state().committed
	l.kubectl("delete", "pod", pod, "--force", "--grace-period=0")
	if l.t.Logf("deleted %s with %d of %d events committed", pod, committed, l.acknowledged); committed >= l.acknowledged {
		l.t.Fatal("the deletion met no uncommitted events")
	}
	l.soleWorker(pod, 130)
}

// crashWorker goes further than a forced deletion, whose SIGTERM leaves a worker time to commit.
func (l *load) crashWorker() {
	pod := l.soleWorker("", 130)
	l.kubectl("debug", pod, "--image="+agentImage, "--container=agent", "--target=worker", "--profile=restricted")
	l.flowUntil("the agent runs beside the worker", 115, func(state) bool {
		return l.field("pod/"+pod, ".status.ephemeralContainerStatuses[0].state.running") != ""
	})
	l.leaveUncommitted(100)
	before := l.state()
	// The agent dies with the worker, perhaps before it can report success.
	_, crashErr := l.try("", "kubectl", "exec", pod, "--container=agent", "--", "/agent", "crash")
	after := l.state()
	if l.t.Logf("crashed %s with %d of %d events committed", pod, after.committed, l.acknowledged); after.committed >= l.acknowledged {
		l.t.Fatal("the crash met no uncommitted events")
	}
	l.flowUntil("the next owner voids what the crashed one held", 60, func(s state) bool { return s.voids > before.voids })
	if code := l.field("pod/"+pod, ".status.containerStatuses[0].lastState.terminated.exitCode"); code != "2" {
		l.t.Fatalf("the worker's last exit status is %q, and the agent said %v", code, crashErr)
	}
}

func (l *load) scaleToThree() {
	l.kubectl("patch", "cube/edits", "--type=merge", "--patch", `{"spec": {"workers": {"replicas": 3}}}`)
	l.flowUntil("three workers hold writers", 20, func(s state) bool { return len(s.owners) == 3 })
	l.kubectl("wait", "--for=condition=Ready", "cube/edits", timeout)
	if got := l.field("cube/edits", ".status.replicas"); got != "3" {
		l.t.Errorf("the status has %s replicas", got)
	}
}

func (c *cluster) addMetric(earlier int) {
	during, after := c.generateEdits(time.Date(2015, 9, 14, 0, 0, 0, 0, time.UTC), 6000), c.generateEdits(time.Date(2015, 9, 15, 0, 0, 0, 0, time.UTC), 1000)
	l, old := c.newLoad(during, 60), c.kubectl("get", "pods", "-l", workers, "-o", "name")
	l.flowUntil("events flow", 50, func(state) bool { return len(l.batches) <= 54 })
	c.kubectl("patch", "cube/edits", "--type=json", "--patch", `[{"op": "add", "path": "/spec/metrics/-", "value": {"name": "later", "type": "count"}}]`)
	l.flowUntil("the workers are replaced", 4, func(state) bool {
		for pod := range strings.FieldsSeq(c.kubectl("get", "pods", "-l", workers, "-o", "name")) {
			if strings.Contains(old, pod) {
				return false
			}
		}
		return true
	})
	c.kubectl("wait", "--for=condition=Ready", "cube/edits", timeout)
	l.batches = [][][]byte{slices.Concat(l.batches...)}
	l.finish()
	c.send(eventsPath+"?wait=true", after)

	all := c.query("metrics=edits,later")
	edits, later := cell[int](c, all.Rows[0], "edits"), cell[int](c, all.Rows[0], "later")
	if edits != earlier+len(during)+len(after) || later <= len(after) || later >= len(during)+len(after) || len(all.Warnings) == 0 {
		c.t.Errorf("sent %d, %d and %d events before, during and after; got %d edits, %d later and warnings %v", earlier, len(during), len(after), edits, later, all.Warnings)
	}
	if got := cell[int](c, c.query("metrics=later&from=2015-09-15&to=2015-09-16").Rows[0], "later"); got != len(after) {
		c.t.Errorf("the new metric counts %d of the %d events sent after the change", got, len(after))
	}
}

// switchToKustomize shows that the resources outlive the chart, and that another operator takes them over as they run.
func (c *cluster) switchToKustomize() {
	pods := c.kubectl("get", "pods", "-l", workers, "-o", "name")
	c.run("helm", "uninstall", "widerow", "--wait", timeout)

	overlay := c.t.TempDir()
	c.must(os.CopyFS(filepath.Join(overlay, "config"), os.DirFS("../../config")))
	c.must(os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(`{namespace: `+c.namespace+`, nameSuffix: -`+c.namespace+`,
resources: [config/rbac, config/manager], images: [{name: localhost/widerow, newName: `+imageRepository+`, newTag: `+imageTag+`}]}`), 0o600))
	manifests := c.kubectl("kustomize", overlay)
	c.t.Cleanup(func() {
		_, err := c.try(manifests, "kubectl", "delete", "--ignore-not-found", "-f", "-")
		c.must(err)
	})
	c.kubectl("apply", "-k", overlay)

	c.kubectl("patch", "cube/edits", "--type=merge", "--patch", `{"spec": {"workers": {"replicas": 2}}}`)
	c.kubectl("wait", "--for=condition=Ready", "cube/edits", timeout)
	for pod := range strings.FieldsSeq(c.kubectl("get", "pods", "-l", workers, "-o", "name")) {
		if !strings.Contains(pods, pod) {
			c.t.Errorf("%s is new, though only the operator changed", pod)
		}
	}
}

func (c *cluster) deleteData() {
	keyspace := c.field("cube/edits", ".status.keyspace")
	for _, resource := range []string{"eventstream/edits", "cube/edits"} {
		c.kubectl("patch", resource, "--type=merge", "--patch", `{"spec": {"deletionPolicy": "Delete"}}`)
		c.kubectl("wait", "--for=jsonpath={.metadata.finalizers[0]}=widerow.dev/delete-data", resource, timeout)
	}
	c.kubectl("delete", "backend/default", "eventstream/edits", "cube/edits", timeout)
	if _, answer := c.request(http.MethodGet, "/checkpoints/"+keyspace, "", nil); !strings.Contains(string(answer), "does not exist") {
		c.t.Errorf("the keyspace is still there: %s", answer)
	}
	c.eventually("the children are gone", func() bool {
		return c.kubectl("get", "deployments,cronjobs,services,configmaps,secrets,roles", "-l", "app.kubernetes.io/managed-by=widerow", "-o", "name") == ""
	})
}
