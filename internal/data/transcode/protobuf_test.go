package transcode_test

import (
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/testing/protopack"

	"github.com/widerow/widerow/internal/data/transcode"
)

// field is one field of a message, as the wire has it.
func field(number protopack.Number, value protopack.Token) string {
	wireType := protopack.VarintType
	switch value.(type) {
	case protopack.String:
		wireType = protopack.BytesType
	case protopack.Float32:
		wireType = protopack.Fixed32Type
	case protopack.Float64:
		wireType = protopack.Fixed64Type
	}
	return string(protopack.Message{protopack.Tag{Number: number, Type: wireType}, value}.Marshal())
}

func text(number protopack.Number, value string) string {
	return field(number, protopack.String(value))
}

func integer(number protopack.Number, n int64) string { return field(number, protopack.Varint(n)) }

// first is the message indexes of a file's first message.
const first = "\x00"

func proto3(fields string, imports ...string) string {
	source := `syntax = "proto3"; `
	for _, path := range imports {
		source += `import "` + path + `.proto"; `
	}
	return source + "message M { " + fields + " }"
}

var protobufValues = []example{
	{proto3(`int64 order_id = 1 [json_name = "other"]; uint64 big = 2; sint32 less = 3;`),
		first + integer(1, 1<<53+1) + integer(2, -1) + field(3, protopack.Svarint(-3)), `{"order_id":9007199254740993,"big":18446744073709551615,"less":-3}`},
	{proto3(`int32 n = 1; string s = 2; bool b = 3; bytes y = 4; E e = 5; repeated int32 r = 6; map<string, M> m = 7; M absent = 8; optional int32 unset = 9; enum E { NONE = 0; }`),
		first, `{"n":0,"s":"","b":false,"y":"","e":"NONE","r":[],"m":{}}`},
	{proto3(`float f = 1; double d = 2;`), first + field(1, protopack.Float32(0.1)) + field(2, protopack.Float64(math.NaN())), `{"f":0.1,"d":null}`},
	{proto3(`repeated E e = 1; enum E { option allow_alias = true; A = 0; B = 1; C = 1; }`), first + text(1, "\x01\x07") + integer(1, 0), `{"e":["B",7,"A"]}`},
	{proto3(`oneof o { string a = 1; int32 b = 2; }`), first + text(1, "x") + integer(2, 0) + integer(99, 1), `{"b":0}`},
	{proto3(`map<int32, string> m = 1;`), first + text(1, integer(1, 2)+text(2, "b")) + text(1, integer(1, 1)), `{"m":{"1":"","2":"b"}}`},
	{proto3(`repeated MEntry m = 1; message MEntry { option map_entry = true; string key = 1; int32 value = 2; }`), first + text(1, text(1, "a")), `{"m":{"a":0}}`},
	{`syntax = "proto2"; message M { required int32 a = 1; optional int32 b = 2 [default = 7]; optional group G = 3 { optional int32 c = 1; } }`,
		first + "\x1b" + integer(1, 5) + "\x1c", `{"b":7,"g":{"c":5}}`},
	{`edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }`, first, `{"b":0}`},
	{`syntax = "proto3"; message A {} message B { map<string, string> m = 1; message C {} message D { int32 d = 1; } }`, long(2) + long(1) + long(1), `{"d":0}`},

	{proto3(`google.protobuf.Timestamp t = 1; google.protobuf.Duration d = 2;`, "google/protobuf/timestamp", "google/protobuf/duration"),
		first + text(1, integer(1, 1709996645)+integer(2, 5e8)) + text(2, integer(1, -1)+integer(2, -25e7)), `{"t":"2024-03-09T15:04:05.500Z","d":-1.25}`},
	{proto3(`google.protobuf.Int64Value a = 1; google.protobuf.StringValue b = 2; google.protobuf.BoolValue c = 3;`, "google/protobuf/wrappers"),
		first + text(1, "") + text(2, text(1, "x")), `{"a":0,"b":"x"}`},
	{proto3(`google.protobuf.Struct s = 1;`, "google/protobuf/struct"),
		first + text(1, text(1, text(1, "k")+text(2, text(6, text(1, integer(1, 0))+text(1, text(3, "x"))+text(1, ""))))), `{"s":{"k":[null,"x",null]}}`},
	{proto3(`confluent.type.Decimal d = 1 [(confluent.field_meta) = {params: [{key: "scale" value: "2"}]}];`, "confluent/meta", "confluent/type/decimal"),
		first + text(1, text(1, "\xf8\x31")+integer(3, 2)), `{"d":-19.99}`},
	{proto3(`repeated google.type.Date d = 1; google.type.TimeOfDay t = 2;`, "google/type/date", "google/type/timeofday"),
		first + text(1, integer(1, 2024)+integer(2, 3)+integer(3, 9)) + text(1, integer(2, 3)+integer(3, 9)) + text(2, integer(1, 9)+integer(2, 30)),
		`{"d":["2024-03-09",{"year":0,"month":3,"day":9}],"t":"09:30:00"}`},
	{proto3(`google.type.Money m = 1; repeated google.type.Decimal d = 2; google.type.LatLng l = 3;`, "google/type/money", "google/type/decimal", "google/type/latlng"),
		first + text(1, text(1, "EUR")+integer(2, 19)+integer(3, 99e7)) + text(2, text(1, "2.50")) + text(2, text(1, "+.5")) + text(3, ""),
		`{"m":{"currency_code":"EUR","units":19,"nanos":990000000,"amount":19.99},"d":[2.50,"+.5"],"l":{"latitude":0.0,"longitude":0.0}}`},
}

func TestProtobufValues(t *testing.T) {
	for _, c := range protobufValues {
		format, err := transcode.Protobuf(c.schema, nil)
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
			continue
		}
		if got, err := format.AppendJSON(nil, []byte(c.value)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s and %v, want %s", c.schema, got, err, c.want)
		}
	}
}

func TestProtobufReferences(t *testing.T) {
	format := must(transcode.Protobuf(proto3(`shop.Customer to = 1;`, "shop/all"), []transcode.Import{
		{Name: "shop/customer.proto", Text: `syntax = "proto3"; package shop; message Customer { string country = 1; }`},
		{Name: "shop/all.proto", Text: `syntax = "proto3"; import public "shop/customer.proto";`},
	}))
	if got := must(format.AppendJSON(nil, []byte(first+text(1, text(1, "SE"))))); string(got) != `{"to":{"country":"SE"}}` {
		t.Errorf("got %s", got)
	}
	if _, err := transcode.Protobuf(proto3(`shop.Customer to = 1;`, "shop/all"), nil); err == nil || !strings.Contains(err.Error(), "shop.Customer") {
		t.Errorf("a missing type gave %v", err)
	}
}

func TestBadProtobufIsRefused(t *testing.T) {
	format, deep := must(transcode.Protobuf(proto3(`string name = 1; repeated M more = 2;`), nil)), ""
	for range 200 {
		deep = text(2, deep)
	}
	for value, want := range map[string]string{
		"":                                 "message indexes",
		long(1 << 40):                      "message indexes",
		long(1) + long(1):                  "number 1, of 1",
		long(1) + long(-1):                 "number -1, of 1",
		first + "\x0a\xff\xff\xff\xff\x07": "invalid wire-format",
		first + text(1, "\xff"):            "UTF-8",
		first + integer(1, 5):              "M.name is not of its declared type",
		first + deep:                       "levels of nesting",
		first + strings.Repeat(text(2, ""), 100_000): "bytes as JSON",
	} {
		if _, err := format.AppendJSON(nil, []byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", value, err, want)
		}
	}
	if _, err := transcode.Protobuf(strings.Repeat("message M {", 300_000), nil); err == nil || !strings.Contains(err.Error(), "levels deep") {
		t.Errorf("a deep schema gave %v", err)
	}
}

func TestADescriptorFromGeneratedCode(t *testing.T) {
	// This is message Q { string timestamp = 1; int32 amount = 2; }, as Python's serializer registers it.
	format, err := transcode.Protobuf("CgdxLnByb3RvIiYKAVESEQoJdGltZXN0YW1wGAEgASgJEg4KBmFtb3VudBgCIAEoBWIGcHJvdG8z", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := format.AppendJSON(nil, []byte("\x00\x10\x07")); string(got) != `{"timestamp":"","amount":7}` {
		t.Errorf("got %s, %v", got, err)
	}
}
