// Package testbed gives tests the real servers and data that they run against. `make test` starts the servers
// and names them in the environment. Without them a test skips, or fails where CI=true.
package testbed

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/store/cassandra"
	embeddedstore "github.com/widerow/widerow/internal/store/embedded"
	"github.com/widerow/widerow/internal/stream"
	embeddedstream "github.com/widerow/widerow/internal/stream/embedded"
	"github.com/widerow/widerow/internal/stream/kafka"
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

// Tool returns the path of one of hack/tool's programs. Like the servers, it is there only under `make test`.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	return need(tb, "WIDEROW_TEST_"+strings.ToUpper(name), name)
}

func need(tb testing.TB, variable, what string) string {
	tb.Helper()
	value := os.Getenv(variable)
	if value == "" {
		stop := tb.Skipf
		if os.Getenv("CI") == "true" {
			stop = tb.Fatalf
		}
		stop("this test needs %s, and %s is not set; run it with make test or hack/with-servers", what, variable)
	}
	return value
}

// Data returns the path of a public data set in ../shared/data, beside the repository. The test skips if it is absent.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(root(tb), "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("this test needs a data set that is not part of the repository: %v", err)
	}
	return path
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
		s, err := embeddedstore.Open(t.TempDir())
		closeAfter(t, s, err)
		l, err := embeddedstream.Open(t.TempDir())
		closeAfter(t, l, err)
		test(t, s, l)
	})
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
