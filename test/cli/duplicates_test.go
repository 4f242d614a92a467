package cli

import "testing"

func TestSendCountsTheDuplicatesThatAreSkipped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	manifests := u.sales("idField: amount", "")
	server := u.dev("-f " + manifests)
	u.expect("send sales - --wait", manySales(0, 5), 0, "5 accepted")
	u.expect("send sales - --wait", manySales(2, 8), 0, "6 accepted", "cube/sales skipped 3 duplicates")
	server.kill()
	u.dev("-f " + manifests)
	u.expect("send sales - --wait", manySales(7, 9), 0, "cube/sales skipped 1 duplicate ")
	u.equal("query sales -o csv", totalOf(9))
}
