package cli

import "testing"

const visitsManifests = `
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: hits}
spec: {keyField: user, tenantField: site, timeZone: Europe/Stockholm}
---
apiVersion: widerow.dev/v1alpha1
kind: SessionAssembler
metadata: {name: visits}
spec: {input: {streamRef: {name: hits}}, outputRef: {name: visits}, fields: [{name: depth, type: max}]}
---
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: visits}
spec: {tenantField: tenant}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: report}
spec: {input: {streamRef: {name: visits}}, dimensions: [{name: key}], metrics: [{name: fragments, type: sum}, {name: visits, type: count}]}
`

func TestHistoryIsLoadedAndReplacedWithDefaultSettings(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.write("visits.yaml", visitsManifests))
	const header = "timestamp,site,user,depth\n"
	report := func(site, want string) {
		t.Helper()
		u.equal("query report --by key -o csv --tenant "+site, "key,fragments,visits\n"+want)
	}
	u.run("send hits --wait " + u.write("late.csv", header+"2024-03-10 00:10,s,a,1\n2024-03-10 12:00,s,b,1\n2024-03-10 12:00,t,b,1\n"))
	u.run("send hits --wait " + u.write("early.csv", header+"2024-03-09 23:55,s,a,1\n2024-03-09 09:00,s,a,1\n"))
	report("s", "a,3,2\nb,1,1\n")

	const day = "send hits --wait --replace 2024-03-10/2024-03-11 "
	good := header + "2024-03-10 00:40,s,a,1\n"
	u.expect(day+u.write("good.csv", good), "", 1, "name it with --tenant")
	for name, row := range map[string]string{"outside": "2024-03-11 00:00,s,a,1", "other": "2024-03-10 01:00,t,a,1", "timeless": ",s,a,1"} {
		u.expect(day+"--tenant s "+u.write(name+".csv", good+row+"\n"), "", 1, "1 event rejected, so nothing was replaced")
	}
	u.expect("send hits --replace 2024-03-10 --tenant s good.csv", "", 1, "its start and its end")
	u.run("rebuild session/visits")
	report("s", "a,3,2\nb,1,1\n")
	u.run(day + "--tenant s good.csv")
	report("s", "a,3,3\n")
	report("t", "b,1,1\n")
	u.run(day + "--tenant s " + u.write("empty.csv", header))
	report("s", "a,2,2\n")

	u.expect("send hits --wait "+u.write("deep.csv", header+"2024-03-12 10:00,s,a,deep\n"), "", 1, "session/visits rejected 1 event")
	u.expect("rebuild nothing", "", 1, "it shows")
}
