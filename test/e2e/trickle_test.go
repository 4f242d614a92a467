//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// counter is a stream, and a cube of its name that counts its events.
func counter(name, stream, cube string) string {
	return fmt.Sprintf(`{apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: %[1]s}, spec: {useArrivalTime: true, %[2]s}}
---
{apiVersion: widerow.dev/v1alpha1, kind: CubeDefinition, metadata: {name: %[1]s},
 spec: {input: {streamRef: {name: %[1]s}}, metrics: [{name: events, type: count}], %[3]s}}
`, name, stream, cube)
}

func (c *cluster) awaitReady(resources ...string) {
	c.t.Helper()
	c.kubectl(append([]string{"wait", "--for=condition=Ready", timeout}, resources...)...)
}

// awaitReason returns the message of the Ready condition, once it has a reason.
func (c *cluster) awaitReason(resource, reason string) string {
	c.t.Helper()
	const ready = `.status.conditions[?(@.type=="Ready")]`
	c.eventually(resource+" is "+reason, func() bool { return c.field(resource, ready+".reason") == reason })
	return c.field(resource, ready+".message")
}

func (c *cluster) wantCount(cube, stream string, want int) {
	c.t.Helper()
	c.send("/v1/streams/"+stream+"/events?wait=true", nil)
	if got := cell[int](c, call[result](c, http.MethodGet, "/v1/cubes/"+cube+"/query", nil).Rows[0], "events"); got != want {
		c.t.Errorf("cube/%s has counted %d events of %d", cube, got, want)
	}
}

// trickle sends an event and a query to a counter five times a second, and never tries again. Stop returns how many events it sent.
func (c *cluster) trickle(name string) (stop func() int) {
	var (
		running sync.WaitGroup
		stopped atomic.Bool
		sent    int
	)
	running.Go(func() {
		for ; !stopped.Load(); time.Sleep(200 * time.Millisecond) {
			if status, answer := c.request(http.MethodPost, "/v1/streams/"+name+"/events", c.token, []byte("{}")); status == http.StatusOK {
				sent++
			} else {
				c.t.Errorf("event %d got %d %s", sent, status, answer)
			}
			if status, answer := c.request(http.MethodGet, "/v1/cubes/"+name+"/query", c.token, nil); status != http.StatusOK {
				c.t.Errorf("a query got %d %s", status, answer)
			}
		}
	})
	stop = func() int { stopped.Store(true); running.Wait(); return sent }
	c.t.Cleanup(func() { stop() })
	return stop
}

// awaitNewPods waits until the API and a counter's workers are other pods than they were, and Ready.
func (c *cluster) awaitNewPods(name string, change func()) {
	c.t.Helper()
	pods := func() []string {
		return strings.Fields(c.kubectl("get", "pods", "-o", "name", "-l", "app.kubernetes.io/component in (api,worker),widerow.dev/name in (default,"+name+")"))
	}
	old := pods()
	change()
	c.eventually("the pods are replaced", func() bool {
		return !slices.ContainsFunc(pods(), func(pod string) bool { return slices.Contains(old, pod) })
	})
	c.awaitReady("backend/default", "cube/"+name)
}
