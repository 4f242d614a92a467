package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

// fixture copies a file that another program wrote, and returns its name.
func (u *user) fixture(name string) string {
	content, err := os.ReadFile(filepath.Join("../../internal/ingest/files/parquet/testdata", name))
	u.must(err)
	return u.write(name, string(content))
}

type saleRow struct {
	Timestamp time.Time `parquet:"timestamp,optional"`
	Amount    int       `parquet:"amount"`
}

// parquetSales returns a file with the amounts from one number up to another, which is excluded, and then some more rows.
func (u *user) parquetSales(from, to int, more ...saleRow) string {
	var rows []saleRow
	for i := from; i < to; i++ {
		rows = append(rows, saleRow{time.Date(2024, 3, 9, 10, 0, 0, 0, time.UTC), i})
	}
	var file bytes.Buffer
	u.must(parquet.Write(&file, append(rows, more...), parquet.MaxRowsPerRowGroup(33_000)))
	return file.String()
}

func TestParquetAnswersAsItsEventsInJSONDo(t *testing.T) {
	t.Parallel()
	u, manifests := newEmbeddedUser(t), ""
	inputs := map[string]string{"rows": u.fixture("sales.snappy.parquet"), "lines": u.fixture("sales.ndjson")}
	for name, file := range inputs {
		manifests += u.run("init --name "+name+" "+file) + "  workers: {flushInterval: 100ms}\n---\n"
	}
	u.expect("init sales.snappy.parquet", "", 0, "timeField: timestamp")
	u.dev("-f " + u.write("all.yaml", manifests))
	for name, file := range inputs {
		u.expect("send --wait "+name+" "+file, "", 0, "300 accepted")
	}
	u.equal("query rows --by shop,paid --grain hour -o csv", u.run("query lines --by shop,paid --grain hour -o csv"))
	u.equal("query rows --metrics amount -o csv", "amount\n16594.5\n")
}

func TestParquetTimesNeedNoTimeFormat(t *testing.T) {
	t.Parallel()
	for stream, hour := range map[string]string{
		`timeField: local, timeFormat: "02/01/2006", timeZone: Asia/Tokyo`: "2024-03-09T01",
		`timeField: zoned, timeFormat: unixMilli, timeZone: Asia/Tokyo`:    "1970-01-01T00",
	} {
		u := newEmbeddedUser(t)
		u.dev("-f " + u.sales(stream, ""))
		u.expect("send sales --wait "+u.fixture("duckdb.v1.parquet"), "", 0, "40 accepted")
		u.equal("query sales --metrics sales --grain hour -o csv", "time,sales\n"+hour+":00:00Z,40\n")
	}
}

func TestSendKnowsParquetByItsRows(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	file := u.parquetSales(0, 5)
	u.expect("send sales "+u.write("a.parquet", file), "", 0, "5 accepted")
	u.expect("send sales "+u.write("copy", file), "", 0, "already sent")
	u.expect("send sales "+u.write("a.parquet.zst", string(zstd.EncodeTo(nil, []byte(file)))), "", 0, "already sent")
	u.expect("send sales "+u.write("a.parquet", u.parquetSales(0, 8, saleRow{})), "", 1, "3 accepted", "a.parquet: row 9: the event has no time")
	u.expect("send sales "+u.write("cut.parquet", file[:len(file)/2]), "", 1, "cut short")
	u.expect("send sales - --wait", u.parquetSales(8, 10), 0, "2 accepted")
	u.equal("query sales -o csv", totalOf(10))
}

func TestSendResumesParquetAfterAKill(t *testing.T) {
	t.Parallel()
	const events = 200_000
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("dedupWindow: 1ms", ""))
	u.write("sales.parquet", u.parquetSales(0, events))
	direct := u.server
	swallowed := u.swallowAnswers(4)
	send := u.background("send sales sales.parquet")
	u.eventually("a batch is stored and not acknowledged", func() bool { return swallowed.Load() > 0 })
	send.kill()

	u.server = direct
	u.expect("send sales sales.parquet --wait", "", 0, "resuming after", "200000 accepted")
	u.equal("query sales -o csv", totalOf(events))
}

func TestAPartitionedExportIsOneTable(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	for _, shop := range []string{"a%2Fb", "c", "__HIVE_DEFAULT_PARTITION__"} { // the same rows are other events in another partition
		folder := fmt.Sprintf("export/shop=%s/", shop)
		u.must(os.MkdirAll(filepath.Join(u.folder, folder), 0o700))
		u.write(folder+"part-00000.snappy.parquet", u.parquetSales(1, 3))
		u.write(folder+".part-00000.snappy.parquet.crc", "crc")
	}
	u.write("export/_SUCCESS", "")
	u.write("export/README.md", "# Sales\n")
	u.expect("init export/", "", 0, "name: export", "{name: shop}", "README.md: skipped")

	broken := u.write("export/z.parquet", "PAR1")
	u.expect("send sales export", "", 1, "z.parquet", "No file was sent")
	u.must(os.Remove(filepath.Join(u.folder, broken)))
	u.expect("send sales export/shop=c/*", "", 0, "2 accepted")
	u.expect("send sales export --wait", "", 0, "README.md: skipped", "shop=c/part-00000.snappy.parquet: already sent")
	u.equal("query sales --by shop --order shop -o csv", "shop,sales,amount\n,2,3\na/b,2,3\nc,2,3\n")

	u.must(os.Mkdir(filepath.Join(u.folder, "export/_delta_log"), 0o700))
	u.expect("send sales export", "", 1, "Delta Lake")
}
