package cli

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

// runClient returns the output of a program that must succeed.
func (u *user) runClient(program string, args ...string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env = &stderr, append(os.Environ(), "SUPERSET_HOME="+u.folder)
	printed, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s: %v\n%s\n%s", program, err, printed, stderr.Bytes()[max(stderr.Len()-25000, 0):])
	}
	return string(printed)
}

func TestSQLClients(t *testing.T) {
	needSQL(t)
	t.Parallel()
	psql, owner := testbed.Tool(t, "psql"), newUser(t)
	url := owner.openShop("")
	count, revenue, customers := totalsOf("acme")
	totals := fmt.Sprintf("%d %v %d\n", count, revenue, customers)
	with := func(name string, test func(u *user)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(newUser(t)) })
	}
	// Each program checks the catalog by itself, and prints acme's totals.
	for name, command := range map[string][]string{
		"python":   {testbed.Tool(t, "python_sql"), "testdata/sql/notebook.py"},
		"superset": {testbed.Tool(t, "superset"), "testdata/sql/superset_chart.py"},
		"jdbc":     {testbed.Tool(t, "java"), "-cp", testbed.Tool(t, "jdbc") + "/*", "testdata/sql/Jdbc.java"},
	} {
		with(name, func(u *user) {
			if got := u.runClient(command[0], append(command[1:], url)...); !strings.HasSuffix(got, totals) {
				u.Errorf("got %s, want %s", got, totals)
			}
		})
	}
	with("psql", func(u *user) {
		for command, want := range map[string]string{
			`\dt`: "cube|sales|table|widerow\n", `\d`: "graph|people|table|widerow\n", `\dt+ archive.*`: "archive|orders|table", `\dn`: "series|widerow", `\l`: "widerow|",
			`\d cube.sales`: "revenue|numeric|||\n", `\d+ sales`: "MEASURE(buyers)", `\d archive.orders`: "large|boolean", `\conninfo`: "SSL connection",
			"SET tenant = acme; SELECT concat_ws(' ', MEASURE(orders), MEASURE(revenue)::double, MEASURE(buyers)) FROM sales": totals,
		} {
			if got := u.runClient(psql, "--no-psqlrc", "--no-align", url, "-c", command); !strings.Contains(got, want) {
				u.Errorf("%s gives %s, want %s", command, got, want)
			}
		}
	})
	with("pgx", func(u *user) { checkPgx(u.connect(url)) })
	with("replayed", func(u *user) { replay(u.connect(url + "?tenant=acme")) })
}

func checkPgx(c *sqlClient) {
	want := c.rows("SELECT count(*) FROM archive.orders WHERE tenant = 'acme' AND time >= '2024-04-01 00:00Z' AND country IN ('SE', 'NO')")
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		var count int
		err := c.conn.QueryRow(c.Context(), "SELECT MEASURE(orders) FROM cube.sales WHERE tenant = $1 AND time >= $2 AND country IN ($3, $4) LIMIT $5",
			mode, "acme", time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC), "SE", "NO", 1).Scan(&count)
		if fmt.Sprint(count) != want || err != nil {
			c.Errorf("%v: got %d, want %s: %v", mode, count, want, err)
		}
	}
	moment := time.Date(2024, 3, 9, 10, 0, 0, 123_456_000, time.UTC)
	for name, value := range map[string]any{
		"bool": true, "int2": int16(-2), "int4": int32(4), "int8": int64(1 << 60), "float8": 0.1, "text": "it's \\ 'å'; --", "bytea": []byte{0, 255},
		"timestamp": moment, "timestamptz": moment.Local(), "date": moment.Truncate(24 * time.Hour), "uuid": [16]byte{1, 15: 2},
		"text[]": []any{`a"b`, nil, "NULL"}, "int8[]": []any{int64(1), int64(2)}, "json": map[string]any{"a": 1.5},
		"interval": pgtype.Interval{Months: 14, Days: 2, Microseconds: 3e6, Valid: true}, "numeric": pgtype.Numeric{Int: big.NewInt(-1995), Exp: -2, Valid: true},
	} {
		var got any
		if err := c.conn.QueryRow(c.Context(), "SELECT $1::"+name, value).Scan(&got); err != nil || !reflect.DeepEqual(got, value) {
			c.Errorf("%s: got %#v, want %#v: %v", name, got, value, err)
		}
	}
	for statement, state := range map[string]string{
		"SELEC 1": "42601", "SELECT nothing FROM archive.orders": "42703", "SELECT nothing()": "42883", "FROM nothing": "42P01", "SELECT 'x'::int": "22P02",
		"SELECT 1 / 0": "22012", "SELECT 2147483647 + 1": "22003", "DELETE FROM archive.orders": "25006", "SELECT shop, count(*) FROM archive.orders": "42803",
	} {
		c.refuses(statement, state, "")
	}
}

// replay sends, by the extended protocol, statements of the shapes that Grafana's and Metabase's sources show.
// In the file, each is followed by a comment with some of its result.
func replay(c *sqlClient) {
	text, err := os.ReadFile("testdata/sql/replayed.sql")
	c.must(err)
	steps := regexp.MustCompile(`(?s)(.*?);\n-- gives:([^\n]*)\n`).FindAllStringSubmatch(string(text), -1)
	if len(steps) != strings.Count(string(text), ";\n") {
		c.Fatal("a statement has no result")
	}
	for _, step := range steps {
		rows, _ := c.conn.Query(c.Context(), step[1])
		all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
		if got := fmt.Sprint(all); err != nil || !strings.Contains(got, strings.TrimSpace(step[2])) {
			c.Errorf("%s\ngives %.1500s, want %s: %v", step[1], got, step[2], err)
		}
	}
}
