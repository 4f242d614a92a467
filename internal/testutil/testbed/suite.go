package testbed

import (
	"os"
	"strings"
	"sync"
	"testing"
)

// suiteVariable selects one of the two suites. Where it is unset, as under a plain `go test`, both run.
const suiteVariable = "WIDEROW_TEST_SUITE"

// suite is one half of the tests. A test is in the suite of the first thing that it or a parent asks testbed for,
// and one that asks for nothing is in both, so no test can be in neither.
type suite string

const (
	// embedded is `make test`, which needs only Go and make.
	embedded suite = "embedded"
	// integration is `make test-integration`, which has the servers and tools.
	integration suite = "integration"
)

// members holds the suite of each running test that has joined one, by the test's name.
var members sync.Map

// EmbeddedOnly says that a test needs no server or tool, so that `make test-integration` need not repeat it.
// It does nothing in a test that has already asked for one.
func EmbeddedOnly(tb testing.TB) {
	tb.Helper()
	if suiteOf(tb.Name()) == "" {
		join(tb, embedded)
	}
}

// joinIntegration skips the test under `make test`.
func joinIntegration(tb testing.TB, what string) {
	tb.Helper()
	switch suiteOf(tb.Name()) {
	case embedded:
		tb.Fatalf("neither suite would run this test: it needs %s, but is already marked EmbeddedOnly; ask for %[1]s first", what)
	case "":
		join(tb, integration)
	}
}

func join(tb testing.TB, s suite) {
	tb.Helper()
	switch selected := suite(os.Getenv(suiteVariable)); selected {
	case "", s:
		members.Store(tb.Name(), s)
		tb.Cleanup(func() { members.Delete(tb.Name()) })
	case embedded:
		tb.Skip("make test-integration runs this test")
	case integration:
		tb.Skip("make test runs this test")
	default:
		tb.Fatalf("%s is %q, and must be %s, %s or empty", suiteVariable, selected, embedded, integration)
	}
}

// suiteOf returns the suite that a test or one of its parents has joined, if any.
func suiteOf(name string) suite {
	for {
		if s, found := members.Load(name); found {
			return s.(suite)
		}
		slash := strings.LastIndexByte(name, '/')
		if slash < 0 {
			return ""
		}
		name = name[:slash]
	}
}
