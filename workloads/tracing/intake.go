package tracing

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/stream"
)

const (
	maxBodyBytes = 32 << 20
	recordBytes  = 256 << 10
	// growth allows for the room that a growing buffer wastes.
	growth = 2
	// tagBytes is the memory of a tag, without its text.
	tagBytes = 32
)

// batch is the spans of one request, as records of the topic.
type batch struct {
	*traces
	tenant   string
	arrival  time.Time
	charge   func(bytes int) error
	protobuf bool

	records []stream.Record
	// open is the place in records of each partition's last.
	open    map[int32]int
	scratch []byte

	spans, refused int
	firstFault     error
}

func (b *batch) take(s *span, fault error) error {
	b.spans++
	if s != nil {
		dropped := len(s.Tags)
		if fault == nil {
			s.normalize()
			dropped -= len(s.Tags)
		}
		// A resource's attributes go into every span, kept or not, so the body does not bound the work.
		if err := b.charge(tagBytes * max(dropped, 0)); err != nil {
			return err
		}
	}
	if fault == nil {
		fault = s.check(b.arrival)
		b.scratch = s.append(b.scratch[:0])
		if err := b.charge(growth * len(b.scratch)); err != nil {
			return err
		}
		if len(b.scratch) > maxSpanBytes {
			fault = errTooLarge
		}
	}
	if fault != nil {
		if b.refused++; b.firstFault == nil {
			b.firstFault = fmt.Errorf("span %d: %w", b.spans, fault)
		}
		return nil
	}
	if !b.samples(s) {
		return nil
	}
	partition := b.partitionOf(s.TraceID)
	at, found := b.open[partition]
	if !found || len(b.records[at].Value) > recordBytes {
		at, b.records = len(b.records), append(b.records, stream.Record{Partition: partition, Value: newRecord(b.tenant)})
		b.open[partition] = at
	}
	b.records[at].Value = appendToRecord(b.records[at].Value, s.TraceID, b.scratch)
	return nil
}

func (b *batch) faults() string {
	return fmt.Sprintf("%d of %d spans were refused, and the others are stored. The first is %v", b.refused, b.spans, b.firstFault)
}

// receive returns once the request's good spans are durable.
func (a api) receive(r *http.Request, tenant string, fromJSON, fromProtobuf decoder) (*batch, error) {
	query, err := httpapi.Parameters(r, "wait")
	if err != nil {
		return nil, err
	}
	wait, err := httpapi.Boolean(query, "wait", false)
	if err != nil {
		return nil, err
	}
	charge, release := a.Intake.Reserve(r.Context())
	defer release()
	b := &batch{traces: a.traces, tenant: tenant, arrival: a.now(), charge: charge, open: map[int32]int{}}
	if err := b.read(r, fromJSON, fromProtobuf); err != nil {
		return nil, err
	}
	if len(b.records) > 0 {
		if err := a.Log.Append(r.Context(), a.topic.Name, b.records); err != nil {
			return nil, err
		}
	}
	if wait {
		err = a.Intake.Await(r.Context(), a.topic.Name, b.spans-b.refused)
	}
	return b, err
}

func (b *batch) read(r *http.Request, fromJSON, fromProtobuf decoder) error {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // what it cannot read counts as absent
	if strings.Contains(mediaType, "thrift") || strings.Contains(mediaType, "grpc") {
		return problem.New(http.StatusUnsupportedMediaType, "Content-Type is %.100q; send application/json or application/x-protobuf", mediaType)
	}
	body, err := httpapi.Body(r, maxBodyBytes, func(n int) error { return b.charge(growth * n) })
	if err != nil {
		return err
	}
	decode, encoding := fromProtobuf, "protobuf"
	if b.protobuf = strings.Contains(mediaType, "protobuf"); !b.protobuf {
		decode, encoding = fromJSON, "JSON"
		if body, err = httpapi.AsText(body); err != nil || len(bytes.TrimSpace(body)) == 0 {
			return err
		}
	}
	err = decode(body, b.take)
	if _, explained := errors.AsType[*problem.Problem](err); err != nil && !explained {
		return problem.BadRequest("the body cannot be read as spans in %s, and none was stored: %v; check its Content-Type, "+
			"and that Zipkin's spans go to /api/v2/spans and OTLP's to /v1/traces", encoding, err)
	}
	return err
}

func (a api) receiveZipkin(w http.ResponseWriter, r *http.Request, tenant string) error {
	b, err := a.receive(r, tenant, decodeZipkinJSON, decodeZipkinProto)
	if err != nil {
		return err
	}
	if b.refused > 0 {
		return problem.BadRequest("%s", b.faults())
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (a api) receiveOTLP(w http.ResponseWriter, r *http.Request, tenant string) error {
	b, err := a.receive(r, tenant, otlpJSON.decode, otlpProto.decode)
	if err != nil {
		return err
	}
	var answer collectorpb.ExportTraceServiceResponse
	if b.refused > 0 {
		answer.PartialSuccess = &collectorpb.ExportTracePartialSuccess{RejectedSpans: int64(b.refused), ErrorMessage: strings.ToValidUTF8(b.faults(), "?")}
	}
	if b.spans == 0 && r.ContentLength > int64(len(`{"resourceSpans":[]}`)) { // with none rejected, this is OTLP's warning
		answer.PartialSuccess = &collectorpb.ExportTracePartialSuccess{ErrorMessage: "the body has no spans; put them in resourceSpans[].scopeSpans[].spans"}
	}
	marshal, contentType := protojson.Marshal, "application/json"
	if b.protobuf {
		marshal, contentType = proto.Marshal, "application/x-protobuf"
	}
	body, err := marshal(&answer)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	_, err = w.Write(body)
	return err
}
