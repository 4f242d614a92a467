package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUntidyFilesGiveRightAnswersThroughInit(t *testing.T) {
	t.Parallel()
	const request = ` - - [09/Mar/2024:10:00:00 -0100] "GET /a HTTP/1.1" `
	cases := map[string]struct{ content, flags, metric, want string }{
		"german":       {"Datum;Umsatz;Menge\n13.03.2024 10:00;1.234,50;2\n13.03.2024 10:30;19,90;1.200\n", "", "Menge", "2024-03-13T10:00:00Z,1202"},
		"dollars":      {"time,total\n2024-03-13 10:00,\"$6,795.00\"\n2024-03-13 10:30,-\n2024-03-13 10:40,($5)\n", "", "total", "2024-03-13T10:00:00Z,6790"},
		"kronor":       {"time;summa\n2024-03-13 10:00;1 200,50 kr\n2024-03-13 10:30;\n2024-03-13 10:40;-5 kr\n", "", "summa", "2024-03-13T10:00:00Z,1195.5"},
		"reais":        {`{"time":"2024-03-13 10:00","order":{"total":"R$ 5"}} {"time":"2024-03-13 10:00","order":{"total":7}}`, "", "order.total", "2024-03-13T10:00:00Z,12"},
		"year-first":   {"date,sum\n26/01/13 10:00,2\n26/01/14 10:00,0\n", "", "sum", "2026-01-13T10:00:00Z,2\n2026-01-14T10:00:00Z,0"},
		"year-last":    {"date,sum\n13/01/24 10:00,2\n14/01/24 10:00,0\n", "", "sum", "2024-01-13T10:00:00Z,2\n2024-01-14T10:00:00Z,0"},
		"joined":       {"Paid Date,Paid Time,Time Zone,sum\n3/13/2024,1:05 PM,PDT,2\n3/13/2024,3:10 PM,America/Chicago,3\n", "", "sum", "2024-03-13T20:00:00Z,5"},
		"afternoon":    {"date,time,AM/PM,sum\n3/14/2024,1:30,PM,1\n3/14/2024,12:30,AM,2\n", "", "sum", "2024-03-14T00:00:00Z,2\n2024-03-14T13:00:00Z,1"},
		"stamp-pm":     {"time,half,sum\n2024-03-14 01:30,pm,1\n", "", "sum", "2024-03-14T13:00:00Z,1"},
		"zones":        {"timestamp,timezone,sum\n2024-03-01 13:30,America/Chicago,1\n2024-03-01 14:30,-05:00,2\n", "", "sum", "2024-03-01T19:00:00Z,3"},
		"midnights":    {"date,time,sum\n2024-03-14 00:00:00,13:05:00,1\n2024-03-14T00:00:00Z,13:30:00.5,2\n", "", "sum", "2024-03-14T13:00:00Z,3"},
		"us-midnights": {"date,time,sum\n3/14/2024 12:00:00 AM,1:05pm,1\n", "", "sum", "2024-03-14T13:00:00Z,1"},
		"calendar":     {`{"year":2024,"month":3,"day":1,"hour":5,"minute":7,"tz":"Asia/Tokyo","sum":4}`, "", "sum", "2024-02-29T20:00:00Z,4"},
		"month-names":  {"Sale Year,Sale Month,Sale Day,time,sum\n2024,March,1,13:05,4\n", "", "sum", "2024-03-01T13:00:00Z,4"},
		"months":       {"year,month,sum\n2024,03,4\n", "", "sum", "2024-03-01T00:00:00Z,4"},
		"hours":        {"date,hour,sum\n2024-03-01,5,4\n", "", "sum", "2024-03-01T05:00:00Z,4"},
		"own-column":   {"time,sum\n2024-03-01 10:00,1.250\n2024-03-01 10:00,\"1,5\"\n", "", "sum", "2024-03-01T10:00:00Z,1251.5"},
		"ledger":       {"time;sum;n\n2024-03-01 10:00;20,50;1\n2024-03-01 10:00;1.200,00 €;1\n2024-03-01 10:00;5,00-;1\n2024-03-01 10:00;€ - ;1\n", "", "sum", "2024-03-01T10:00:00Z,1215.5"},
		"days":         {"time,sum\n45360.4166666667,2\n45360.4375,3\n", "", "sum", "2024-03-09T10:00:00Z,5"},
		"dotted":       {`{"time":"2024-03-08 22:30:00 PST","attributes":{"http.body.size":7}}`, "", "attributes.http.body.size", "2024-03-09T06:00:00Z,7"},
		"access":       {"192.0.2.1" + request + "200 30\n192.0.2.1" + request + "304 -\n", "", "bytes", "2024-03-09T11:00:00Z,30"},
		"w3c":          {"#Version: 1.0\n#Fields: date time sc-bytes\n2024-03-09\t23:59:59\t9\n", "", "sc-bytes", "2024-03-09T23:00:00Z,9"},
		"latin":        {"time;city;sum\n2024-03-13 10:00;Malm\xf6;4\n", " --encoding windows-1252", "sum", "2024-03-13T10:00:00Z,4"},
	}
	u, manifests := newEmbeddedUser(t), ""
	for name, c := range cases {
		manifests += u.run("init "+u.write(name, c.content)+c.flags) + "  workers: {flushInterval: 100ms}\n---\n"
	}
	u.dev("-f " + u.write("all.yaml", manifests))
	for name, c := range cases {
		u.expect("send --wait "+name+" "+name+c.flags, "", 0, " 0 rejected")
		u.equal("query "+name+" --grain hour -o csv --metrics "+c.metric, "time,"+c.metric+"\n"+c.want+"\n")
	}
}

func TestSendTakesFoldersAndPatterns(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.sales("", ""))
	u.must(os.MkdirAll(filepath.Join(u.folder, "export", "day=2"), 0o700))
	u.must(os.MkdirAll(filepath.Join(u.folder, "empty"), 0o700))
	u.write("export/a.json", manySales(0, 2))
	u.write("export/day=2/b.json", manySales(2, 5))
	u.write("export/_manifest.json", manySales(9, 10))
	u.write("export/.a.json.crc", "crc")
	u.expect("send sales export/*.json", "", 0, "a.json: 2 accepted")
	u.expect("send sales export --wait", "", 0, "already sent", "b.json: 3 accepted")
	u.expect("send sales empty", "", 1, "has no files")
	u.equal("query sales -o csv", totalOf(5))
}

func TestAPointThatMaySeparateThousandsIsRefusedOnlyWhereItIsANumber(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.dev("-f " + u.write("stock.yaml", `apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: stock}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: stock}
spec:
  input: {streamRef: {name: stock}}
  dimensions: [{name: article}]
  metrics: [{name: units, type: sum}]
  workers: {flushInterval: 100ms}
`))
	u.write("stock.csv", "timestamp;article;units\n2024-03-13 10:00;100.234;2\n2024-03-13 10:00;7;1.200\n")
	u.expect("send --wait stock stock.csv", "", 1, "1 accepted", `column "units" holds "1.200"`, "decimalSeparator")
	u.equal("query stock --by article -o csv", "article,units\n100.234,2\n")
}
