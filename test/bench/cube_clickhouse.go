package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// The usual way to pre-aggregate in ClickHouse: raw events go to a Null table, from which a materialized
// view for each grouping feeds an AggregatingMergeTree.
const (
	// LowCardinality here would slow the INSERT by a third: it builds dictionaries for every event, and none is stored.
	eventsTable = `CREATE TABLE events (
		timestamp DateTime64(3, 'UTC'), site String, url String, visitor UInt64,
		category String, author String, device String, country String, referrer String,
		engagedSeconds Float64, revenue Float64, scrollDepth UInt8
	) ENGINE = Null`
	slicesTable = `CREATE TABLE {name} (
		site LowCardinality(String), bucket DateTime('UTC'), {columns},
		views SimpleAggregateFunction(sum, UInt64), engaged SimpleAggregateFunction(sum, Float64),
		earned SimpleAggregateFunction(sum, Float64), scroll SimpleAggregateFunction(max, UInt8),
		visitors AggregateFunction(uniqCombined(14), UInt64)
	) ENGINE = AggregatingMergeTree ORDER BY (site, bucket, {dimensions})`
	slicesView = `CREATE MATERIALIZED VIEW {name}_view TO {name} AS
		SELECT site, toStartOfHour(timestamp) AS bucket, {dimensions}, count() AS views, sum(engagedSeconds) AS engaged,
			sum(revenue) AS earned, max(scrollDepth) AS scroll, uniqCombinedState(14)(visitor) AS visitors
		FROM events GROUP BY site, bucket, {dimensions}`
	// A file for each core, each parsed by one thread, takes less CPU than one file that is cut up for parallel parsing.
	// The visitor is hashed once, and not in each view.
	insertEvents = `INSERT INTO events SELECT * REPLACE (cityHash64(visitor) AS visitor) FROM file('%s', JSONEachRow,
		'timestamp DateTime64(3), site String, url String, visitor String, category String, author String, device String, country String,
		referrer String, engagedSeconds Float64, revenue Float64, scrollDepth UInt8')
		SETTINGS date_time_input_format = 'best_effort', input_format_parallel_parsing = 0, parallel_view_processing = 1,
		max_threads = %d, max_insert_threads = %[2]d, optimize_on_insert = 0`
	everySlice = `SELECT site, toUnixTimestamp(bucket), sum(views), sum(engaged), sum(earned), max(scroll),
		uniqCombinedMerge(14)(visitors), {dimensions} FROM {name} GROUP BY site, bucket, {dimensions}`
	// Ranking first merges the visitors of ten pages and not of all, which halves the time.
	topTenPages = `SELECT url, sum(views) AS total, uniqCombinedMerge(14)(visitors) FROM pages
		WHERE site = 'site-0' AND url IN (
			SELECT url FROM pages WHERE site = 'site-0' GROUP BY url ORDER BY sum(views) DESC, url LIMIT 10
		) GROUP BY url ORDER BY total DESC, url LIMIT 10` + cached
	// Where the range is one bucket, as the wide workload's is, FINAL leaves a row for each page and nothing needs grouping.
	onlyHour          = ` WHERE site = 'site-0' AND bucket = toDateTime('2025-12-24 10:00:00', 'UTC')`
	topTenPagesOfHour = `SELECT url, views, finalizeAggregation(visitors) FROM pages FINAL` + onlyHour + ` AND url IN (
			SELECT url FROM pages FINAL` + onlyHour + ` ORDER BY views DESC, url LIMIT 10
		) ORDER BY views DESC, url` + cached
	// Without FINAL, ClickHouse itself reads only the winners' visitors. That is right only until the next INSERT after an OPTIMIZE.
	topTenMergedPages = `SELECT url, views, finalizeAggregation(visitors) FROM (
			SELECT url, views, visitors FROM pages` + onlyHour + ` ORDER BY views DESC, url LIMIT 10
		) ORDER BY views DESC, url` + cached
	cached = ` SETTINGS use_uncompressed_cache = 1, merge_tree_max_rows_to_use_cache = 100000000`
)

type clickHouse struct {
	*process
	dir string
}

// run returns the rows of a peer's statement, and how long it took inside the process.
func (p *process) run(statement string) (rows [][]string, seconds float64, err error) {
	answer, err := p.ask(strings.Join(strings.Fields(statement), " "))
	if err != nil {
		return nil, 0, err
	}
	var result struct {
		Seconds float64
		Text    string
	}
	err = json.Unmarshal(answer, &result)
	for line := range strings.Lines(result.Text) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows, result.Seconds, err
}

// forEachGrouping runs statements, with their placeholders filled in.
func (c *clickHouse) forEachGrouping(statements ...string) error {
	for _, g := range groupings {
		for _, statement := range statements {
			if _, _, err := c.run(fillIn(statement, g)); err != nil {
				return err
			}
		}
	}
	return nil
}

func fillIn(statement string, g grouping) string {
	columns := strings.Join(g.dimensions, " LowCardinality(String), ") + " LowCardinality(String)"
	if g.name == pages.name {
		columns = "url String"
	}
	return strings.NewReplacer("{name}", g.name, "{dimensions}", strings.Join(g.dimensions, ", "), "{columns}", columns).Replace(statement)
}

// loadClickHouse starts a new ClickHouse, times one INSERT of a dataset and checks the answers. The caller removes it.
func (b *bench) loadClickHouse(ctx context.Context, d dataset) (_ *clickHouse, result outcome, err error) {
	python, toolErr := output(ctx, "hack/tool", "chdb-python")
	files, filesErr := b.fileForEachCore(d)
	dir, dirErr := b.newDir()
	if err := errors.Join(toolErr, filesErr, dirErr); err != nil {
		return nil, result, err
	}
	c := &clickHouse{dir: dir}
	if c.process, err = b.startPeer(ctx, python, "test/bench/peers/clickhouse.py", dir); err != nil {
		return nil, result, err
	}
	if result, err = c.insert(files, d); err == nil {
		err = c.check(b.oracle(d))
	}
	if err != nil {
		c.remove()
		return nil, result, err
	}
	return c, result, nil
}

func (c *clickHouse) insert(files string, d dataset) (result outcome, err error) {
	if _, _, err := c.run(eventsTable); err != nil {
		return result, err
	}
	if err := c.forEachGrouping(slicesTable, slicesView); err != nil {
		return result, err
	}
	began := settle()
	if _, _, err := c.run(fmt.Sprintf(insertEvents, files, runtime.NumCPU())); err != nil {
		return result, err
	}
	result = timed(began, d.events())
	result.peakMiB, err = c.peakMiB()
	return result, err
}

func (c *clickHouse) check(want answers) error {
	got := answers{}
	for _, g := range groupings {
		rows, _, err := c.run(fillIn(everySlice, g))
		if err != nil {
			return err
		}
		for _, r := range rows {
			s := slice{r[0], int64(number(r[1])), g.name, r[7], strings.Join(r[8:], "")}
			got[s] = totals{number(r[2]), number(r[3]), number(r[4]), number(r[5]), number(r[6])}
		}
	}
	return want.check(got)
}

// number gives -1, which no answer is, for text that is not a number.
func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return -1
	}
	return value
}

// bytesAt copies the slices to tables of a grain, merges those fully, and returns their size on disk.
func (c *clickHouse) bytesAt(grain string) (float64, error) {
	table := "{name}_" + grain
	err := c.forEachGrouping(
		"CREATE TABLE "+table+" AS {name}",
		"INSERT INTO "+table+" SELECT * REPLACE (toDateTime(dateTrunc('"+grain+"', bucket), 'UTC') AS bucket) FROM {name}",
		"OPTIMIZE TABLE "+table+" FINAL",
	)
	if err != nil {
		return 0, err
	}
	rows, _, err := c.run("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND endsWith(table, '_" + grain + "')")
	if err != nil {
		return 0, err
	}
	return number(rows[0][0]), nil
}

// rankingSide times a statement that gives pages with their views and visitors.
func (c *clickHouse) rankingSide(name, statement string, check func([]row) error) side {
	return side{name, func() (outcome, error) {
		cells, seconds, err := c.run(statement)
		var rows []row
		for _, r := range cells {
			rows = append(rows, row{URL: r[0], Views: number(r[1]), Visitors: number(r[2])})
		}
		return outcome{seconds: seconds}, cmp.Or(err, check(rows))
	}}
}

func (c *clickHouse) remove() {
	c.stop()
	tidy(os.RemoveAll(c.dir))
}

func (b *bench) clickHouseSide(ctx context.Context, d dataset) side {
	return side{"ClickHouse", func() (outcome, error) {
		c, result, err := b.loadClickHouse(ctx, d)
		if err == nil {
			c.remove()
		}
		return result, err
	}}
}
