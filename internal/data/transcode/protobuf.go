package transcode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/widerow/widerow/internal/data/event"
)

// protoFile reads values that start with message indexes: the path to their message among those of the file.
type protoFile struct{ file protoreflect.FileDescriptor }

// unmarshal leaves room for maps and Structs, whose one level of JSON is up to three of messages.
var unmarshal = proto.UnmarshalOptions{AllowPartial: true, Merge: true, RecursionLimit: 4 * maxDepth, Resolver: new(protoregistry.Types)}

// AppendJSON implements Format.
func (f protoFile) AppendJSON(dst, value []byte) ([]byte, error) {
	if len(value) > event.MaxBytes {
		return dst, errTooLarge
	}
	indexes, value, err := new(sr.ConfluentHeader).DecodeIndex(value, maxDescriptorDepth)
	if err != nil {
		return dst, errors.New("it does not start with message indexes")
	}
	var described protoreflect.MessageDescriptor
	for among := f.file.Messages(); len(indexes) > 0; among, indexes = described.Messages(), indexes[1:] {
		if indexes[0] < 0 || indexes[0] >= among.Len() {
			return dst, fmt.Errorf("its message is number %d, of %d", indexes[0], among.Len())
		}
		described = among.Get(indexes[0])
	}
	message := dynamicpb.NewMessage(described)
	if err := unmarshal.Unmarshal(value, message); err != nil {
		return dst, err
	}
	o := &output{json: dst}
	o.message(message)
	return o.result()
}

func (o *output) message(m protoreflect.Message) {
	o.checkWireTypes(m)
	if !o.wellKnown(m) {
		o.open('{')
		o.members(m)
		o.close('}')
	}
}

// checkWireTypes finds the fields that the library has set aside because they are not of their declared type. They would read as zero.
func (o *output) checkWireTypes(m protoreflect.Message) {
	for unknown := m.GetUnknown(); len(unknown) > 0; {
		number, _, size := protowire.ConsumeField(unknown)
		if size < 0 {
			return
		}
		if field := m.Descriptor().Fields().ByNumber(number); field != nil {
			o.fail(fmt.Errorf("%s is not of its declared type", field.FullName()))
			return
		}
		unknown = unknown[size:]
	}
}

// members leaves out a field only where the schema can tell that it was not set, and gives it no default.
func (o *output) members(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := 0; i < fields.Len() && o.ok(); i++ {
		field := fields.Get(i)
		if !field.HasPresence() || m.Has(field) || field.HasDefault() && field.ContainingOneof() == nil {
			o.member(string(field.Name()))
			o.field(field, m.Get(field))
		}
	}
}

func (o *output) field(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch {
	case field.IsMap():
		o.entries(field.MapValue(), value.Map())
	case field.IsList():
		o.open('[')
		for i, list := 0, value.List(); i < list.Len() && o.ok(); i++ {
			o.next()
			o.single(field, list.Get(i))
		}
		o.close(']')
	default:
		o.single(field, value)
	}
}

// entries are in the order of their keys, so that a value always gives the same JSON.
func (o *output) entries(field protoreflect.FieldDescriptor, entries protoreflect.Map) {
	type entry struct {
		key   string
		value protoreflect.Value
	}
	sorted := make([]entry, 0, entries.Len())
	entries.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
		sorted = append(sorted, entry{key.String(), value})
		return true
	})
	slices.SortFunc(sorted, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	o.open('{')
	for i := 0; i < len(sorted) && o.ok(); i++ {
		o.member(sorted[i].key)
		o.single(field, sorted[i].value)
	}
	o.close('}')
}

func (o *output) single(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		o.message(value.Message())
	case protoreflect.EnumKind:
		o.enum(field.Enum(), value.Enum())
	case protoreflect.StringKind:
		o.text([]byte(value.String()))
	case protoreflect.BytesKind:
		o.bytes(value.Bytes())
	case protoreflect.BoolKind:
		o.raw(strconv.FormatBool(value.Bool()))
	case protoreflect.FloatKind:
		o.float(value.Float(), 32)
	case protoreflect.DoubleKind:
		o.float(value.Float(), 64)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		o.json = strconv.AppendUint(o.json, value.Uint(), 10)
	default:
		o.integer(value.Int())
	}
}

func (o *output) enum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	switch named := enum.Values().ByNumber(number); {
	case enum.FullName() == "google.protobuf.NullValue":
		o.raw("null")
	case named == nil:
		o.integer(int64(number))
	default:
		o.json = event.AppendQuoted(o.json, string(named.Name()))
	}
}
