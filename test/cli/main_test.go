// Package cli tests the commands as people run them: each in a process of its own.
package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/cmd/cli"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// asWiderow makes the test binary run widerow's command tree, so no second binary is linked, and Go's test cache
// knows what the tests depend on.
const asWiderow = "WIDEROW_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asWiderow) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// user has a folder to work in, a cache, and perhaps a server.
type user struct {
	*testing.T
	folder, server, token string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, folder: t.TempDir()}
	t.Cleanup(u.reportRaces)
	return u
}

// newEmbeddedUser is newUser for a test that needs no server or tool.
func newEmbeddedUser(t *testing.T) *user {
	testbed.EmbeddedOnly(t)
	return newUser(t)
}

// raceLog starts the names of the files to which the user's commands report data races, under -race.
// Their exit status would not tell, as most servers are killed.
func (u *user) raceLog() string { return filepath.Join(u.folder, "data-races") }

func (u *user) reportRaces() {
	logs, err := filepath.Glob(u.raceLog() + ".*")
	u.must(err)
	for _, log := range logs {
		report, err := os.ReadFile(log)
		u.must(err)
		u.Errorf("a command had a data race:\n%s", report)
	}
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, content string) string {
	u.Helper()
	u.must(os.WriteFile(filepath.Join(u.folder, name), []byte(content), 0o600))
	return name
}

func (u *user) command(args ...string) *exec.Cmd {
	binary, err := os.Executable()
	u.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cache := filepath.Join(u.folder, "cache")
	cmd.Dir = u.folder
	cmd.Env = append(os.Environ(), asWiderow+"=1", "WIDEROW_SERVER="+u.server, "WIDEROW_TOKEN="+u.token, "HOME="+cache, "XDG_CACHE_HOME="+cache, "LocalAppData="+cache)
	cmd.Env = append(cmd.Env, fmt.Sprintf(`GORACE=atexit_sleep_ms=0 log_path="%s"`, u.raceLog()))
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

// try runs a command line whose arguments have no spaces.
func (u *user) try(line, stdin string) outcome {
	cmd := u.command(strings.Fields(line)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// run returns the output of a command that must succeed.
func (u *user) run(line string) string {
	u.Helper()
	got := u.try(line, "")
	if got.status != 0 {
		u.Fatalf("widerow %s: %+v", line, got)
	}
	return got.stdout
}

func (u *user) expect(line, stdin string, status int, texts ...string) {
	u.Helper()
	got := u.try(line, stdin)
	for _, text := range texts {
		if got.status != status || !strings.Contains(got.stdout+got.stderr, text) {
			u.Errorf("widerow %s: got %+v, want status %d and %q", line, got, status, text)
		}
	}
}

func (u *user) equal(line, want string) {
	u.Helper()
	if got := u.run(line); got != want {
		u.Errorf("widerow %s:\n%s\nwant:\n%s", line, got, want)
	}
}

// process is a command that runs in the background, until the test ends at the latest.
type process struct {
	*exec.Cmd
	stdin  io.WriteCloser
	lines  *bufio.Scanner
	stderr transcript
}

// transcript can be read while a process writes to it.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(text)
}

func (t *transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}

func (u *user) background(line string) *process {
	p := &process{Cmd: u.command(strings.Fields(line)...)}
	stdout, err := p.StdoutPipe()
	u.must(err)
	p.stdin, err = p.StdinPipe()
	u.must(err)
	p.lines, p.Stderr = bufio.NewScanner(stdout), &p.stderr
	u.must(p.Start())
	u.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

func (u *user) nextLine(p *process) string {
	u.Helper()
	if !p.lines.Scan() {
		p.kill()
		u.Fatalf("%v ended: %s", p.Args[1:], &p.stderr)
	}
	return p.lines.Text()
}

// dev starts a server, on the port of the user's last one if there was one.
func (u *user) dev(flags string) *process {
	u.Helper()
	address := strings.TrimPrefix(u.server, "http://")
	if address == "" {
		address = "127.0.0.1:0"
	}
	p := u.background("dev --listen " + address + " " + flags)
	u.server = strings.TrimPrefix(u.nextLine(p), "listening on ")
	return p
}

func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			u.Fatalf("still waiting until %s", what)
		}
	}
}

// onBothBackends runs a test with the flags of each way to run dev.
func onBothBackends(t *testing.T, test func(u *user, flags string)) {
	t.Run("embedded", func(t *testing.T) { test(newEmbeddedUser(t), "") })
	t.Run("servers", func(t *testing.T) {
		test(newUser(t), fmt.Sprintf("--cassandra %s --kafka %s", testbed.Cassandra(t), testbed.Kafka(t)))
	})
}

// sample copies a sample manifest into a namespace of its own, so that tests can share servers.
func (u *user) sample(name string) (file, namespace string) {
	content, err := os.ReadFile(filepath.Join("..", "..", "config", "samples", name))
	u.must(err)
	namespace = testbed.Name(u)
	return u.write(name, strings.ReplaceAll(string(content), "metadata:\n", "metadata:\n  namespace: "+namespace+"\n")), namespace
}

// sales declares a stream and a cube of that name. The arguments go into their specs.
func (u *user) sales(stream, cube string) string {
	return u.write("sales.yaml", fmt.Sprintf(`
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: sales}
spec: {%s}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: sales}
spec:
  input: {streamRef: {name: sales}}
  dimensions: [{name: shop}]
  metrics: [{name: sales, type: count}, {name: amount, type: sum}]
  %s
`, stream, cube))
}

// sale returns one event's line.
func sale(shop string, amount int) string {
	return fmt.Sprintf(`{"timestamp":"2024-03-09T10:00:00Z","shop":%q,"amount":%d}`+"\n", shop, amount)
}

// manySales returns events with the amounts from one number up to another, which is excluded.
func manySales(from, to int) string {
	var out strings.Builder
	for i := from; i < to; i++ {
		out.WriteString(sale(fmt.Sprint("shop-", i%7), i))
	}
	return out.String()
}

// totalOf is the CSV report of manySales(0, n).
func totalOf(n int) string { return fmt.Sprintf("sales,amount\n%d,%d\n", n, n*(n-1)/2) }
