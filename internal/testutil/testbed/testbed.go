// Package testbed gives tests the real servers and data that they run against. A test that asks for a server or a
// tool is left out of `make test`. `make test-integration` starts the servers and names them in the environment.
// Without them a test skips, or fails where CI=true.
package testbed

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	embeddedstore "github.com/widerow/widerow/internal/storage/store/embedded"
	"github.com/widerow/widerow/internal/storage/stream"
	embeddedstream "github.com/widerow/widerow/internal/storage/stream/embedded"
	"github.com/widerow/widerow/internal/storage/stream/kafka"
)

// Cassandra returns the host and port of a Cassandra node that other tests share.
func Cassandra(tb testing.TB) string {
	tb.Helper()
	return need(tb, "WIDEROW_TEST_CASSANDRA", "Cassandra")
}

// Kafka returns the host and port of a Kafka broker that other tests share.
func Kafka(tb testing.TB) string {
	tb.Helper()
	return need(tb, "WIDEROW_TEST_KAFKA", "Kafka")
}

// EnvtestAssets returns the folder that holds kube-apiserver and etcd.
func EnvtestAssets(tb testing.TB) string {
	tb.Helper()
	return need(tb, "KUBEBUILDER_ASSETS", "the Kubernetes API server")
}

// Tool returns the path of one of hack/tool's programs. Like the servers, it is there only under `make test-integration`.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	return need(tb, "WIDEROW_TEST_"+strings.ToUpper(name), name)
}

// Program returns the path of a program on PATH that `make test` must do without, such as bash or curl.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	joinIntegration(tb, name)
	path, err := exec.LookPath(name)
	if err != nil {
		missing(tb, "this test needs %s: %v", name, err)
	}
	return path
}

func need(tb testing.TB, variable, what string) string {
	tb.Helper()
	joinIntegration(tb, what)
	value := os.Getenv(variable)
	if value == "" {
		missing(tb, "this test needs %s, and %s is not set; run it with make test-integration", what, variable)
	}
	return value
}

// missing ends a test that lacks something. It is a failure in CI, where a skip would go unseen.
func missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

func root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatalf("the test is not running inside the repository: %v", err)
	return ""
}

// Name returns a new name that is valid for a namespace, a keyspace, a topic and a group.
func Name(testing.TB) string { return "t" + strings.ToLower(rand.Text()[:10]) }

// Backends runs a test twice: on the embedded store and stream, and on Cassandra and Kafka.
func Backends(t *testing.T, test func(t *testing.T, s store.Store, l stream.Log)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) {
		EmbeddedOnly(t)
		s, err := embeddedstore.Open(t.TempDir())
		closeAfter(t, s, err)
		l, err := embeddedstream.Open(t.TempDir())
		closeAfter(t, l, err)
		test(t, s, l)
	})
	Servers(t, test)
}

// Servers runs a test on Cassandra and Kafka only.
func Servers(t *testing.T, test func(t *testing.T, s store.Store, l stream.Log)) {
	t.Helper()
	t.Run("servers", func(t *testing.T) {
		s, err := cassandra.Open(t.Context(), cassandra.Config{Hosts: []string{Cassandra(t)}})
		closeAfter(t, s, err)
		l, err := kafka.Open(t.Context(), kafka.Config{Brokers: []string{Kafka(t)}})
		closeAfter(t, l, err)
		test(t, s, l)
	})
}

func closeAfter(t *testing.T, opened interface{ Close() error }, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
}
