//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var editsCube = target{resource: "cube/edits", kind: "cube", stream: "edits", writers: 8}

// cube follows a cube through its life, and ends by deleting every resource.
func (c *cluster) cube() {
	lines, published := c.readEdits()
	c.kubectl("apply", "-f", "../../config/samples/wikipedia.yaml")
	// No scheduled run may do the work of those that the test starts.
	c.kubectl("patch", "cube/edits", "--type=merge", "--patch", `{"spec": {"rollup": {"parallelism": 3, "schedule": "0 0 29 2 *"}}}`)
	c.kubectl("wait", "--for=condition=Ready", "eventstream/edits", "cube/edits", timeout)
	c.query("metrics=edits")
	if status, answer := c.request(http.MethodGet, "/v1/cubes/edits/query", "guess", nil); status != http.StatusUnauthorized {
		c.t.Errorf("a wrong token got %d %s", status, answer)
	}

	c.t.Log("loading, through a forced deletion, a crash and scaling")
	l := c.newLoad(editsCube, inBatches(lines, 200))
	l.forceDeleteWorker()
	l.crashWorker()
	l.scaleToThree()
	l.flowUntil("the load spans ten flushes", 1, func(state) bool { return l.flushes() >= 10 || len(l.batches) == 1 })
	l.batches = [][][]byte{slices.Concat(l.batches...)}
	l.finish()
	l.checkFlushes()
	c.checkTables(lines, published)

	c.t.Log("rolling up")
	c.rollUpInThreePods()
	c.checkTables(lines, published)

	c.t.Log("adding a metric while events flow")
	c.addMetric(len(lines))

	c.t.Log("replacing the chart with the kustomize base, and deleting the data")
	c.switchToKustomize()
	c.deleteData()
}

func (l *load) scaleToThree() {
	l.kubectl("patch", "cube/edits", "--type=merge", "--patch", `{"spec": {"workers": {"replicas": 3}}}`)
	l.flowUntil("three workers hold writers", 20, func(s state) bool { return len(s.owners) == 3 })
	l.kubectl("wait", "--for=condition=Ready", "cube/edits", timeout)
	if got := l.field("cube/edits", ".status.replicas"); got != "3" {
		l.t.Errorf("the status has %s replicas", got)
	}
}

func (c *cluster) rollUpInThreePods() {
	c.rollUp("rollup-now")
	c.wantOnlyDaysRead()
	c.rollUp("rollup-again") // which must leave the first Job there
	for _, job := range []string{"job/rollup-now", "job/rollup-again"} {
		if parts, failed := c.field(job, ".status.completedIndexes"), c.field(job, ".status.failed"); parts != "0-2" || failed != "" {
			c.t.Errorf("the parts %q of %s completed, and %q pods failed", parts, job, failed)
		}
	}
}

func (c *cluster) rollUp(job string) {
	c.kubectl("create", "job", job, "--from=cronjob/edits-cube-rollup")
	c.kubectl("wait", "--for=condition=Complete", "job/"+job, timeout)
	c.kubectl("wait", `--for=jsonpath={.status.jobs[?(@.name=="rollup")].lastJob}=`+job, "cube/edits", timeout)
}

func (c *cluster) wantOnlyDaysRead() {
	reads := func(table string) int {
		return call[int](c, http.MethodGet, "/reads/"+c.field("cube/edits", ".status.keyspace")+"/"+table, nil)
	}
	var staged, days int
	for range 5 { // Cassandra also counts the operator's look at every table, once in a resync
		staged, days = reads("staged"), reads("days")
		c.query("metrics=edits&from=2015-09-12&to=2015-09-13")
		if staged, days = reads("staged")-staged, reads("days")-days; staged == 0 && days > 0 {
			return
		}
	}
	c.t.Errorf("a query made %d reads of flushes and %d of days, so the parts have not covered every flush", staged, days)
}

func (c *cluster) addMetric(earlier int) {
	during := c.generateEdits(time.Date(2015, 9, 14, 0, 0, 0, 0, time.UTC), 6000)
	l, old := c.newLoad(editsCube, inBatches(during, 60)), c.kubectl("get", "pods", "-l", editsCube.workers(), "-o", "name")
	l.flowUntil("events flow", 50, func(state) bool { return len(l.batches) <= 54 })
	c.kubectl("patch", "cube/edits", "--type=json", "--patch", `[{"op": "add", "path": "/spec/metrics/-", "value": {"name": "later", "type": "count"}}]`)
	l.flowUntil("the workers are replaced", 4, func(state) bool {
		for pod := range strings.FieldsSeq(c.kubectl("get", "pods", "-l", editsCube.workers(), "-o", "name")) {
			if strings.Contains(old, pod) {
				return false
			}
		}
		return true
	})
	c.kubectl("wait", "--for=condition=Ready", "cube/edits", timeout)
	l.batches = [][][]byte{slices.Concat(l.batches...)}
	l.finish()
	c.settle("cube/edits")
	c.awaitRestated("cube/edits")

	all := c.query("metrics=edits,later")
	edits, later := cell[int](c, all.Rows[0], "edits"), cell[int](c, all.Rows[0], "later")
	if edits != earlier+len(during) || later != edits || len(all.Warnings) > 0 {
		c.t.Errorf("sent %d and %d events before and during the change; got %d edits, %d later and warnings %v", earlier, len(during), edits, later, all.Warnings)
	}
}

// switchToKustomize shows that the resources outlive the chart, and that another operator takes them over as they run.
func (c *cluster) switchToKustomize() {
	pods := c.kubectl("get", "pods", "-l", editsCube.workers(), "-o", "name")
	edits := cell[int](c, c.query("metrics=edits").Rows[0], "edits")
	c.run("helm", "uninstall", "widerow", "--wait", timeout)
	if after := cell[int](c, c.query("metrics=edits").Rows[0], "edits"); after != edits {
		c.t.Errorf("there were %d edits before the chart was uninstalled, and are %d", edits, after)
	}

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
	for pod := range strings.FieldsSeq(c.kubectl("get", "pods", "-l", editsCube.workers(), "-o", "name")) {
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
	c.kubectl("delete", "widerow", "--all", timeout)
	// A busy node can still be finishing a drop that timed out, and that the operator's second try found done.
	c.eventually("the keyspace is gone", func() bool {
		_, answer := c.request(http.MethodGet, "/checkpoints/"+keyspace, "", nil)
		return strings.Contains(string(answer), "does not exist")
	})
	c.eventually("the children are gone", func() bool {
		return c.kubectl("get", "deployments,cronjobs,jobs,services,configmaps,secrets,roles", "-l", "app.kubernetes.io/managed-by=widerow", "-o", "name") == ""
	})
}
