package transcode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hamba/avro/v2"

	"github.com/widerow/widerow/internal/data/event"
)

// Registries take names that the specification does not, such as a namespace with a hyphen from a topic's name.
func init() { avro.SkipNameValidation = true }

// avroType reads one value, and writes its JSON. The library parses schemas only: its decoder would build each value
// in memory first, at whatever size the value claims.
type avroType func(*avroReader)

// Avro compiles a writer's schema. Each import comes after those that it needs.
func Avro(text string, imports []Import) (Format, error) {
	named := new(avro.SchemaCache)
	for _, imported := range imports {
		if _, err := parseAvro(imported.Text, named); err != nil {
			return nil, fmt.Errorf("%s: %w", imported.Name, err)
		}
	}
	schema, err := parseAvro(text, named)
	if err != nil {
		return nil, err
	}
	return avroTypes{}.compile(schema), nil
}

// parseAvro leaves out defaults. A writer's schema has no use for them, and registries hold many that the library would refuse.
func parseAvro(text string, named *avro.SchemaCache) (avro.Schema, error) {
	var kept bytes.Buffer
	in := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	out := jsontext.NewEncoder(&kept, jsontext.AllowDuplicateNames(true))
	for {
		token, err := in.ReadToken()
		within, tokens := in.StackIndex(in.StackDepth())
		switch {
		case errors.Is(err, io.EOF):
			return avro.ParseBytesWithCache(kept.Bytes(), "", named)
		case err != nil:
		case in.StackDepth() > maxSchemaDepth:
			err = errSchemaTooDeep
		case within == '{' && tokens%2 == 1 && token.String() == "default":
			err = in.SkipValue()
		default:
			err = out.WriteToken(token)
		}
		if err != nil {
			return nil, err
		}
	}
}

// AppendJSON implements Format.
func (read avroType) AppendJSON(dst, value []byte) ([]byte, error) {
	if len(value) > event.MaxBytes {
		return dst, errTooLarge
	}
	r := &avroReader{output: output{json: dst}, rest: value}
	read(r)
	if len(r.rest) > 0 {
		r.fail(fmt.Errorf("%d bytes are left over", len(r.rest)))
	}
	return r.result()
}

// avroTypes are the named types that have been compiled, so that each is once, and a record can hold itself.
type avroTypes map[avro.Schema]avroType

func (known avroTypes) compile(schema avro.Schema) avroType {
	if compiled := known[schema]; compiled != nil {
		return compiled
	}
	if logical := logicalType(schema); logical != nil {
		return logical
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		return known.compile(s.Schema())
	case *avro.RecordSchema:
		return known.record(s)
	case *avro.UnionSchema:
		branches := make([]avroType, len(s.Types()))
		for i, branch := range s.Types() {
			branches[i] = known.compile(branch)
		}
		return oneOf(branches, "a union's branch")
	case *avro.EnumSchema:
		symbols := make([]avroType, len(s.Symbols()))
		for i, symbol := range s.Symbols() {
			symbols[i] = constant(string(event.AppendQuoted(nil, symbol)))
		}
		known[s] = oneOf(symbols, "an enum's symbol")
		return known[s]
	case *avro.ArraySchema:
		return blocks('[', ']', known.compile(s.Items()))
	case *avro.MapSchema:
		value := known.compile(s.Values())
		return blocks('{', '}', func(r *avroReader) {
			r.text(r.sized())
			r.raw(":")
			value(r)
		})
	case *avro.FixedSchema:
		return func(r *avroReader) { r.bytes(r.take(int64(s.Size()))) }
	}
	return avroPrimitives[schema.Type()]
}

var avroPrimitives = map[avro.Type]avroType{
	avro.Null:    constant("null"),
	avro.Boolean: (*avroReader).boolean,
	avro.Int:     func(r *avroReader) { r.integer(r.long()) },
	avro.Long:    func(r *avroReader) { r.integer(r.long()) },
	avro.Float:   func(r *avroReader) { r.float(float64(math.Float32frombits(r.uint32())), 32) },
	avro.Double:  func(r *avroReader) { r.float(math.Float64frombits(uint64(r.uint32())|uint64(r.uint32())<<32), 64) },
	avro.String:  func(r *avroReader) { r.text(r.sized()) },
	avro.Bytes:   func(r *avroReader) { r.bytes(r.sized()) },
}

func constant(json string) avroType { return func(r *avroReader) { r.raw(json) } }

func (known avroTypes) record(schema *avro.RecordSchema) avroType {
	names, types := make([]string, len(schema.Fields())), make([]avroType, len(schema.Fields()))
	known[schema] = func(r *avroReader) {
		r.open('{')
		for i := 0; i < len(names) && r.ok(); i++ {
			r.next()
			r.raw(names[i])
			types[i](r)
		}
		r.close('}')
	}
	for i, field := range schema.Fields() {
		names[i], types[i] = string(event.AppendQuoted(nil, field.Name()))+":", known.compile(field.Type())
	}
	return known[schema]
}

func oneOf(choices []avroType, what string) avroType {
	return func(r *avroReader) {
		i := r.long()
		if i < 0 || i >= int64(len(choices)) {
			r.fail(fmt.Errorf("%s is number %d, of %d", what, i, len(choices)))
			return
		}
		choices[i](r)
	}
}

// blocks reads the items of an array or a map.
func blocks(opening, closing byte, item avroType) avroType {
	return func(r *avroReader) {
		r.open(opening)
		for count := r.long(); count != 0 && r.ok(); count = r.long() {
			if count < 0 { // the block's size follows
				count = -count
				r.long()
			}
			for ; count != 0 && r.ok(); count-- {
				r.next()
				item(r)
			}
		}
		r.close(closing)
	}
}

var errShort = errors.New("it ends too soon")

// avroReader gives zeros once it has failed.
type avroReader struct {
	output
	rest []byte
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errShort)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *avroReader) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errShort)
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *avroReader) sized() []byte { return r.take(r.long()) }

func (r *avroReader) uint32() uint32 {
	var word [4]byte
	copy(word[:], r.take(4))
	return binary.LittleEndian.Uint32(word[:])
}

func (r *avroReader) boolean() {
	switch string(r.take(1)) {
	case "\x00":
		r.raw("false")
	case "\x01":
		r.raw("true")
	default:
		r.fail(errors.New("a boolean is neither 0 nor 1"))
	}
}
