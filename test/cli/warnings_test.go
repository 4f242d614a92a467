package cli

import (
	"strings"
	"testing"
)

func TestAWorkloadTellsOfAFieldThatNoEventHas(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	manifests := u.sales("", "")
	server := u.dev("-f " + manifests)
	const absent, rejected = `none of the recent events has "shop"`, "most of the recent events were rejected"
	u.expect("send sales - --wait", strings.ReplaceAll(manySales(0, 5), "shop", "store"), 0, "cube/sales: "+absent)
	u.expect("query sales", "", 0, absent)
	server.kill()
	u.dev("-f " + manifests)
	u.expect("query sales", "", 0, absent)

	u.expect("send sales - --wait", strings.Repeat(`{"timestamp":"2024-03-09","shop":"a","amount":"many"}`+"\n", 6), 1, "cube/sales: "+rejected)
	u.expect("query sales", "", 0, rejected)
	u.expect("send sales - --wait", manySales(5, 8), 0)
	if answer := u.run("query sales -o json"); !strings.Contains(answer, `"warnings":[]`) {
		t.Error(answer)
	}
}
