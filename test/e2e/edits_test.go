//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

// edit is the part of a Wikipedia edit that the oracle reads.
type edit struct {
	Time    time.Time `json:"time"`
	Channel string    `json:"channel"`
	Page    string    `json:"page"`
	Added   int64     `json:"added"`
	Deleted int64     `json:"deleted"`
}

// readEdits returns the Wikipedia edits and the folder of their published tables, or generated edits and no folder.
func (c *cluster) readEdits() (lines [][]byte, published string) {
	var path string
	c.t.Run("the Wikipedia edits are at hand", func(t *testing.T) { path = testbed.Data(t, "wikipedia-edits/edits.ndjson.gz") })
	if path == "" {
		return c.generateEdits(time.Date(2015, 9, 12, 0, 0, 0, 0, time.UTC), 40_000), ""
	}
	packed, err := os.ReadFile(path)
	c.must(err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	c.must(err)
	content, err := io.ReadAll(unpacked)
	c.must(err)
	return bytes.Split(bytes.TrimSpace(content), []byte("\n")), filepath.Dir(path)
}

func (c *cluster) generateEdits(day time.Time, count int) [][]byte {
	random, lines := rand.New(rand.NewPCG(1, uint64(day.Unix()))), make([][]byte, count)
	for i := range lines {
		var err error
		lines[i], err = json.Marshal(edit{
			Time: day.Add(time.Duration(random.Int64N(int64(24 * time.Hour)))), Added: random.Int64N(5000), Deleted: random.Int64N(300),
			Channel: fmt.Sprint("#channel ", random.IntN(40)), Page: fmt.Sprint("Page, № ", random.IntN(1+random.IntN(5000))),
		})
		c.must(err)
	}
	return lines
}

// table is one of the three reports of Apache Druid's query tutorial.
type table struct {
	file, query, key, metric string
	rows                     int
	of                       func(edit) (key string, value int64)
}

var tables = []table{
	{"expected-top-pages.csv", "by=page&order=-edits&limit=10", "page", "edits", 10, func(e edit) (string, int64) { return e.Page, 1 }},
	{"expected-top-channels.csv", "by=channel&order=-added&limit=5", "channel", "added", 5, func(e edit) (string, int64) { return e.Channel, e.Added }},
	{"expected-deleted-by-hour.csv", "grain=hour&order=-deleted", "time", "deleted", 24, func(e edit) (string, int64) {
		return e.Time.UTC().Truncate(time.Hour).Format(time.RFC3339), e.Deleted
	}},
}

type result struct {
	Rows     []map[string]json.RawMessage
	Warnings []struct{ Code, Message string }
}

func (c *cluster) query(parameters string) result {
	c.t.Helper()
	return call[result](c, http.MethodGet, "/v1/cubes/edits/query?"+parameters, nil)
}

func cell[T any](c *cluster, row map[string]json.RawMessage, column string) (value T) {
	c.t.Helper()
	c.must(json.Unmarshal(row[column], &value))
	return value
}

func decodeAll[T any](c *cluster, lines [][]byte) []T {
	decoded := make([]T, len(lines))
	for i, line := range lines {
		c.must(json.Unmarshal(line, &decoded[i]))
	}
	return decoded
}

// checkTables compares the three reports with a naive count of the events, and with the published ones if given.
func (c *cluster) checkTables(lines [][]byte, published string) {
	c.t.Helper()
	if total := cell[int](c, c.query("metrics=edits").Rows[0], "edits"); total != len(lines) {
		c.t.Errorf("the cube counts %d edits of %d", total, len(lines))
	}
	for _, table := range tables {
		got, ranked := map[string]int64{}, []int64{}
		oracle := c.count(table, lines)
		for _, row := range c.query(table.query + "&metrics=" + table.metric).Rows {
			key, value := cell[string](c, row, table.key), cell[int64](c, row, table.metric)
			got[key], ranked = value, append(ranked, value)
			if value != oracle[key] {
				c.t.Errorf("%s: %q has %d, want %d", table.query, key, value, oracle[key])
			}
		}
		top := slices.Sorted(maps.Values(oracle))
		if slices.Reverse(top); !slices.Equal(ranked, top[:table.rows]) {
			c.t.Errorf("%s: got %v, want %v", table.query, ranked, top[:table.rows])
		}
		if published == "" {
			continue
		}
		if want := c.readTable(filepath.Join(published, table.file)); !maps.Equal(got, want) {
			c.t.Errorf("%s: got %v, want %v", table.file, got, want)
		}
	}
}

func (c *cluster) count(table table, lines [][]byte) map[string]int64 {
	sums := map[string]int64{}
	for _, e := range decodeAll[edit](c, lines) {
		key, value := table.of(e)
		sums[key] += value
	}
	return sums
}

func (c *cluster) readTable(path string) map[string]int64 {
	content, err := os.ReadFile(path)
	c.must(err)
	records, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	c.must(err)
	rows := map[string]int64{}
	for _, record := range records[1:] {
		if hour, err := time.Parse(time.RFC3339, record[0]); err == nil {
			record[0] = hour.Format(time.RFC3339)
		}
		rows[record[0]], err = strconv.ParseInt(record[1], 10, 64)
		c.must(err)
	}
	return rows
}
