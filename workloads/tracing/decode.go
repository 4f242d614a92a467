package tracing

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), lenient)
}

func atEnd(in *jsontext.Decoder) error {
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows its first JSON value")
	}
	return nil
}

func eachElement(in *jsontext.Decoder, yield func(jsontext.Value) error) error {
	if open, err := in.ReadToken(); err != nil || open.Kind() != '[' {
		return errors.New("it does not start with [, as an array of spans does")
	}
	for in.PeekKind() != ']' {
		raw, err := in.ReadValue()
		if err == nil {
			err = yield(raw)
		}
		if err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}

// eachField yields the messages in one field of a protobuf message, so that they need not all be decoded at once.
func eachField(message []byte, field protowire.Number, yield func([]byte) error) error {
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return protowire.ParseError(length)
		}
		if number == field && wireType == protowire.BytesType {
			_, _, start := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[start:])
			if err := yield(value); err != nil {
				return err
			}
		}
		message = message[length:]
	}
	return nil
}

func unmarshalProto(raw []byte, message proto.Message) error {
	if len(raw) > maxSentBytes {
		return errTooLarge
	}
	return proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal(raw, message)
}

// maxSentBytes bounds a span before it is decoded, which can take a hundred times its size.
const maxSentBytes = 2 * maxSpanBytes

var (
	lenient     = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	errTooLarge = fmt.Errorf("it has more than %d KiB; shorten its tags and annotations", maxSpanBytes>>10)
)

// A decoder passes each span of a body to take, or else what is wrong with that span. It stops at take's first error.
type (
	decoder func(body []byte, take taker) error
	taker   func(s *span, fault error) error
)
