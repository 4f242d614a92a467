package tracing

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// maxDepth bounds the nesting of messages. An attribute takes up to three levels for each of its own.
const maxDepth = 200

// envelope reads OTLP's outer messages, in one of its encodings, a span at a time.
type envelope struct {
	// each yields the messages in a field.
	each      func(message []byte, field otlpField, yield func([]byte) error) error
	unmarshal func(raw []byte, message proto.Message) error
}

type otlpField struct {
	number protowire.Number
	// JSON may have either name.
	name, protoName string
}

var (
	otlpProto = envelope{unmarshal: unmarshalProto, each: func(message []byte, field otlpField, yield func([]byte) error) error {
		return eachField(message, field.number, yield)
	}}
	otlpJSON = envelope{unmarshal: unmarshalOTLPJSON, each: eachMember}
)

func (e envelope) decode(body []byte, take taker) error {
	return e.each(body, otlpField{1, "resourceSpans", "resource_spans"}, func(ofResource []byte) error {
		var resource resourcepb.Resource
		if err := e.each(ofResource, otlpField{1, "resource", "resource"}, func(raw []byte) error { return e.unmarshal(raw, &resource) }); err != nil {
			return fmt.Errorf("a resource: %w", err)
		}
		shared := fromResource(&resource)
		return e.each(ofResource, otlpField{2, "scopeSpans", "scope_spans"}, func(ofScope []byte) error {
			return e.decodeScope(ofScope, shared, take)
		})
	})
}

func (e envelope) decodeScope(ofScope []byte, shared span, take taker) error {
	var scope commonpb.InstrumentationScope
	if err := e.each(ofScope, otlpField{1, "scope", "scope"}, func(raw []byte) error { return e.unmarshal(raw, &scope) }); err != nil {
		return fmt.Errorf("a scope: %w", err)
	}
	ofAll := fromScope(&scope)
	return e.each(ofScope, otlpField{2, "spans", "spans"}, func(raw []byte) error {
		var sent tracepb.Span
		if err := e.unmarshal(raw, &sent); err != nil {
			return take(nil, err)
		}
		s := span{Local: shared.Local, Tags: slices.Concat(shared.Tags, ofAll)}
		return take(&s, s.readOTLP(&sent))
	})
}

// eachMember yields the value of an object's member or, if that is an array, its elements.
func eachMember(object []byte, field otlpField, yield func([]byte) error) error {
	in := newDecoder(object)
	if open, err := in.ReadToken(); err != nil || open.Kind() != '{' {
		return fmt.Errorf("there is no object where one with %q should be", field.name)
	}
	for in.PeekKind() != '}' {
		name, err := in.ReadToken()
		if err != nil {
			return err
		}
		switch wanted := name.String() == field.name || name.String() == field.protoName; {
		case wanted && in.PeekKind() == '[':
			err = eachElement(in, func(raw jsontext.Value) error { return yield(raw) })
		case wanted && in.PeekKind() != 'n':
			var raw jsontext.Value
			if raw, err = in.ReadValue(); err == nil {
				err = yield(raw)
			}
		default:
			err = in.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return cmp.Or(err, atEnd(in))
}

func unmarshalOTLPJSON(raw []byte, message proto.Message) error {
	if len(raw) > maxSentBytes {
		return errTooLarge
	}
	err := protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal(raw, message)
	sent, isSpan := message.(*tracepb.Span)
	if err != nil || !isSpan {
		return err
	}
	err = errors.Join(unhex(&sent.TraceId, 16), unhex(&sent.SpanId, 8), unhex(&sent.ParentSpanId, 8))
	for _, link := range sent.Links {
		err = errors.Join(err, unhex(&link.TraceId, 16), unhex(&link.SpanId, 8))
	}
	return err
}

// unhex corrects an id that protojson has read as base64, where OTLP has hexadecimal digits.
func unhex(id *[]byte, size int) error {
	if len(*id) == 0 || len(*id) == size { // absent, or base64 after all
		return nil
	}
	digits := base64.StdEncoding.AppendEncode(nil, *id)
	*id = make([]byte, size)
	return readHex(*id, digits)
}
