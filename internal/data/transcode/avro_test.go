package transcode_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"pgregory.net/rapid"

	"github.com/widerow/widerow/internal/data/transcode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

func sized(value string) string { return long(int64(len(value))) + value }

func double(f float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
}

func logical(underlying, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, underlying, name)
}

func debezium(name string) string {
	return fmt.Sprintf(`{"type":"long","connect.version":1,"connect.name":"io.debezium.time.%s"}`, name)
}

const linkedList = `{"type":"record","name":"List","fields":[{"name":"next","type":["null","List"]}]}`

type example struct{ schema, value, want string }

var avroValues = []example{
	{`"long"`, long(math.MinInt64), `-9223372036854775808`},
	{`"boolean"`, "\x01", `true`},
	{`"float"`, "\xcd\xcc\xcc\x3d", `0.1`},
	{`"double"`, double(1e21), `1e+21`},
	{`"double"`, double(123456789012), `123456789012.0`},
	{`"double"`, double(math.NaN()), `null`},
	{`"double"`, double(math.Inf(-1)), `null`},
	{`"string"`, sized("å\"\n"), `"å\"\n"`},
	{`"bytes"`, sized("\xff\x00"), `"/wA="`},
	{`{"type":"fixed","name":"F","size":2}`, "\xff\x00", `"/wA="`},
	{`["null","string","long"]`, long(2) + long(7), `7`},
	{`{"type":"enum","name":"E","symbols":["A","default"],"default":"A"}`, long(1), `"default"`},
	{`{"type":"array","items":"int"}`, long(-2) + long(2) + long(1) + long(2) + long(1) + long(3) + long(0), `[1,2,3]`},
	{`{"type":"map","values":"null"}`, long(2) + sized("{") + sized("") + long(0), `{"{":null,"":null}`},
	{linkedList, long(1) + long(0), `{"next":{"next":null}}`},
	{`{"type":"record","name":"my-db.R","fields":[{"name":"default","type":["string","null"],"default":null}]}`, long(1), `{"default":null}`},

	{`{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`, sized("\x01\x00\x00\x00\x00\x00\x00\x00\x01"), `184467440737095516.17`},
	{`{"type":"bytes","logicalType":"decimal","scale":3}`, sized("\xff"), `-0.001`},
	{`{"type":"fixed","name":"D","size":2,"logicalType":"decimal","precision":4}`, "\xff\x38", `-200`},
	{logical("bytes", "big-decimal"), sized(sized("\x0c") + long(-2)), `1200`},
	{logical("int", "date"), long(-1), `"1969-12-31"`},
	{logical("int", "time-millis"), long(34200500), `"09:30:00.500"`},
	{logical("long", "time-micros"), long(86400e6), `"24:00:00"`},
	{logical("long", "timestamp-millis"), long(-1), `"1969-12-31T23:59:59.999Z"`},
	{logical("long", "timestamp-micros"), long(1709996645123456), `"2024-03-09T15:04:05.123456Z"`},
	{logical("long", "timestamp-nanos"), long(1709996645123456789), `"2024-03-09T15:04:05.123456789Z"`},
	{logical("long", "local-timestamp-millis"), long(1709996645123), `"2024-03-09T15:04:05.123"`},
	{logical("long", "local-timestamp-micros"), long(1709996645000001), `"2024-03-09T15:04:05.000001"`},
	{logical("long", "local-timestamp-nanos"), long(1709996645000000001), `"2024-03-09T15:04:05.000000001"`},
	{logical("string", "timestamp-millis"), sized("soon"), `"soon"`},
	{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "0123456789abcdef", `"30313233-3435-3637-3839-616263646566"`},
	{`{"type":"fixed","name":"P","size":12,"logicalType":"duration"}`, "\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00", `{"months":1,"days":2,"milliseconds":3}`},

	{debezium("Date"), long(19791), `"2024-03-09"`},
	{debezium("MicroTime"), long(-(100*3600 + 61) * 1e6), `"-100:01:01"`},
	{debezium("Timestamp"), long(1709996645123), `"2024-03-09T15:04:05.123"`},
	{debezium("MicroTimestamp"), long(1709996645123456), `"2024-03-09T15:04:05.123456"`},
	{`{"type":"record","name":"Row","fields":[
		{"name":"a","type":{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}},
		{"name":"b","type":["null","io.debezium.data.VariableScaleDecimal"]}]}`, long(2) + sized("\x07\xcf") + long(1) + long(0) + sized("\x05"), `{"a":19.99,"b":5}`},
}

func TestAvroValues(t *testing.T) {
	for _, c := range avroValues {
		got, err := must(transcode.Avro(c.schema, nil)).AppendJSON(nil, []byte(c.value))
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %s and %v, want %s", c.schema, got, err, c.want)
		}
	}
}

// The oracle is the library's encoder, and the standard library's JSON.
func TestAvroAgreesWithAnotherEncoder(t *testing.T) {
	type line struct {
		Name  *string            `avro:"name"`
		Sizes map[string][]int64 `avro:"sizes"`
	}
	type order struct {
		Lines []line   `avro:"lines"`
		Ratio float64  `avro:"ratio"`
		Total *big.Rat `avro:"total"`
	}
	const schema = `{"type":"record","name":"Order","fields":[{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[
		{"name":"name","type":["null","string"]},{"name":"sizes","type":{"type":"map","values":{"type":"array","items":"long"}}}]}}},
		{"name":"ratio","type":"double"},{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":20,"scale":4}}]}`
	format, parsed, encoder := must(transcode.Avro(schema, nil)), avro.MustParse(schema), avro.Config{BlockLength: 3}.Freeze()
	lines := rapid.SliceOf(rapid.Custom(func(t *rapid.T) line {
		return line{rapid.Ptr(rapid.String(), true).Draw(t, "name"), rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.Int64())).Draw(t, "sizes")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		sent := order{lines.Draw(t, "lines"), rapid.Float64().Draw(t, "ratio"), big.NewRat(rapid.Int64().Draw(t, "total"), 1e4)}
		var got struct {
			Lines []line
			Ratio float64
			Total json.Number
		}
		text := must(format.AppendJSON(nil, must(encoder.Marshal(parsed, sent))))
		if err := json.Unmarshal(text, &got); err != nil {
			t.Fatal(err)
		}
		if total, _ := new(big.Rat).SetString(string(got.Total)); total.Cmp(sent.Total) != 0 || got.Ratio != sent.Ratio || !reflect.DeepEqual(got.Lines, sent.Lines) {
			t.Fatalf("%+v became %s", sent, text)
		}
	})
}

func TestAvroReferences(t *testing.T) {
	format := must(transcode.Avro(`{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"to","type":"Customer"},{"name":"at","type":"geo.Country"}]}`, []transcode.Import{
		{Name: "geo.Country", Text: `{"type":"enum","name":"geo.Country","symbols":["DE","SE"]}`},
		{Name: "shop.Customer", Text: `{"type":"record","name":"shop.Customer","fields":[{"name":"in","type":"geo.Country"}]}`},
	}))
	if got := must(format.AppendJSON(nil, []byte(long(1)+long(0)))); string(got) != `{"to":{"in":"SE"},"at":"DE"}` {
		t.Errorf("got %s", got)
	}
	if _, err := transcode.Avro(`"shop.Customer"`, nil); err == nil {
		t.Error("one schema's names were known to another")
	}
}

func TestBadAvroIsRefusedInLittleMemory(t *testing.T) {
	doubling := `{"type":"record","name":"R0","fields":[]}`
	for i := 1; i < 60; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, doubling, i-1)
	}
	for _, c := range []struct {
		schema, value, want string
		isLimit             bool
	}{
		{`"string"`, long(1 << 40), "ends too soon", false},
		{`"bytes"`, long(-1), "ends too soon", false},
		{`"string"`, sized("\xff"), "UTF-8", false},
		{`"long"`, long(1) + "more", "4 bytes are left over", false},
		{`"boolean"`, "\x02", "neither 0 nor 1", false},
		{`["null","int"]`, long(2), "number 2, of 2", false},
		{`{"type":"array","items":"long"}`, long(math.MinInt64) + long(1), "ends too soon", false},
		{`{"type":"fixed","name":"F","size":1000000000000}`, "x", "ends too soon", false},
		{`{"type":"array","items":"null"}`, long(1 << 60), "bytes as JSON", true},
		{doubling, "", "bytes as JSON", true},
		{linkedList, strings.Repeat(long(1), 100_000), "levels of nesting", true},
		{`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, "", "levels of nesting", true},
		{logical("bytes", "big-decimal"), sized(sized("\x01") + long(1<<40)), "decimal", true},
	} {
		format := must(transcode.Avro(c.schema, nil))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := format.AppendJSON(nil, []byte(c.value))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, transcode.ErrLimit) != c.isLimit || allocated > 16<<20 {
			t.Errorf("%.60s: got %v in %d bytes, want %q", c.schema, err, allocated, c.want)
		}
	}
	if _, err := transcode.Avro(strings.Repeat(`{"type":"array","items":`, 600)+`"int"`+strings.Repeat("}", 600), nil); err == nil || !strings.Contains(err.Error(), "levels deep") {
		t.Errorf("a deep schema gave %v", err)
	}
}
