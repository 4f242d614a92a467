//go:build e2e

// Package e2e tries the whole product on a cluster with a real kubelet. `make e2e` runs it.
package e2e

import (
	"os"
	"sync"
	"testing"
)

// TestCluster runs its parts on one operator and one Backend.
func TestCluster(t *testing.T) {
	c := newCluster(t)
	c.install()
	c.connect()

	// These two spend most of their time waiting for flushes, and share no resource.
	var together sync.WaitGroup
	together.Go(func() { c.part("series", (*cluster).series) })
	together.Go(func() { c.part("publisher", (*cluster).publisher) })
	together.Wait()

	c.part("compaction", (*cluster).compact) // of the publisher's assembler
	c.part("cube", (*cluster).cube)
}

func (c *cluster) part(name string, steps func(*cluster)) {
	c.t.Run(name, func(t *testing.T) {
		own := *c
		own.t = t
		defer own.explainFailure()
		steps(&own)
	})
}

func (c *cluster) install() {
	c.t.Cleanup(func() { c.run("helm", "uninstall", "widerow", "--ignore-not-found") })
	// The CRDs outlive a release, so those of an earlier run are taken over.
	c.run("helm", "install", "widerow", "../../charts/widerow", "--wait", timeout, "--take-ownership",
		"--set", "image.repository="+imageRepository, "--set", "image.tag="+imageTag, "--set", "watchNamespaces={"+c.namespace+"}")
}

func (c *cluster) connect() {
	defer c.explainFailure()
	backend, err := os.ReadFile("../../config/samples/kind/backend.yaml")
	c.must(err)
	c.apply(string(backend) + tracedBackend)
	c.startAgent()
	c.kubectl("wait", "--for=condition=Ready", "backend/default", timeout)
	c.readToken()
}
