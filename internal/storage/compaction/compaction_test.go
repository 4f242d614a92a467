package compaction

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/internal/storage/store/cassandra"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func TestRunGoesByTheRealSchema(t *testing.T) {
	address, keyspace := testbed.Cassandra(t), "compaction_"+strings.ReplaceAll(testbed.Name(t), "-", "_")
	if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
		t.Skip("the test's management API listens on 127.0.0.1, so the node must too")
	}
	config := gocql.NewCluster(address)
	config.ConnectTimeout, config.Timeout = time.Minute, time.Minute
	session, err := config.CreateSession()
	must(t, err)
	defer session.Close()
	cql := func(statement string) {
		must(t, session.Query(strings.ReplaceAll(statement, "KS", keyspace)).WithContext(context.WithoutCancel(t.Context())).Exec())
	}
	cql("CREATE KEYSPACE KS WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}")
	defer cql("DROP KEYSPACE KS")
	cql("CREATE TABLE KS.plain (k int PRIMARY KEY)")
	cql("CREATE TABLE KS.altered (k int PRIMARY KEY)")

	run := func(driver Driver, keyspace string, tables ...string) error {
		return Job{cassandra.Config{Hosts: config.Hosts}, driver, keyspace, tables, slog.New(slog.DiscardHandler)}.Run(t.Context())
	}
	api, driver := startAPI(t, accepted, completed)
	must(t, run(driver, keyspace, "plain", "altered"))
	api.wasAsked(`"keyspace_name":"` + keyspace + `","tables":["plain","altered"]`)

	cql("ALTER TABLE KS.altered WITH compaction = {'class': 'TimeWindowCompactionStrategy'}")
	api, driver = startAPI(t, accepted, completed)
	mentions(t, run(driver, keyspace, "plain", "altered"), "altered was left alone, as a major compaction harms its TimeWindowCompactionStrategy")
	api.wasAsked(`"tables":["plain"]`)

	_, driver = startAPI(t, answer{http.StatusBadRequest, "no"})
	mentions(t, run(driver, keyspace, "plain"), "node 127.0.0.1: the management API refused")

	// Any request fails the test here. One with no keyspace or no table would compact them all.
	_, driver = startAPI(t)
	mentions(t, run(driver, keyspace, "altered"), "left alone")
	mentions(t, run(driver, keyspace, "absent"), "there is no table")
	mentions(t, run(driver, keyspace+"x", "plain"), "there is no table")
	mentions(t, run(driver, keyspace), "must name")
	mentions(t, run(driver, " ", "plain"), "must name")
}

// The end-to-end suite runs the real nodetool. This one says all that it is given, as a careless server might.
const talkativeNodetool = `#!/bin/sh
echo "Picked up JAVA_TOOL_OPTIONS: $JAVA_TOOL_OPTIONS"
echo "$@" >"$0.args"
read -r login <"$8"
echo "$login" >"$0.login"
echo "error: Invalid login $login"
echo "-- StackTrace --"
echo "at Secret.java"
exit 2
`

func TestNodetoolKeepsTheLoginToItself(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	driver := Nodetool{Port: 7199, Username: "ops", Password: "ops-$ecret"}
	compact := func() error { return driver.compact(t.Context(), "127.0.0.1", "shop", []string{"a", "b"}) }
	mentions(t, compact(), "nodetool.image")

	program := filepath.Join(folder, "nodetool")
	must(t, os.WriteFile(program, []byte(talkativeNodetool), 0o700))
	if err := compact(); err == nil || !strings.HasPrefix(err.Error(), "error: Invalid login *** *** (exit status 2)") {
		t.Errorf("got %v", err)
	}
	args, err := os.ReadFile(program + ".args")
	must(t, err)
	if strings.Contains(string(args), driver.Password) || !strings.HasSuffix(string(args), " compact -- shop a b\n") {
		t.Errorf("the arguments were %s", args)
	}
	if login, err := os.ReadFile(program + ".login"); string(login) != "ops ops-$ecret\n" {
		t.Errorf("the password file held %q (%v)", login, err)
	}
	if _, err := os.Stat(strings.Fields(string(args))[7]); !os.IsNotExist(err) {
		t.Errorf("the password file is still there (%v)", err)
	}

	driver.Password = "two words"
	mentions(t, compact(), "white space")
}
