package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/serve/protocol"
)

var sqlScenarios = []scenario{
	{"pushdown", "statements on a cube, against the same queries over HTTP", (*bench).pushdown},
	{"groupby", "an undeclared GROUP BY over 50 million archived events, against plain DuckDB and ClickHouse", (*bench).groupBy},
	{"sqlday", "a statement on one day of 300 against one of 30", (*bench).sqlDay},
	{"funnel", "a funnel and retention over 10 million archived events, against ClickHouse", (*bench).funnel},
	{"people", "every id's person, from a graph of 10 million edges", (*bench).listPeople},
}

// sqlServer is a deployment's SQL pod, with an empty cache in a folder.
type sqlServer struct {
	api
	folder string
}

func (d *deployment) startSQL(ctx context.Context) (s sqlServer, err error) {
	if s.folder, err = d.newDir(); err != nil {
		return s, err
	}
	s.token = d.api.token
	s.server, err = d.serve(ctx, "api", "--connection", d.path("connection"), "--catalog", d.path("catalog"), "--tokens", d.path("tokens"),
		"--sql-listen", "127.0.0.1:0", "--sql-folder", s.folder)
	return s, err
}

func (s sqlServer) sql(ctx context.Context, statement, format string) ([]byte, error) {
	body, err := json.Marshal(protocol.SQLRequest{Query: statement, Format: format})
	if err != nil {
		return nil, err
	}
	return s.call(ctx, http.MethodPost, protocol.SQLPath, body)
}

// cellsSide times a statement, and checks the cells of its rows.
func (s sqlServer) cellsSide(ctx context.Context, name, statement string, check func([][]string) error) side {
	return csvSide(name, func() ([]byte, error) { return s.sql(ctx, statement, "csv") }, check)
}

func csvSide(name string, ask func() ([]byte, error), check func([][]string) error) side {
	return answerSide(name, ask, func(answer []byte) error {
		cells, err := csv.NewReader(bytes.NewReader(answer)).ReadAll()
		if err != nil {
			return err
		}
		return check(cells[1:])
	})
}

func (b *bench) pushdown(ctx context.Context) error {
	d := b.wide()
	defer b.forget(d)
	c, _, err := b.loadRolledUp(ctx, d, d)
	if err != nil {
		return err
	}
	defer c.remove()
	s, err := c.startSQL(ctx)
	if err != nil {
		return err
	}
	defer s.server.stop()
	for _, each := range []struct {
		name, statement string
		query
	}{
		{"the top ten pages", "SELECT url, MEASURE(views), MEASURE(visitors) FROM cube.audience WHERE tenant = 'site-0' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10", topTenQuery},
		{
			"a small report", "SELECT category, sum(views) AS views, MEASURE(visitors) FROM cube.audience " +
				"WHERE tenant = 'site-0' AND time >= '2025-12-24' AND time < '2025-12-25' AND device = 'mobile' GROUP BY 1 ORDER BY 1",
			query{
				Tenant: siteName(0), By: []string{"category"}, Metrics: []string{"views", "visitors"}, From: firstHour.Truncate(day), To: firstHour.Truncate(day).Add(day),
				Where: map[string]filter{"device": {In: []string{"mobile"}}},
			},
		},
	} {
		want, err := cubeAPI{s.api}.query(ctx, each.query)
		if err != nil || len(want) == 0 {
			return cmp.Or(err, errors.New("the report is empty"))
		}
		same := func(got []row) error {
			if !slices.Equal(got, want) {
				return fmt.Errorf("got %v, want %v", got, want)
			}
			return nil
		}
		all, err := b.timeQueries(querySide(ctx, "HTTP", cubeAPI{s.api}, each.query, same), answerSide("SQL", func() ([]row, error) {
			answer, err := s.sql(ctx, each.statement, "json")
			if err != nil {
				return nil, err
			}
			return decodeRows[row](answer)
		}, same))
		if err != nil {
			return err
		}
		overHTTP := 1000 * all[0].seconds.median()
		b.note(each.name+" over HTTP", overHTTP, "ms")
		b.atMost(each.name+" in SQL", 1000*all[1].seconds.median(), 1.2*overHTTP+10, "ms")
	}
	return nil
}

// groupByStatement takes a table.
const groupByStatement = "SELECT country, device, count(*), sum(revenue) FROM %s GROUP BY 1, 2"

// groupByCheck works the answer out from the events.
func groupByCheck(d dataset) func([][]string) error {
	want := map[[2]string][2]int64{}
	for v := range d.views() {
		key := [2]string{v.country, v.device}
		want[key] = [2]int64{want[key][0] + 1, want[key][1] + v.revenueTenThou}
	}
	return func(cells [][]string) error {
		got := map[[2]string][2]int64{}
		for _, r := range cells {
			got[[2]string(r)] = [2]int64{int64(number(r[2])), int64(math.Round(number(r[3]) * 1e4))}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the %d groups are wrong: %v", len(cells), cells[:min(len(cells), 3)])
		}
		return nil
	}
}

func (b *bench) groupBy(ctx context.Context) error {
	d := dataset{name: "months", tenants: 10, phases: []phase{{firstHour.Truncate(day).Add(-50 * day), 50 * day, b.scaled(50_000_000), 20_000, byZipf}}}
	topic, err := b.topic(ctx, d, defaultPartitions)
	if err != nil {
		return err
	}
	defer b.forget(d)
	deployment, err := b.deploy(ctx, fmt.Sprintf(archiveManifest, topic))
	if err != nil {
		return err
	}
	defer deployment.remove()
	if _, err := deployment.workloads["all"].drain(ctx, d.events()); err != nil {
		return err
	}
	if err := deployment.mergeArchive(ctx); err != nil {
		return err
	}
	s, err := deployment.startSQL(ctx)
	if err != nil {
		return err
	}
	defer s.server.stop()
	check := groupByCheck(d)
	own := s.cellsSide(ctx, "Widerow", fmt.Sprintf(groupByStatement, `archive."all"`), check)
	cold, err := own.run()
	if err != nil {
		return err
	}
	peak, err := s.server.peakMiB()
	if err != nil {
		return err
	}
	b.note("with an empty cache", cold.seconds, "s")
	b.note("the server's memory for that", peak, "MiB")
	return b.raceGroupBy(ctx, own, filepath.Join(s.folder, "widerow-sql", "*", "*.parquet"), check)
}

// raceGroupBy gives the peers the cache's files, whose columns are named by hashes.
func (b *bench) raceGroupBy(ctx context.Context, own side, files string, check func([][]string) error) error {
	var columns []string
	for _, field := range []string{"country", "device", "revenue"} {
		columns = append(columns, fmt.Sprintf(`"%x" AS %s`, xxh3.HashString128(field).Bytes(), field))
	}
	selected := "SELECT time, " + strings.Join(columns, ", ")
	sides := []side{own}
	for _, p := range []struct {
		name, tool, script string
		setUp              []string
	}{
		{"plain DuckDB", "duckdb-python", "plain_duckdb.py", []string{"CREATE VIEW events AS " + selected + " FROM read_parquet('" + files + "')"}},
		{"ClickHouse", "chdb-python", "clickhouse.py", []string{
			`CREATE TABLE events (time DateTime64(6), country LowCardinality(String) CODEC(NONE), device LowCardinality(String) CODEC(NONE),
				revenue Decimal64(4) CODEC(NONE)) ENGINE = MergeTree ORDER BY time`,
			"INSERT INTO events " + selected + " FROM file('" + files + "', Parquet)", "OPTIMIZE TABLE events FINAL",
		}},
	} {
		python, toolErr := output(ctx, "hack/tool", p.tool)
		dir, dirErr := b.newDir()
		if err := errors.Join(toolErr, dirErr); err != nil {
			return err
		}
		peer, err := b.startPeer(ctx, python, "test/bench/peers/"+p.script, dir)
		if err != nil {
			return err
		}
		defer peer.stop()
		for _, statement := range p.setUp {
			if _, _, err := peer.run(statement); err != nil {
				return err
			}
		}
		sides = append(sides, side{p.name, func() (outcome, error) {
			cells, seconds, err := peer.run(fmt.Sprintf(groupByStatement, "events"))
			return outcome{seconds: seconds}, cmp.Or(err, check(cells))
		}})
	}
	all, err := b.timeQueries(sides...)
	if err != nil {
		return err
	}
	for i, s := range sides {
		b.note(s.name, all[i].seconds.median(), "s")
	}
	b.atMost("time over plain DuckDB's", all[0].seconds.over(all[1].seconds), 1.5, times)
	b.note("time over ClickHouse's", all[0].seconds.over(all[2].seconds), times)
	return nil
}

func (b *bench) sqlDay(ctx context.Context) error {
	const statement = `SELECT count(*), max(revenue) FROM archive."all" WHERE time >= '2025-12-24' AND time < '2025-12-25'`
	archives, remove, err := b.shortAndLongArchives(ctx)
	defer remove()
	if err != nil {
		return err
	}
	var cached, cold []side
	for _, d := range archives {
		if err := d.mergeArchive(ctx); err != nil {
			return err
		}
		sideOn := func(s sqlServer) side {
			return s.cellsSide(ctx, d.name, statement, func(cells [][]string) error {
				if cells[0][0] != strconv.Itoa(d.firstDay.events) {
					return fmt.Errorf("got %v, of %d events", cells, d.firstDay.events)
				}
				return nil
			})
		}
		s, err := d.startSQL(ctx)
		if err != nil {
			return err
		}
		defer s.server.stop()
		cached, cold = append(cached, sideOn(s)), append(cold, side{"an empty cache", func() (outcome, error) {
			s, err := d.startSQL(ctx)
			if err != nil {
				return outcome{}, err
			}
			defer s.server.stop()
			if _, err := s.sql(ctx, "SELECT 1", "csv"); err != nil { // which starts the engine
				return outcome{}, err
			}
			return sideOn(s).run()
		}})
	}
	for i, sides := range [][]side{cold, cached} {
		all, err := b.timeQueries(sides...)
		if err != nil {
			return err
		}
		state := []string{"with an empty cache", "cached"}[i]
		b.note("a day of 30, "+state, 1000*all[0].seconds.median(), "ms")
		b.atMost("time with ten times the days, "+state, all[1].seconds.over(all[0].seconds), 1.5, times)
	}
	return nil
}
