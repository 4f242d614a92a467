package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/analytics-go/v3"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

const trackedApp = `apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: app}
spec: {}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: calls}
spec:
  input: {streamRef: {name: app}}
  dimensions: [{name: type}, {name: library, field: context.library.name}, {name: name, field: traits.name}]
  metrics: [{name: calls, type: count}, {name: users, type: distinct, field: userId}, {name: revenue, type: sum, field: properties.revenue}]
`

// messagesSent are five calls of different types now, and 300 orders in the past.
const messagesSent = 305

// countsOnce has a library send its messages. Its first batch is stored, and yet answered with a 503.
func (u *user) countsOnce(library string, send func(host string)) {
	u.dev("-f " + u.write("app.yaml", trackedApp))
	server, err := url.Parse(u.server)
	u.must(err)
	var stored atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ModifyResponse = func(answer *http.Response) error {
		body, err := io.ReadAll(answer.Body)
		answer.Body = io.NopCloser(bytes.NewReader(body))
		var result struct{ Accepted int64 }
		err = errors.Join(err, json.Unmarshal(body, &result))
		if stored.Add(result.Accepted) == result.Accepted {
			answer.StatusCode = http.StatusServiceUnavailable
			answer.Header.Set("Retry-After", "2")
		}
		return err
	}
	relay := httptest.NewServer(proxy)
	defer relay.Close()
	send(relay.URL)
	if stored.Load() <= messagesSent {
		u.Errorf("%d messages were stored, so no batch was retried", stored.Load())
	}

	u.expect("send app - --wait", "", 0, "0 accepted")
	u.equal("query calls --from now-2h --by type,name --order type --metrics calls -o csv",
		"type,name,calls\nalias,,1\ngroup,,1\nidentify,Åsa 東京,1\npage,,1\nscreen,,1\n")
	u.equal("query calls --from 2024-03-09T10:00:00Z --to 2024-03-09T11:00:00Z --by type,library -o csv",
		"type,library,calls,users,revenue\ntrack,"+library+",300,7,45225\n")
	for line := range strings.Lines(u.run("tail app -n 1000 --follow=false")) {
		if strings.Contains(line, "originalTimestamp") || strings.Contains(line, `"track"`) && !strings.Contains(line, `"timestamp":"2024-03-09T10:00:00.25`) {
			u.Fatalf("a time was changed: %s", line)
		}
	}
}

// runSender runs one of the programs in testdata/segment.
func (u *user) runSender(program, host string, interpreter ...string) {
	source := filepath.Join("testdata", "segment", program)
	_, err := os.ReadFile(source) // so that Go's test cache notices a change
	u.must(err)
	ctx, cancel := context.WithTimeout(u.Context(), 2*time.Minute)
	defer cancel()
	if output, err := exec.CommandContext(ctx, interpreter[0], append(interpreter[1:], source, host)...).CombinedOutput(); err != nil {
		u.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func TestSegmentsJavaLibrary(t *testing.T) {
	t.Parallel()
	u, java, jars := newUser(t), testbed.Tool(t, "java"), testbed.Tool(t, "segment_java")
	u.countsOnce("analytics-java", func(host string) {
		u.runSender("Send.java", host, java, "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(jars, "*"))
	})
}

func TestSegmentsPythonLibrary(t *testing.T) {
	t.Parallel()
	u, python := newUser(t), testbed.Tool(t, "segment_python")
	u.countsOnce("analytics-python", func(host string) { u.runSender("send.py", host, python) })
}

// deliveries receives the outcome of each message from Segment's Go library.
type deliveries chan error

func (d deliveries) Success(analytics.Message)              { d <- nil }
func (d deliveries) Failure(_ analytics.Message, err error) { d <- err }

func TestSegmentsGoLibrary(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.countsOnce("analytics-go", func(host string) {
		delivered := make(deliveries, messagesSent)
		client, err := analytics.NewWithConfig("app", analytics.Config{Endpoint: host, Interval: 100 * time.Millisecond, Callback: delivered})
		u.must(err)
		messages := []analytics.Message{
			analytics.Identify{UserId: "ann", Traits: analytics.NewTraits().SetName("Åsa 東京")},
			analytics.Page{UserId: "ann", Name: "Home"},
			analytics.Screen{UserId: "ann", Name: "Cart"},
			analytics.Group{UserId: "ann", GroupId: "acme"},
			analytics.Alias{UserId: "ann", PreviousId: "a1"},
		}
		for order := 1; order <= 300; order++ {
			messages = append(messages, analytics.Track{
				UserId: "u" + strconv.Itoa(order%7), Event: "Order Completed", Timestamp: time.Date(2024, 3, 9, 10, 0, 0, 250e6, time.UTC),
				Properties: analytics.NewProperties().SetRevenue(float64(order) + 0.25),
			})
		}
		for _, message := range messages {
			u.must(client.Enqueue(message))
		}
		for range messages { // Close would drop the batch that waits for its retry
			u.must(<-delivered)
		}
		u.must(client.Close())
	})
}
