package privacy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func TestARestoreHasEveryKindAndNoOneWhoWasErasedSince(t *testing.T) {
	for name, elsewhere := range map[string]bool{"with the topics": false, "in another namespace": true} {
		t.Run(name, func(t *testing.T) {
			s := embedded(t, manifests)
			byRoutes := person{"acme", "routed"}
			s.load(marked, neighbor, namesake, byRoutes)
			span := fmt.Sprintf(`[{"traceId":"0000000000000001","id":"0000000000000001","name":"neighbor asks","timestamp":%d,"localEndpoint":{"serviceName":"shop"}}]`, began.UnixMicro())
			s.DoAs(http.MethodPost, "/v1/traces/traces/api/v2/spans?wait=true&tenant=acme", "application/json", span)
			s.OK(http.MethodPost, "/v1/archives/events/merge", "")
			s.OK(http.MethodPost, "/v1/cubes/pages/rollup", "")
			s.sendPresent(marked, neighbor)
			saved := s.NewSaved()
			s.BackUp(saved)
			s.BackUp(s.NewSaved()) // the earlier folder must still be told
			s.erase(withLinks)
			erased := []string{"documents/profiles/routed", "graphs/people/customer/routed", "attribution/ads/visitors/routed-phone"}
			for _, path := range erased {
				if status, body := s.Do(http.MethodDelete, "/v1/"+path+"?tenant=acme", ""); status != http.StatusNoContent {
					t.Fatal(path, body)
				}
			}

			empty, log := rig.Embedded(t)
			if elsewhere {
				s.Move(empty, log, testbed.Name(t))
			} else {
				s.Move(empty, s.log, s.Namespace())
			}
			_, err := s.Restore(saved)
			rig.Must(t, err)
			rig.Must(t, s.Provision(manifests))
			for _, path := range []string{"cubes/pages/query?by=userId&", "documents/profiles?", "graphs/people/customer/zqmark?"} {
				if status, body := s.Do(http.MethodGet, "/v1/"+path+"tenant=acme", ""); status != http.StatusServiceUnavailable || strings.Contains(body, marked.name) {
					t.Errorf("before any worker has run, %s gives %d %s", path, status, body)
				}
			}
			s.Restart()
			s.awaitDeleted(1)
			s.settle()
			s.Eventually("the workloads downstream have followed too", func() bool { return len(having(s.tables(), marked.name)) == 0 })
			s.expectGone("once restored", s.answers(marked), marked.name)
			s.expectUntouched(neighbor)
			s.expectUntouched(namesake)
			s.expectFound(s.answers(neighbor), neighbor.name, "traces/traces/api/v2/traces", "documents/profiles/neighbor")
			for path, body := range s.answers(byRoutes) {
				for _, gone := range erased {
					if strings.Contains(path, gone) && (strings.Contains(body, "Street") || strings.Contains(body, "saw") || strings.Contains(body, "firstSeen")) {
						t.Errorf("%s is back: %s", path, body)
					}
				}
			}
		})
	}
}
