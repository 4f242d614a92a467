package tracing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/openzipkin/zipkin-go/proto/zipkin_proto3"
	"golang.org/x/text/encoding/unicode"
)

func decodeZipkinJSON(body []byte, take taker) error {
	text, err := unicode.UTF8.NewDecoder().Bytes(body)
	if err != nil {
		return err
	}
	in := newDecoder(text)
	err = eachElement(in, func(raw jsontext.Value) error {
		if len(raw) > maxSentBytes {
			return take(nil, errTooLarge)
		}
		var sent struct {
			span
			V1 jsontext.Value `json:"binaryAnnotations"`
		}
		err := json.Unmarshal(raw, &sent, lenient)
		if fault, ok := errors.AsType[*json.SemanticError](err); ok {
			if err = fault.Err; err == nil {
				err = errors.New("it has another type than in Zipkin's v2 API")
			}
			err = fmt.Errorf("at %.100q, %w", fault.JSONPointer, err)
		} else if sent.V1 != nil {
			err = errors.New("it has binaryAnnotations, as in Zipkin's v1 format; set the reporter to v2")
		}
		return take(&sent.span, err)
	})
	return cmp.Or(err, atEnd(in))
}

// whole is a whole number that clients may also send with a fraction or in quotes.
type whole int64

func (w *whole) UnmarshalJSON(raw []byte) error {
	text := string(bytes.Trim(raw, `"`))
	if text == "null" {
		return nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		rough, err := strconv.ParseFloat(text, 64)
		if err != nil || !(math.Abs(rough) < math.MaxInt64) {
			return fmt.Errorf("%.40s is not a number of up to 18 digits", raw)
		}
		n = int64(rough)
	}
	*w = whole(n)
	return nil
}

// UnmarshalJSONFrom keeps a value that is not text as its JSON, and leaves out one that is null.
func (t *tags) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	open, err := in.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	}
	if open.Kind() != '{' {
		return errors.New("the tags are not an object")
	}
	for in.PeekKind() != '}' {
		name, err := in.ReadToken()
		if err != nil {
			return err
		}
		key := name.String()
		raw, err := in.ReadValue()
		if err != nil {
			return err
		}
		if raw.Kind() == '"' {
			raw, _ = jsontext.AppendUnquote(nil, raw) // it only reports that it replaced invalid UTF-8
		} else if raw.Kind() == 'n' {
			continue
		}
		*t = append(*t, tag{key, string(raw)})
	}
	_, err = in.ReadToken()
	return err
}

func (t tags) MarshalJSONTo(out *jsontext.Encoder) error {
	err := out.WriteToken(jsontext.BeginObject)
	for i := 0; i < len(t) && err == nil; i++ {
		err = errors.Join(out.WriteToken(jsontext.String(t[i].key)), out.WriteToken(jsontext.String(t[i].value)))
	}
	return errors.Join(err, out.WriteToken(jsontext.EndObject))
}

func decodeZipkinProto(body []byte, take taker) error {
	return eachField(body, 1, func(raw []byte) error {
		var sent zipkin_proto3.Span
		if err := unmarshalProto(raw, &sent); err != nil {
			return take(nil, err)
		}
		s := span{
			Name: sent.Name, Timestamp: whole(sent.Timestamp), Duration: whole(sent.Duration), Debug: sent.Debug, Shared: sent.Shared,
			Local: zipkinEndpoint(sent.LocalEndpoint), Remote: zipkinEndpoint(sent.RemoteEndpoint),
		}
		if sent.Kind > 0 && sent.Kind <= zipkin_proto3.Span_CONSUMER {
			s.Kind = kind(sent.Kind)
		}
		for _, a := range sent.Annotations {
			s.Annotations = append(s.Annotations, annotation{whole(a.Timestamp), a.Value})
		}
		for key, value := range sent.Tags {
			s.Tags = append(s.Tags, tag{key, value})
		}
		return take(&s, errors.Join(readID(s.TraceID[:], sent.TraceId), readID(s.ID[:], sent.Id), readID(s.ParentID[:], sent.ParentId)))
	})
}

func zipkinEndpoint(sent *zipkin_proto3.Endpoint) endpoint {
	e := endpoint{Service: sent.GetServiceName(), Port: whole(sent.GetPort())}
	for _, raw := range [][]byte{sent.GetIpv4(), sent.GetIpv6()} {
		address, _ := netip.AddrFromSlice(raw)
		e.setAddress(address)
	}
	return e
}
