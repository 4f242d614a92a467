package suggest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/widerow/widerow/cmd/suggest"
)

func manifests(file, content string) (string, error) {
	return suggest.Manifests(strings.NewReader(content), suggest.Options{File: file})
}

func TestWhatAFileSuggests(t *testing.T) {
	many := "at,userId,page,kind\n"
	for i := range 3000 {
		many += fmt.Sprintf("2024-03-09,u%d,/p/%d,k%d\n", i%500, i%2000, i%3)
	}
	for name, c := range map[string]struct {
		content string
		want    []string
	}{
		"nested JSON": {
			`{"ts":1710000000123,"user":{"plan":"pro"},"tags":["a"],"ms":12.5,"status":200,"bytes":1710000000}`,
			[]string{"kind: EventArchive", "timeField: ts", "{name: user.plan}", "{name: status}", "{name: ms, type: sum}", "{name: bytes, type: sum}", `"tags" is left out`},
		},
		"a spreadsheet's export": {
			"Sales report;;;\n;;;\nOrder Date;Région;Net Amount;Zip\n13.03.2024;Nord;1,5;01234\n14.03.2024;Sud;NA;98765\n",
			[]string{`timeField: "Order Date"`, `timeFormat: "2.1.2006"`, `{name: region, field: "Région"}`, `{name: "Net Amount", type: number}`, "{name: Zip}"},
		},
		"an unnamed index":             {",date,city\n0,2024-03-09,Oslo\n1,2024-03-10,Rome\n", []string{"timeField: date", "{name: city}"}},
		"commas in a table of tabs":    {"time\tnote\n2024-03-09\ta, b, c, d\n2024-03-10\te, f, g, h\n", []string{"timeField: time", "{name: note}"}},
		"a day that settles the order": {"when,n\n3/4/2024 1:05 PM,1\n3/14/2024 9:00 AM,2\n", []string{`timeFormat: "1/2/2006 3:04 PM"`, `{name: "n", type: sum}`}},
		"no time":                      {`{"time":12,"tenant":"a"}`, []string{"useArrivalTime: true", "{name: time2, type: sum, field: time}", "{name: tenant2, field: tenant}"}},
		"amounts":                      {"date,change,price,revenue_per_user\n2024-03-09,+5,\"$1,299.00\",1.5\n2024-03-09,-3,$5,2\n", []string{"{name: change, type: sum}", "{name: price, type: number}", "{name: price, type: sum}", "{name: revenue_per_user, type: sum}"}},
		"the time that all have":       {`{"time":"2024-03-09","seen":"2024-03-09"}` + "\n" + `{"seen":"2024-03-10"}`, []string{"timeField: seen"}},
		"a stray word among numbers":   {"date,price\n2024-03-09,1\n2024-03-09,2\n2024-03-09,free\n", []string{`line 4 has "free"`, "{name: price, type: sum}"}},
		"a broken line":                {"{\"time\":\"2024-03-09\"}\n{oops\n", []string{"cannot be read: 1. The first is at line 2"}},
		"names that are YAML":          {`{"time":"2024-03-09","a: b\n---\n#":"x","東京":"y","no":"z","x\u2028y":[1]}`, []string{`field: "a: b\n---\n#"`, `{name: field, field: "東京"}`}},
		"units":                        {"date,weight\n2024-03-09,12 kg\n", []string{`{name: weight, type: sum, field: weightNumber}`}},
		"the time of receipt":          {`{"received_timestamp":"2024-03-09","happened":"2024-03-08"}`, []string{"timeField: happened"}},
		"a duration beside a date":     {"date,duration\n2024-03-09,01:10:00\n", []string{"timeField: date"}},
		"an offset":                    {"Date,Time,UTC Offset\n2024-03-09,13:05,-05:00\n", []string{`event[\"UTC Offset\"]`}},
		"a zone beside an offset":      {"time,timezone\n2024-03-01T13:30:00Z,Asia/Tokyo\n", []string{"timeField: time", "{name: timezone}"}},
		"a zone beside an epoch":       {"time_pst,timezone\n1710000000,Asia/Tokyo\n", []string{"timeField: time_pst", "{name: timezone}"}},
		"a zone beside UTC":            {"time_utc,timezone\n2024-03-01 13:30,Asia/Tokyo\n", []string{"timeField: time_utc", "{name: timezone}"}},
		"zones of sales":               {"time,zone\n2024-03-01 13:30,WEST\n2024-03-01 13:30,EAST\n", []string{"timeField: time", "{name: zone}"}},
		"PM beside a 24-hour clock":    {"date,time,shift\n2024-03-01,13:30,PM\n", []string{"{name: shift}"}},
		"a day beside a time":          {"time,year,month,day\n2024-03-01 13:30,2024,3,1\n", []string{"timeField: time", "{name: day}"}},
		"a card's expiry":              {"exp_year,exp_month,n\n2024,3,1\n", []string{"useArrivalTime: true"}},
		"an odd cell among commas":     {"date;betrag\n2024-03-01;20,50\n2024-03-01;1.200,00 €\n2024-03-01;offen\n", []string{`# "betrag" has numbers such as "20,50"`, `decimalSeparator: ","`}},
		"many values":                  {many, []string{"{name: userIdCount, type: distinct, field: userId}", "dimensions: [kind]", "dimensions: [page]"}},
	} {
		got, err := manifests("sample", c.content)
		for _, want := range c.want {
			if err != nil || !strings.Contains(got, want) {
				t.Errorf("%s: want %s, got %v in\n%s", name, want, err, got)
			}
		}
	}
}

func TestResourcesAreNamedAfterTheFile(t *testing.T) {
	for file, want := range map[string]string{
		"exports/Page Views.CSV.gz": "page-views", "2024_q1.jsonl": "events-2024-q1", "-": "events", "försäljning.v2.json": "forsaljning-v2",
		strings.Repeat("a", 39) + " b.csv": strings.Repeat("a", 39),
	} {
		if got, err := manifests(file, `{"time":"2024-03-09"}`); err != nil || strings.Count(got, "  name: "+want+"\n") != 3 {
			t.Errorf("%s: want %s, got %v in\n%s", file, want, err, got)
		}
	}
}

func TestDoubtsAreNamed(t *testing.T) {
	const ambiguous = "date,n\n03/04/2024,1\n05/04/2024,2\n"
	for _, c := range []struct {
		content string
		options suggest.Options
		want    string
	}{
		{"", suggest.Options{}, "no events"},
		{"[1, 2]", suggest.Options{}, "not a JSON object"},
		{"date,n\n12,1\n", suggest.Options{}, "--arrival-time"},
		{"date,time\n45360,10:00\n", suggest.Options{}, "format the days as dates"},
		{"date,time\n45360,0.4375\n", suggest.Options{}, "format the days as dates"},
		{"date,n\n26/01/13,1\n", suggest.Options{}, "where the year is"},
		{"date,n\n2024-03-09,$5\n2024-03-09,€5\n", suggest.Options{}, "both $ and €"},
		{"date,n\n2024-03-09,5ms\n2024-03-09,5 s\n", suggest.Options{}, "both ms and s"},
		{"Time (PST),n\n2024-03-09 10:00,1\n", suggest.Options{}, "--time-zone"},
		{"tag,n\n9 mars 2024,1\n", suggest.Options{}, "--arrival-time"},
		{"time,n\n2024-03-09 10:00:00 IST,1\n", suggest.Options{}, "--time-zone"},
		{"date;n\n2024-03-09;1.200\n", suggest.Options{}, "--decimal-separator"},
		{"date,n\n2024-03-09,\"1,200\"\n", suggest.Options{}, "--decimal-separator"},
		{"date,kg,rooms\n2024-03-01,1.250,\"1,2\"\n", suggest.Options{}, `"kg" has values such as "1.250"`},
		{"date,kg,rooms\n2024-03-01,\"1,250\",\"1,2\"\n", suggest.Options{}, `"kg" has values such as "1,250"`},
		{"date,lat,price\n" + strings.Repeat("2024-03-01,59.123,\"1,50\"\n", 5), suggest.Options{}, `"lat" has values such as "59.123"`},
		{"date;kg;tags\n" + strings.Repeat("2024-03-01;1.250;3\n", 50) + strings.Repeat("2024-03-01;1.250;3,4\n", 2), suggest.Options{}, "--decimal-separator"},
		{"date;kg;firmware\n2024-03-01;1,250;1.2\n", suggest.Options{}, "--decimal-separator"},
		{"date;lat;price\n2024-03-01;59.1234;1.200,50\n", suggest.Options{}, `"price" has "1.200,50", with a decimal comma`},
		{"timestamp_pst,n\n2024-03-09 10:00,1\n", suggest.Options{}, "names a zone"},
		{"date,timeIST\n2024-03-09,10:00\n", suggest.Options{}, "names a zone"},
		{"Time UTC+2,n\n2024-03-09 10:00,1\n", suggest.Options{}, "names a zone"},
		{"time,timezone\n2024-03-09 10:00,Central\n", suggest.Options{}, "write zones like"},
		{"date,time\n1710374400000,13:05\n", suggest.Options{}, "format the days as dates"},
		{"date,time\n2024-03-14T00:00:00+01:00,13:05\n", suggest.Options{}, "has midnights"},
		{"year,month,day\n2024,14,3\n", suggest.Options{}, `"year" and "month" and "day" give times such as "2024-14-3"`},
		{"date\n13/03/2024\n03/04/2024\n03/14/2024\n", suggest.Options{}, `both "13/03/2024", with the day first, and "03/14/2024"`},
		{"date\n13/03/2024\n14/03/2024\n03/04/2024\n03/14/2024\n", suggest.Options{}, "in one order"},
		{"2024-03-09,SE\n2024-03-10,NO\n", suggest.Options{}, "no header"},
		{"time,v,v\n2024-03-09,1,2\n", suggest.Options{}, `two columns are named "v"`},
		{ambiguous, suggest.Options{}, `--time-format "2/1/2006" (day first) or "1/2/2006" (month first)`},
		{ambiguous, suggest.Options{TimeField: "day"}, `one of ["date" "n"]`},
		{ambiguous, suggest.Options{TimeField: "n"}, `"n" has values such as "1"`},
		{ambiguous, suggest.Options{TimeFormat: "dd/mm/yyyy"}, "Go layout"},
		{ambiguous, suggest.Options{TimeFormat: "02/01/2006", Name: "Not valid"}, "metadata.name"},
	} {
		if _, err := suggest.Manifests(strings.NewReader(c.content), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %+v: got %v, want %s", c.content, c.options, err, c.want)
		}
	}
}

func FuzzManifests(f *testing.F) {
	f.Add("t;a b\n1.2.2024;1,5\n13.2.2024;NA\n")
	f.Add(`{"time":1710000000,"a":{"b":[1],"":"\ud800"},"a.b":true}`)
	f.Fuzz(func(t *testing.T, content string) {
		if text, err := manifests("sample", content); err != nil && text != "" {
			t.Errorf("it wrote manifests that do not compile: %v\n%s", err, text)
		}
	})
}
