package tracing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/engine/workload"
)

const (
	// growth allows for the room that a growing buffer wastes.
	growth = 2
	// tagBytes is the memory of a tag, without its text.
	tagBytes = 32
)

// batch is the spans of one request, as records of the topic.
type batch struct {
	*Traces
	arrival time.Time
	charge  func(bytes int) error

	records          *workload.Batch
	scratch, message []byte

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
	b.message = appendToRecord(b.message[:0], s.TraceID, b.scratch)
	b.records.Add(b.partitionOf(s.TraceID), b.message)
	return nil
}

// Encoding is how a body of spans is written.
type Encoding struct {
	name   string
	decode decoder
}

// The encodings.
var (
	ZipkinJSON     = Encoding{"JSON", decodeZipkinJSON}
	ZipkinProtobuf = Encoding{"protobuf", decodeZipkinProto}
	OTLPJSON       = Encoding{"JSON", otlpJSON.decode}
	OTLPProtobuf   = Encoding{"protobuf", otlpProto.decode}
)

// Receipt says what became of a body's spans.
type Receipt struct {
	// Topic is where the spans were appended.
	Topic          string
	Spans, Refused int
	// Fault says why, if any were refused.
	Fault string
}

// Receive returns once a body's good spans are durable. It tells charge of the memory that they take.
func (s *Service) Receive(ctx context.Context, tenant string, encoding Encoding, body []byte, charge func(bytes int) error) (Receipt, error) {
	t := s.traces
	b := &batch{Traces: t, arrival: t.now(), charge: charge, records: t.repartitioned.NewBatch(newRecord(tenant))}
	if len(body) > 0 {
		err := encoding.decode(body, b.take)
		if _, explained := errors.AsType[*problem.Error](err); explained {
			return Receipt{}, err
		}
		if err != nil {
			return Receipt{}, problem.Invalid.Errorf("the body cannot be read as spans in %s, and none was stored: %v; check its Content-Type, "+
				"and that Zipkin's spans go to /api/v2/spans and OTLP's to /v1/traces", encoding.name, err)
		}
	}
	receipt := Receipt{Topic: t.repartitioned.Topic, Spans: b.spans, Refused: b.refused}
	if b.refused > 0 {
		receipt.Fault = fmt.Sprintf("%d of %d spans were refused, and the others are stored. The first is %v", b.refused, b.spans, b.firstFault)
	}
	return receipt, b.records.Append(ctx, s.backend.Log)
}
