package transcode_test

import (
	"encoding/json"
	"testing"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/transcode"
)

func FuzzAvro(f *testing.F) { fuzz(f, transcode.Avro, avroValues) }

func FuzzProtobuf(f *testing.F) { fuzz(f, transcode.Protobuf, protobufValues) }

// fuzz requires of any schema and any value an error, or JSON that an event can hold.
func fuzz(f *testing.F, compile func(string, []transcode.Import) (transcode.Format, error), seeds []example) {
	seeded := map[string]transcode.Format{}
	for _, seed := range seeds {
		f.Add(seed.schema, []byte(seed.value))
		seeded[seed.schema] = must(compile(seed.schema, nil))
	}
	f.Fuzz(func(t *testing.T, schema string, value []byte) {
		format, err := seeded[schema], error(nil)
		if format == nil {
			format, err = compile(schema, nil)
		}
		if err != nil {
			return
		}
		if got, err := format.AppendJSON(nil, value); err == nil && (!json.Valid(got) || len(got) > event.MaxBytes) {
			t.Errorf("got %q", got)
		}
	})
}
