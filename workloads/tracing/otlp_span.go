package tracing

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/widerow/widerow/internal/data/event"
)

var (
	otlpKinds = map[tracepb.Span_SpanKind]kind{
		tracepb.Span_SPAN_KIND_CLIENT: client, tracepb.Span_SPAN_KIND_SERVER: server,
		tracepb.Span_SPAN_KIND_PRODUCER: producer, tracepb.Span_SPAN_KIND_CONSUMER: consumer,
	}
	// peerNames are the attributes that name the other end of a call, the best first. A queue's system comes before its
	// address, since a producer and its consumer may reach different brokers, and are linked only through one name.
	peerNames = []string{
		"peer.service", "service.peer.name", "messaging.system", "server.address", "net.peer.name", "peer.hostname", "http.host", "db.namespace", "db.name",
	}
)

// fromResource returns what all of a resource's spans share.
func fromResource(resource *resourcepb.Resource) span {
	s := span{Local: endpoint{Service: "unknown_service"}}
	for _, attribute := range resource.Attributes {
		if text := attributeText(attribute.Value); attribute.Key == "service.name" {
			s.Local.Service = cmp.Or(text, s.Local.Service)
		} else {
			s.Tags = append(s.Tags, tag{attribute.Key, text})
		}
	}
	return s
}

func fromScope(scope *commonpb.InstrumentationScope) tags {
	return tags(nil).withAll(scope.Attributes).with("otel.scope.name", scope.Name).with("otel.scope.version", scope.Version)
}

// with adds a tag unless it is empty.
func (t tags) with(key, value string) tags {
	if value == "" {
		return t
	}
	return append(t, tag{key, value})
}

func (t tags) withAll(attributes []*commonpb.KeyValue) tags {
	for _, attribute := range attributes {
		// To Zipkin, any error tag is an error.
		if text := attributeText(attribute.Value); attribute.Key != errorTag || text != "false" {
			t = append(t, tag{attribute.Key, text})
		}
	}
	return t
}

// readOTLP keeps as tags whatever Zipkin's model has no field for.
func (s *span) readOTLP(sent *tracepb.Span) error {
	s.Name, s.Kind, s.Timestamp = sent.Name, otlpKinds[sent.Kind], whole(sent.StartTimeUnixNano/1000)
	if sent.StartTimeUnixNano > 0 && sent.EndTimeUnixNano >= sent.StartTimeUnixNano {
		s.Duration = max(whole((sent.EndTimeUnixNano-sent.StartTimeUnixNano)/1000), 1)
	}
	s.Tags = s.Tags.withAll(sent.Attributes).with("w3c.tracestate", sent.TraceState)
	s.readPeer(sent.Attributes)
	switch sent.Status.GetCode() {
	case tracepb.Status_STATUS_CODE_OK:
		s.Tags = s.Tags.with("otel.status_code", "OK")
	case tracepb.Status_STATUS_CODE_ERROR:
		if s.Tags = s.Tags.with("otel.status_code", "ERROR").with(errorTag, sent.Status.Message); !slices.ContainsFunc(s.Tags, isError) {
			s.Tags = append(s.Tags, tag{key: errorTag})
		}
	case tracepb.Status_STATUS_CODE_UNSET:
	}
	for _, event := range sent.Events {
		s.Annotations = append(s.Annotations, annotation{whole(event.TimeUnixNano / 1000), withAttributes(event.Name, event.Attributes)})
	}
	for i, link := range sent.Links {
		s.Tags = s.Tags.with("otel.link."+strconv.Itoa(i), withAttributes(fmt.Sprintf("%x/%x", link.TraceId, link.SpanId), link.Attributes))
	}
	for what, count := range map[string]uint32{"attributes": sent.DroppedAttributesCount, "events": sent.DroppedEventsCount, "links": sent.DroppedLinksCount} {
		if count > 0 {
			s.Tags = s.Tags.with("otel.dropped_"+what+"_count", strconv.Itoa(int(count)))
		}
	}
	return errors.Join(readID(s.TraceID[:], sent.TraceId), readID(s.ID[:], sent.SpanId), readID(s.ParentID[:], sent.ParentSpanId))
}

func isError(t tag) bool { return t.key == errorTag }

func (s *span) readPeer(attributes []*commonpb.KeyValue) {
	names := peerNames
	if s.Kind == server || s.Kind == 0 { // where server.address is not the other end
		names = peerNames[:2]
	}
	best := len(names)
	for _, attribute := range attributes {
		if rank := slices.Index(names[:best], attribute.Key); rank >= 0 {
			best, s.Remote.Service = rank, attributeText(attribute.Value)
		} else if attribute.Key == "network.peer.address" {
			address, _ := netip.ParseAddr(attribute.Value.GetStringValue())
			s.Remote.setAddress(address)
		} else if attribute.Key == "network.peer.port" {
			s.Remote.Port = whole(attribute.Value.GetIntValue())
		}
	}
}

func withAttributes(name string, attributes []*commonpb.KeyValue) string {
	if len(attributes) == 0 {
		return name
	}
	return string(appendObject([]byte(name+": "), attributes))
}

// attributeText gives arrays and maps as JSON, and bytes as base64.
func attributeText(value *commonpb.AnyValue) string {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_BytesValue:
		return base64.StdEncoding.EncodeToString(v.BytesValue)
	case *commonpb.AnyValue_DoubleValue:
		if math.IsNaN(v.DoubleValue) || math.IsInf(v.DoubleValue, 0) {
			return strconv.FormatFloat(v.DoubleValue, 'g', -1, 64)
		}
		return string(jsontext.AppendFloat(nil, v.DoubleValue, 64))
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	case *commonpb.AnyValue_ArrayValue, *commonpb.AnyValue_KvlistValue:
		return string(appendValue(nil, value))
	}
	return ""
}

func appendValue(dst []byte, value *commonpb.AnyValue) []byte {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_ArrayValue:
		dst = append(dst, '[')
		for i, element := range v.ArrayValue.GetValues() {
			dst = appendValue(append(dst, ","[:min(i, 1)]...), element)
		}
		return append(dst, ']')
	case *commonpb.AnyValue_KvlistValue:
		return appendObject(dst, v.KvlistValue.GetValues())
	case *commonpb.AnyValue_IntValue, *commonpb.AnyValue_BoolValue:
		return append(dst, attributeText(value)...)
	case *commonpb.AnyValue_DoubleValue:
		if text := attributeText(value); jsontext.Value(text).IsValid() {
			return append(dst, text...)
		}
	case nil:
		return append(dst, "null"...)
	}
	return event.AppendQuoted(dst, attributeText(value))
}

func appendObject(dst []byte, attributes []*commonpb.KeyValue) []byte {
	dst = append(dst, '{')
	for i, attribute := range attributes {
		dst = appendValue(append(event.AppendQuoted(append(dst, ","[:min(i, 1)]...), attribute.Key), ':'), attribute.Value)
	}
	return append(dst, '}')
}
