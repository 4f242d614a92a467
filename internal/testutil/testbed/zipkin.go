package testbed

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var zipkinServing = regexp.MustCompile(`Serving HTTP at .* - (http://127\.0\.0\.1:\d+)/`)

// Zipkin starts a Zipkin server that keeps spans in memory until the test ends, and returns its URL.
func Zipkin(tb testing.TB) string {
	tb.Helper()
	need(tb, "WIDEROW_TEST_ZIPKIN_JAR", "Zipkin")
	server := exec.CommandContext(tb.Context(), filepath.Join(root(tb), "hack", "zipkin"), "0")
	out, err := server.StdoutPipe()
	if server.Stderr = server.Stdout; err == nil {
		err = server.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = server.Wait() }) // it was killed
	var logged string
	for lines := bufio.NewScanner(out); lines.Scan(); logged += lines.Text() + "\n" {
		if match := zipkinServing.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return match[1]
		}
	}
	tb.Fatalf("Zipkin did not start:\n%s", logged)
	return ""
}
