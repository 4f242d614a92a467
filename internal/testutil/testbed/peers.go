package testbed

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

const anyPort = "0"

var (
	zipkinServing   = regexp.MustCompile(`Serving HTTP at .* - (http://127\.0\.0\.1:\d+)/`)
	apicurioServing = regexp.MustCompile(`Listening on: (http://127\.0\.0\.1:\d+)`)
)

// Zipkin starts a Zipkin server that keeps spans in memory until the test ends, and returns its URL.
func Zipkin(tb testing.TB) string {
	tb.Helper()
	need(tb, "WIDEROW_TEST_ZIPKIN_JAR", "Zipkin")
	return startPeer(tb, "zipkin", anyPort, zipkinServing)
}

// SchemaRegistry starts an empty Apicurio Registry until the test ends, and returns the URL at which it has Confluent's API.
func SchemaRegistry(tb testing.TB) string {
	tb.Helper()
	Tool(tb, "apicurio")
	return startPeer(tb, "apicurio", anyPort, apicurioServing) + "/apis/ccompat/v6"
}

// startPeer runs one of hack's scripts, and returns the URL that the server logs.
func startPeer(tb testing.TB, script, argument string, serving *regexp.Regexp) string {
	tb.Helper()
	server := exec.CommandContext(tb.Context(), filepath.Join(root(tb), "hack", script), argument)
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
		if match := serving.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return match[1]
		}
	}
	tb.Fatalf("%s did not start:\n%s", script, logged)
	return ""
}
