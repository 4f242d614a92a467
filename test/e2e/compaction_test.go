//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	assembler     = "sessionassembler/pageviews"
	compactionJob = "cronjob/pageviews-session-compaction"

	withNodetool = `{"spec": {"cassandra": {"compaction": {"nodetool": {"image": "localhost/nodetool:e2e",
		"username": {"secretKeyRef": {"name": "jmx", "key": "username"}}, "password": {"secretKeyRef": {"name": "jmx", "key": "password"}}}}}}}`
)

// compact runs the real nodetool from the CronJob of an assembler that has data, with a wrong password and the right one.
func (c *cluster) compact() {
	username, password := os.Getenv("E2E_JMX_USERNAME"), os.Getenv("E2E_JMX_PASSWORD")
	if password == "" {
		c.t.Skip("only the Cassandra of hack/cluster takes remote JMX")
	}
	if outcome := c.lastCompaction("outcome"); outcome != "NotScheduled" {
		c.t.Errorf("with no driver, the compaction is %q", outcome)
	}
	keyspace, wrong := c.field(assembler, ".status.keyspace"), "not-"+password
	c.nodetool(username, password, "flush", keyspace)
	c.kubectl("patch", "backend/default", "--type=merge", "--patch", withNodetool)

	c.setJMXLogin(username, wrong)
	c.compactNow("compact-refused", "Failed")
	if message := c.lastCompaction("message"); !strings.HasPrefix(message, "node ") || !strings.Contains(message, "Invalid username or password") {
		c.t.Errorf("a wrong password gave %q", message)
	}
	if tables := c.compactedTables(username, password, keyspace); len(tables) > 0 {
		c.t.Errorf("%q were compacted before any job could", tables)
	}
	c.setJMXLogin(username, password)
	c.compactNow("compact-now", "Succeeded")
	if tables := c.compactedTables(username, password, keyspace); !slices.Equal(tables, []string{"fragments"}) {
		c.t.Errorf("by its own history, Cassandra compacted %q", tables)
	}

	shown := c.kubectl("get", "widerow,configmaps,cronjobs,jobs,pods,events", "-o", "yaml") +
		c.kubectl("logs", "job/compact-refused") + c.kubectl("logs", "job/compact-now")
	if strings.Contains(shown, username) || strings.Contains(shown, password) {
		c.t.Error("the JMX login shows outside Secrets")
	}
}

func (c *cluster) lastCompaction(field string) string {
	return c.field(assembler, `.status.jobs[?(@.name=="compaction")].`+field)
}

// setJMXLogin returns once the operator has passed the login on.
func (c *cluster) setJMXLogin(username, password string) {
	secret := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "jmx"}, "stringData": {"username": %q, "password": %q}}`, username, password)
	_, err := c.try(secret, "kubectl", "apply", "-f", "-")
	c.must(err)
	given := c.field("secret/jmx", ".data.password")
	c.eventually("the jobs have the login", func() bool {
		return c.kubectl("get", "secret/default-jmx", "--ignore-not-found", "-o", "jsonpath={.data.password}") == given
	})
}

func (c *cluster) compactNow(name, want string) {
	c.kubectl("wait", "--for=create", compactionJob, timeout)
	c.kubectl("create", "job", name, "--from="+compactionJob)
	c.eventually(name+" shows in the status", func() bool { return c.lastCompaction("lastJob") == name })
	outcome, message := c.lastCompaction("outcome"), c.lastCompaction("message")
	if c.t.Logf("%s: %s %s", name, outcome, message); outcome != want {
		c.t.Fatalf("want %s", want)
	}
	c.eventually(name+" has an event", func() bool {
		return strings.Contains(c.kubectl("events", "--for", assembler), "The compaction "+strings.ToLower(want)+", in Job "+name)
	})
}

// compactedTables asks Cassandra.
func (c *cluster) compactedTables(username, password, keyspace string) (tables []string) {
	for line := range strings.Lines(c.nodetool(username, password, "compactionhistory")) {
		if columns := strings.Fields(line); len(columns) > 2 && columns[1] == keyspace {
			tables = append(tables, columns[2])
		}
	}
	return slices.Compact(tables)
}

// nodetool runs beside the node, in hack/cluster's network namespace.
func (c *cluster) nodetool(username, password string, args ...string) string {
	c.t.Helper()
	home := c.t.TempDir()
	file := filepath.Join(home, "password")
	c.must(os.WriteFile(file, []byte(username+" "+password+"\n"), 0o600))
	cmd := exec.CommandContext(c.t.Context(), "../../hack/nodetool", append([]string{"--username", username, "--password-file", file}, args...)...)
	cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS=-Duser.home="+home)
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("nodetool %q: %v\n%s", args, err, output)
	}
	return string(output)
}
