package columnar_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/workloads/archive/internal/columnar"
)

var (
	always = calendar.Spans{calendar.AllTime}
	noon   = unix.SecondsOf(time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC)).Nanos()

	names = []string{
		`"a"`, `"\u0061"`, `"A"`, `"b"`, `""`, `"a.b"`, `"time"`, `"rest"`, `"text:a"`, `"json:a"`, `"å"`, `"\u00e5"`, `"q\"\\"`, `"\n"`, `"a,b c"`,
		`"\ud800"`, `"\ufffd"`, `"/"`, `"\/"`, `"` + strings.Repeat("n", 300) + `"`,
	}
	values = []string{
		`null`, `true`, `false`, `0`, `-0`, `1.0`, `1.10`, `1E+2`, `18446744073709551617`, `0.1000000000000000055511151231257827`, `1e999`,
		`""`, `"x"`, `"null"`, `"1"`, `"å😀"`, `"\u0000\n\"\\"`, `"\ud83d"`, `"}"`, `[]`, `{}`, `[1, "a", null]`, `{ "z":1,"a" :{"b":[ ]},"z":2}`,
	}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// randomEvent has some awkward members, and up to wide others.
func randomEvent(random *rand.Rand, wide int) string {
	var members []string
	space := pick(random, []string{"", "", "", " \n"})
	for range random.IntN(6) {
		members = append(members, pick(random, names)+space+":"+space+pick(random, values))
	}
	for i := range random.IntN(wide + 1) {
		members = append(members, fmt.Sprintf(`"m%d":%s`, i, pick(random, []string{pick(random, values), fmt.Sprintf(`"%x"`, random.Uint64())})))
	}
	if random.IntN(200) == 0 {
		members = append(members, fmt.Sprintf(`"rare%d":"%s"`, random.Int(), strings.Repeat("long", 30_000)))
	}
	return space + "{" + space + strings.Join(members, space+","+space) + space + "}" + space
}

func encode(t testing.TB, records []workload.Archived) (files [][]byte) {
	t.Helper()
	var buffer columnar.Buffer
	for i := range records {
		buffer.Add(&records[i])
	}
	for run := range buffer.Runs(math.MaxInt) {
		file, err := run.Encode()
		must(t, err)
		files = append(files, file)
	}
	return files
}

func decode(t testing.TB, file []byte, spans calendar.Spans, visit func(*workload.Archived)) {
	t.Helper()
	decoder, err := columnar.Open(file, workload.Selection{Spans: spans})
	must(t, err)
	defer decoder.Close()
	var batch columnar.Batch
	for must(t, decoder.Fill(&batch)); len(batch.Records) > 0; must(t, decoder.Fill(&batch)) {
		for i := range batch.Records {
			visit(&batch.Records[i])
		}
	}
}

// sameEvent asks the standard library, for which the last of a repeated name wins. Each value must keep its spelling.
func sameEvent(sent, got []byte) bool {
	var x, y map[string]json.RawMessage
	return bytes.Equal(sent, got) || utf8.Valid(sent) && json.Unmarshal(sent, &x) == nil && json.Unmarshal(got, &y) == nil && reflect.DeepEqual(x, y)
}

// checkRoundTrip takes records whose offsets are their places in the list.
func checkRoundTrip(t *testing.T, records []workload.Archived, spans calendar.Spans) {
	t.Helper()
	seen := make([]bool, len(records))
	for _, file := range encode(t, records) {
		decode(t, file, spans, func(got *workload.Archived) {
			sent := records[got.Offset]
			if !sameEvent(sent.Value, got.Value) || len(got.Value) > len(sent.Value) {
				t.Fatalf("%.500s came back as %.500s", sent.Value, got.Value)
			}
			if sent.Value = got.Value; !reflect.DeepEqual(sent, *got) || seen[got.Offset] {
				t.Fatalf("%+v came back as %+v, or twice", sent, *got)
			}
			seen[got.Offset] = true
		})
	}
	for i, record := range records {
		if seen[i] != spans.Contains(record.Time.Seconds()) {
			t.Fatalf("record %d of %v came back: %v", i, record.Time.Time(), seen[i])
		}
	}
}

func TestRecordsComeBack(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		count, wide := []int{1, 256, 399, 400, 1024, 5000}[seed%6], []int{0, 5, 5, 300}[seed/6]
		records := make([]workload.Archived, min(count, 200_000/(wide+1)))
		for i := range records {
			records[i] = workload.Archived{
				Record: stream.Record{
					Partition: pick(random, []int32{0, 1, math.MaxInt32}), Offset: stream.Offset(i), Arrival: unix.Millis(random.Int64N(1 << 42)),
					Value: []byte(randomEvent(random, wide)), Token: pick(random, [][]byte{nil, nil, {0}, {0xff, 0, byte(i)}}),
				},
				TopicID: pick(random, []string{"", "one", "two"}), Tenant: pick(random, [][]byte{nil, []byte("å"), []byte("acme")}), Duplicate: random.IntN(4) == 0,
				Time: pick(random, []unix.Nanos{noon, -1, 0, calendar.AllTime.From.Nanos() + 1e9, calendar.AllTime.To.Nanos() - 3e9}) + unix.Nanos(random.Int64N(2e9)-1),
			}
		}
		checkRoundTrip(t, records, always)
		checkRoundTrip(t, records, calendar.SpansOf(calendar.SecondOf(noon), calendar.Span{From: -1, To: 1}))
	}
}

func FuzzEventsComeBack(f *testing.F) {
	f.Add(`{"a":1,"b":"x"}`, `{"b":null,"\u0061":2,"a":3}`)
	f.Add(`{"A":1,"a":"x"}`, ` { } `)
	f.Add(`{"a":1}`, `{"a":1,}`)
	f.Add(`{"a":1}`, `{"a":1}x`)
	f.Add(`[1]`, ``)
	f.Fuzz(func(t *testing.T, common, rare string) {
		records := make([]workload.Archived, 400)
		for i := range records {
			records[i].Offset, records[i].Value = stream.Offset(i), []byte(common)
		}
		records[7].Value, records[8].Value = []byte(rare), []byte(rare)
		checkRoundTrip(t, records, always)
	})
}

// pageViews are like those of the benchmark, and their JSON's bytes.
func pageViews(count int) (records []workload.Archived, size int) {
	random := rand.New(rand.NewPCG(1, 1))
	pages, places := rand.NewZipf(random, 1.1, 1, 20_000), rand.NewZipf(random, 1.1, 1, 99)
	for i := range count {
		at, page := noon+unix.Nanos(i*11+random.IntN(11))*1e6, pages.Uint64()
		value := fmt.Appendf(nil, `{"timestamp":"%s","id":"%016x","site":"site-%d","url":"https://site-%[3]d.example/p/%07d","category":"category-%d",`+
			`"author":"author-%d","device":"%s","country":"c%d","referrer":"ref-%d.example","visitor":"v-%012x","engagedSeconds":%.1f,"revenue":0.%04d,`+
			`"scrollDepth":%d,"language":"en-US","viewport":{"width":%d,"height":%d}}`,
			at.Time().Format("2006-01-02T15:04:05.000Z"), random.Uint64(), page%10, page, page/10%20, page%500, pick(random, []string{"desktop", "mobile", "tablet"}),
			places.Uint64()%50, places.Uint64(), random.Uint64N(500_000)*0x9e3779b97f4b%(1<<48), float64(random.IntN(3000))/10, random.IntN(500),
			random.IntN(101), 1000+random.IntN(8)*120, 600+random.IntN(8)*80)
		records = append(records, workload.Archived{
			Record: stream.Record{Offset: stream.Offset(i), Arrival: noon.Millis() + unix.Millis(i/50), Value: value},
			Time:   at, TopicID: "topic", Tenant: fmt.Append(nil, "site-", page%10),
		})
		size += len(value)
	}
	return records, size
}

func TestPageViewsTakeATenth(t *testing.T) {
	records, size := pageViews(30_000)
	file := encode(t, records)[0]
	if len(file) > size/10 {
		t.Errorf("%d bytes of JSON took %d", size, len(file))
	}
	opened, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	for _, column := range opened.Metadata().RowGroups[0].Columns {
		if column.ColumnIndexOffset != 0 {
			t.Errorf("%v has a page index, whose bounds would be false", column.MetaData.PathInSchema)
		}
		t.Logf("%v %v: %.2f bytes an event", column.MetaData.PathInSchema, column.MetaData.Encoding, float64(column.MetaData.TotalCompressedSize)/float64(len(records)))
	}
	t.Logf("%.1f bytes an event, from %d", float64(len(file))/float64(len(records)), size/len(records))
}

func TestRunsEndBetweenDays(t *testing.T) {
	var buffer columnar.Buffer
	for day, count := range []int{1, 1, 1, 1, 9, 2, 0, 1} {
		for i := range count {
			buffer.Add(&workload.Archived{Time: noon.Add(-time.Duration(day) * 24 * time.Hour), Duplicate: i == 1})
		}
	}
	var runs []string
	for run := range buffer.Runs(3 * buffer.Bytes() / 16) {
		var days []string
		for _, day := range run.Days {
			days = append(days, fmt.Sprintf("%d:%d+%d", day.Start.Time().Day(), day.Events, day.Duplicates))
		}
		runs = append(runs, strings.Join(days, " "))
	}
	if wanted := []string{"2:1+0 4:1+1", "5:8+1", "6:1+0 7:1+0 8:1+0", "9:1+0"}; !slices.Equal(runs, wanted) {
		t.Errorf("got %q", runs)
	}
}

func BenchmarkEncode(b *testing.B) {
	records, _ := pageViews(30_000)
	var buffer columnar.Buffer
	for b.Loop() {
		for i := range records {
			buffer.Add(&records[i])
		}
		for run := range buffer.Runs(0) {
			_, err := run.Encode()
			must(b, err)
		}
		buffer.Reset()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/event")
}

func BenchmarkDecode(b *testing.B) {
	records, _ := pageViews(30_000)
	file := encode(b, records)[0]
	for b.Loop() {
		decode(b, file, always, func(*workload.Archived) {})
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/event")
}
