package testbed

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// dataVariable names the folder of the public data sets, from the repository's root, or is "none".
const dataVariable = "WIDEROW_TEST_DATA"

// Data returns the path of a public data set, which is in ../shared/data unless WIDEROW_TEST_DATA names another folder.
// If the set is absent the test skips, or fails where CI=true.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	folder := cmp.Or(os.Getenv(dataVariable), "../shared/data")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(root(tb), folder)
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		missing(tb, "this test needs a data set that is not part of the repository: %v; set %s to its folder", err, dataVariable)
	}
	return path
}
