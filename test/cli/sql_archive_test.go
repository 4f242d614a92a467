package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/serve/sql/duckdb"
)

const anythingArchived = `
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: things}
spec: {idField: id}
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata: {name: things}
spec: {input: {streamRef: {name: things}}}
`

func (u *user) sendThings(flags string, members ...string) {
	var lines string
	for _, each := range members {
		lines += `{"timestamp":"2024-03-09T10:00:00Z",` + each + "}\n"
	}
	u.expect("send things - --wait "+flags, lines, 0, "accepted")
}

func TestSQLColumnsHoldEveryValueThatAFieldHasHad(t *testing.T) {
	u := newSQLUser(t)
	c := u.connect(u.devWithSQL("-f " + u.write("things.yaml", anythingArchived)))
	c.gives("SELECT count(*) FROM archive.things", "0")
	typeOf := "SELECT data_type FROM information_schema.columns WHERE column_name = 'size'"
	for i, step := range [][3]string{
		{`1`, "bigint", "1"}, {`"2"`, "bigint", "1,2"}, {`0.10`, "numeric", "1,2,0.1"}, {`1e40`, "double precision", "1,2,0.1,1e+40"},
		{`"large"`, "text", "1,2,0.10,1e40,large"}, {`{"w":1}`, "json", `1,"2",0.10,1e40,"large",{"w":1}`},
	} {
		u.sendThings("", fmt.Sprintf(`"id":%d,"size":%s`, i, step[0]))
		c.gives(typeOf, step[1])
		c.gives("SELECT size FROM archive.things ORDER BY id", strings.ReplaceAll(step[2], ",", "\n"))
		if i%2 == 1 {
			merged, err := http.Post(u.server+"/v1/archives/things/merge", "", nil)
			u.must(err)
			u.must(merged.Body.Close())
		}
	}
	c.refuses("SELECT max(size) FROM archive.things", "42804", "try_cast(size AS numeric)")
	u.sendThings("", `"id":"x","Time":"noon","url":"a","URL":"b","it's \"odd\"":true`, `"id":"x","url":"sent twice"`)
	c.gives(`SELECT time, time_1, url, url_1, "it's ""odd""", _event->>'URL' FROM archive.things WHERE id = 'x'`, "2024-03-09 10:00:00+00|noon|a|b|t|b")
	u.sendThings("--replace 2024-03-09/2024-03-10", `"id":"y"`)
	c.gives("SELECT id FROM archive.things", "y")
}

func TestSQLReadsATablesCellsAsTheyAreMeant(t *testing.T) {
	u := newSQLUser(t)
	german := strings.NewReplacer("things", "german", "idField: id", `decimalSeparator: ","`).Replace(anythingArchived)
	c := u.connect(u.devWithSQL("-f " + u.write("things.yaml", anythingArchived+"---"+german)))
	u.run("send things --wait " + u.write("things.csv", `timestamp,id,amount,zip,cookie,sku,long,paid,tags
2024-03-09,1,9,01234,1234567890.1709251200,12E3,12345678901234567890,True,
2024-03-10,2,100.50,90210,1234567890.1709251201,12000,8,false,"a,b"
2024-03-11,3,,,,,,,
`))
	c.gives("SELECT max(amount), count(amount), count(*) FILTER (paid) FROM archive.things", "100.5|2|1")
	c.gives("SELECT zip, cookie, sku, long FROM archive.things WHERE id < 3 ORDER BY id", "01234|1234567890.1709251200|12E3|12345678901234567890\n90210|1234567890.1709251201|12000|8")
	c.gives("SELECT regexp_split_to_table(nullif(tags, ''), ',') FROM archive.things LIMIT 1", "a")
	u.run("send german --wait " + u.write("german.csv", "timestamp;amount;version\n2024-03-09;1.200;1.25\n2024-03-09;2,5;2\n"))
	c.gives("SELECT sum(amount), min(version::text) FROM archive.german", "1202.5|1.25")
}

func TestSQLCommandExports(t *testing.T) {
	u := newSQLUser(t)
	u.dev("-f " + u.write("things.yaml", anythingArchived))
	u.sendThings("", `"id":1,"name":"=1+1","price":19.90`, `"id":2,"name":"a,\"b\"\n\u001b[2J"`)
	const all = "\uFEFFSET TIME ZONE 'Asia/Tokyo'; -- ;\r\nSELECT time, name, price FROM archive.things ORDER BY id;\r\n"
	u.expect("sql - -o csv", all, 0, "time,name,price\n2024-03-09T19:00:00+09:00,'=1+1,19.9\n2024-03-09T19:00:00+09:00,\"a,\"\"b\"\"\n\x1b[2J\",\n")
	u.expect("sql - -o json", all, 0, `"types":["timestamp with time zone","text","numeric"]`, `"name":"=1+1","price":19.9}`)
	if table := u.try("sql -", all); !strings.Contains(table.stdout, "19.9") || strings.Contains(table.stdout, "\x1b") {
		t.Errorf("the table is %+v", table)
	}
	type row struct {
		N    int64     `parquet:"n,optional"`
		Text string    `parquet:"text,optional"`
		Time time.Time `parquet:"time,optional,timestamp(microsecond)"`
	}
	file := u.try("sql - -o parquet", "SELECT n, 'row ' || n AS text, to_timestamp(n) AS time FROM generate_series(1, 130000) n").stdout
	rows, err := parquet.Read[row](strings.NewReader(file), int64(len(file)))
	if u.must(err); len(rows) != 130_000 || rows[129_999].Text != "row 130000" || rows[129_999].Time.Unix() != rows[129_999].N {
		t.Errorf("the file has %d rows", len(rows))
	}
	u.expect("sql - -o csv", "SELECT CASE WHEN n < 2000000 THEN n ELSE error('late') END FROM generate_series(1, 2000000) n", 1, "the result is incomplete: late")
	u.expect("sql -", "SELECT 1 FROM archive.thing", 1, "the tables are: archive.things")
	u.expect("sql -", "SELECT repeat('x', 1000) FROM range(40000)", 1, "more than 32 MiB")
	u.expect("sql -", "SELECT 1; SELECT 2", 1, "one SELECT")
}

func TestABuildWithoutCgoSaysWhatItLacks(t *testing.T) {
	if duckdb.Missing == nil {
		t.Skip("this build has SQL")
	}
	u := newEmbeddedUser(t)
	file := u.write("things.yaml", anythingArchived)
	u.expect("dev --listen 127.0.0.1:0 --sql-listen 127.0.0.1:0 -f "+file, "", 1, "needs cgo")
	u.dev("-f " + file)
	u.expect("sql -", "SELECT 1", 1, "needs cgo")
}
