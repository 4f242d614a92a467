package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

func (u *user) published(name string) string {
	content, err := os.ReadFile(testbed.Data(u, name))
	u.must(err)
	return strings.ReplaceAll(string(content), ".000Z", "Z")
}

func TestNetworkFlowsGiveThePublishedTable(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(u *user, flags string) {
		u.must(os.Symlink(testbed.Data(u, "network-flows/flows.ndjson"), filepath.Join(u.folder, "flows.ndjson")))
		u.dev(flags + " -f " + u.write("flows.yaml", strings.ReplaceAll(`
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: flows, namespace: NAMESPACE}
spec: {}
---
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata: {name: flows, namespace: NAMESPACE}
spec:
  input: {streamRef: {name: flows}}
  dimensions: [{name: srcIP}, {name: dstIP}]
  metrics: [{name: flows, type: count}, {name: packets, type: sum}, {name: bytes, type: sum}]
  resolutions: [{step: 1m}]
`, "NAMESPACE", testbed.Name(u))))
		u.equal("send flows flows.ndjson --wait", "flows.ndjson: 9 accepted, 0 rejected\n")
		u.equal("query flows --by srcIP,dstIP --grain 1m -o csv", u.published("network-flows/expected-by-minute.csv"))
		u.equal("query series/flows --where dstIP=8.8.8.8 --metrics packets --grain 60s --fill zero -o csv",
			"time,packets\n2018-01-02T21:33:00Z,161\n2018-01-02T21:34:00Z,0\n2018-01-02T21:35:00Z,12\n")
		u.expect("query flows --grain 90s", "", 1, "multiple of one of the steps: 1m")
		u.expect("query flows --fill zero", "", 1, "needs a grain")
	})
}

func TestWikipediaGivesThePublishedTablesInACubeAndASeries(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(u *user, flags string) {
		u.must(os.Symlink(testbed.Data(u, "wikipedia-edits/edits.ndjson.gz"), filepath.Join(u.folder, "edits.ndjson.gz")))
		cube, namespace := u.sample("wikipedia.yaml")
		u.dev(flags + " -f " + cube + " -f " + u.write("series.yaml", `
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata: {name: edits, namespace: `+namespace+`}
spec:
  input: {streamRef: {name: edits}}
  dimensions: [{name: channel}, {name: robot, field: isRobot}]
  metrics:
  - {name: edits, type: count}
  - {name: added, type: sum}
  - {name: deleted, type: sum}
  - {name: meanDelta, type: avg, field: delta}
  - {name: editors, type: distinct, field: user}
  resolutions: [{step: 20m, epochLength: 25}]
`))
		u.equal("send edits edits.ndjson.gz --wait", "edits.ndjson.gz: 39244 accepted, 0 rejected\n")
		for range 2 {
			for table, query := range map[string]string{
				"top-pages":       "--by page --metrics edits --order -edits,page --limit 10",
				"top-channels":    "--by channel --metrics added --order -added --limit 5",
				"deleted-by-hour": "--grain hour --metrics deleted",
			} {
				u.equal("query cube/edits -o csv "+query, u.published("wikipedia-edits/expected-"+table+".csv"))
			}
			u.equal("rollup cube/edits", "cube/edits is rolled up\n")
		}
		u.equal("query series/edits --grain 1h --metrics deleted -o csv", u.published("wikipedia-edits/expected-deleted-by-hour.csv"))
		for _, question := range []string{"", "--by channel,robot", "--by channel --where robot=true", "--by robot --where channel=#en.wikipedia --where channel=#de.wikipedia"} {
			want := u.run("query cube/edits -o csv --grain hour " + question)
			if rows := strings.Count(want, "\n") - 1; rows < 24 {
				u.Fatalf("the cube has %d rows for %q", rows, question)
			}
			u.equal("query series/edits -o csv --grain 1h "+question, want)
		}
		u.expect("query edits", "", 1, "cube/edits or series/edits")
		u.expect("query cube/edits --grain hour --fill zero", "", 1, "fill")
		u.expect("query cube/edits --fill none", "", 0, "39244")
	})
}

func TestTheSensorsSample(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	manifests, _ := u.sample("sensors.yaml")
	u.expect("plan -f "+manifests, "", 0, "a new slice of the grouping sensors: 6 (3 for each resolution)", ".series.sensors.slices")
	u.expect("plan -n plant "+u.sales("", ""), "", 0, "widerow.plant.sales")
	u.dev("-f " + manifests)
	u.expect("send readings - --wait", `timestamp,building,sensor,temperature,battery
2024-03-09T10:00:07Z,north,t-1,20.5,87
2024-03-09T10:30:00Z,north,t-1,21.5,86
2024-03-09T12:10:00Z,north,t-1,19,
2024-03-09T12:20:00Z,north,t-2,23,40
`, 0, "4 accepted")
	u.equal("query sensors --where sensor=t-1 --metrics temperature,battery --grain 1h --fill previous -o csv",
		"time,temperature,battery\n2024-03-09T10:00:00Z,21,86\n2024-03-09T11:00:00Z,21,86\n2024-03-09T12:00:00Z,19,86\n")
	u.equal("query sensors --by building --metrics readings,peak --grain 1d -o csv", "time,building,readings,peak\n2024-03-09T00:00:00Z,north,4,23\n")
	u.expect("query sensors --grain 5m --from 2024-03-09", "", 0, "the resolution 1m no longer has all of it")
}
