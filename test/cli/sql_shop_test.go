package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/widerow/widerow/internal/serve/sql/duckdb"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func needSQL(t *testing.T) {
	if duckdb.Missing != nil {
		t.Skip("make test-sql runs this test")
	}
}

// newSQLUser is for a test that needs no server or client.
func newSQLUser(t *testing.T) *user {
	needSQL(t)
	t.Parallel()
	return newEmbeddedUser(t)
}

type order struct {
	Time     time.Time `json:"timestamp"`
	Order    int       `json:"order"`
	Shop     string    `json:"shop"`
	Country  *string   `json:"country,omitempty"`
	Device   string    `json:"device"`
	Customer string    `json:"customer"`
	Cookie   string    `json:"cookie"`
	Revenue  float64   `json:"revenue"`
	// Only globex has this.
	Margin string `json:"margin,omitempty"`
}

// shopDays have the ends of weeks, months and a quarter, and both changes of Stockholm's clocks.
var shopDays = []string{"2024-03-24", "2024-03-30", "2024-03-31", "2024-04-01", "2024-05-15", "2024-10-26", "2024-10-27", "2024-10-31"}

// orders has whole quarters as its revenues, which a double adds up exactly. A customer has two cookies.
var orders = sync.OnceValue(func() (all []order) {
	random := rand.New(rand.NewPCG(1, 2))
	countries := []*string{nil, new(""), new("SE"), new("NO"), new("Côte d'Ivoire"), new("S%")}
	for i := range 2000 {
		day, _ := time.Parse(time.DateOnly, shopDays[random.IntN(len(shopDays))])
		o := order{
			Time: day.Add(time.Duration(random.IntN(86400)) * time.Second), Order: i, Shop: "acme", Country: countries[random.IntN(len(countries))],
			Device: []string{"phone", "tablet", "=desk"}[random.IntN(3)], Revenue: float64(random.IntN(400)) / 4,
		}
		if i%4 == 0 {
			o.Shop, o.Margin = "globex", "globex-only"
		}
		o.Customer = fmt.Sprint(o.Shop, "-", random.IntN(60))
		o.Cookie = fmt.Sprint(o.Customer, "-", random.IntN(2))
		all = append(all, o)
	}
	return all
})

// totalsOf returns the count, the revenue and the customers of a tenant's orders.
func totalsOf(tenant string) (count int, revenue float64, customers int) {
	seen := map[string]bool{}
	for _, o := range orders() {
		if o.Shop == tenant {
			count, revenue, seen[o.Customer] = count+1, revenue+o.Revenue, true
		}
	}
	return count, revenue, len(seen)
}

// devWithSQL starts dev, and returns the URL for PostgreSQL's clients.
func (u *user) devWithSQL(flags string) (url string) {
	p := u.dev("--sql-listen 127.0.0.1:0 " + flags)
	u.Cleanup(func() {
		if u.Failed() {
			u.Log(&p.stderr)
		}
	})
	for found := false; !found; {
		url, found = strings.CutPrefix(u.nextLine(p), "SQL: psql ")
	}
	return url
}

// openShop starts dev with the orders, in a namespace of their own.
func (u *user) openShop(flags string) (url string) {
	manifests, err := os.ReadFile("testdata/sql/shop.yaml")
	u.must(err)
	url = u.devWithSQL(flags + " -f " + u.write("shop.yaml", strings.ReplaceAll(string(manifests), "metadata: {", "metadata: {namespace: "+testbed.Name(u)+", ")))
	var lines bytes.Buffer
	for _, o := range append(slices.Clone(orders()), orders()[:10]...) { // the second of each does not count
		u.must(json.NewEncoder(&lines).Encode(o))
	}
	u.run("send orders --wait " + u.write("orders.jsonl", lines.String()))
	u.run("send costs --wait " + u.write("costs.csv", "timestamp,country,cost,rate\n2024-03-01 12:00,SE,100,2\n2024-05-01 12:00,SE,150,3\n2024-03-01 12:00,NO,500,4\n"))
	return url
}

// sqlClient is a connection by pgx.
type sqlClient struct {
	*user
	conn *pgx.Conn
	// notices are those of the last statement.
	notices []string
}

func (u *user) tryConnect(url string) (_ *sqlClient, err error) {
	config, err := pgx.ParseConfig(url)
	u.must(err)
	c := &sqlClient{user: u}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Message) }
	if c.conn, err = pgx.ConnectConfig(u.Context(), config); err == nil {
		u.Cleanup(func() { _ = c.conn.Close(context.Background()) })
	}
	return c, err
}

func (u *user) connect(url string) *sqlClient {
	u.Helper()
	c, err := u.tryConnect(url)
	u.must(err)
	return c
}

// ask returns a statement's rows as lines, with a | between values.
func (c *sqlClient) ask(statement string) (string, error) {
	c.notices = nil
	results, err := c.conn.PgConn().Exec(c.Context(), statement).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			if cells[i] = string(value); value == nil {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n"), nil
}

func (c *sqlClient) rows(statement string) string {
	c.Helper()
	got, err := c.ask(statement)
	if err != nil {
		c.Errorf("%.400s: %v", statement, err)
	}
	return got
}

func (c *sqlClient) gives(statement, want string) {
	c.Helper()
	if got, err := c.ask(statement); got != want || err != nil {
		c.Errorf("%s: %v\n%.1500s\nwant:\n%.1500s", statement, err, got, want)
	}
}

func stateOf(err error) string {
	if failure, found := errors.AsType[*pgconn.PgError](err); found {
		return failure.Code
	}
	return fmt.Sprint(err)
}

func (c *sqlClient) refuses(statement, state, text string) {
	c.Helper()
	if got, err := c.ask(statement); stateOf(err) != state || !strings.Contains(err.Error(), text) {
		c.Errorf("%.300s: got %.200q, %v; want the state %s and %q", statement, got, err, state, text)
	}
}
