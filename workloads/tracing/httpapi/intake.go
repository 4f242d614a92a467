package httpapi

import (
	"bytes"
	"mime"
	"net/http"
	"strings"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/workloads/tracing"
)

const (
	maxBodyBytes = 32 << 20
	// bodyGrowth allows for the room that a growing buffer wastes.
	bodyGrowth = 2
)

func mediaTypeOf(r *adapter.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // what it cannot read counts as absent
	return mediaType
}

func isProtobuf(r *adapter.Request) bool { return strings.Contains(mediaTypeOf(r), "protobuf") }

// receive returns once the request's good spans are durable or, with wait=true, committed.
func (h handlers) receive(r *adapter.Request, inJSON, inProtobuf tracing.Encoding) (tracing.Receipt, error) {
	wait, err := adapter.Boolean(r.Query, "wait", false)
	if err != nil {
		return tracing.Receipt{}, err
	}
	charge, release := r.Intake.Reserve(r.Context())
	defer release()
	body, err := readBody(r, charge)
	if err != nil {
		return tracing.Receipt{}, err
	}
	encoding := inJSON
	if isProtobuf(r) {
		encoding = inProtobuf
	}
	receipt, err := h.Receive(r.Context(), r.Tenant, encoding, body, charge)
	if err == nil && wait {
		err = r.Intake.Await(r.Context(), receipt.Topic, receipt.Spans-receipt.Refused)
	}
	return receipt, err
}

// readBody returns nothing for JSON that is blank.
func readBody(r *adapter.Request, charge func(bytes int) error) ([]byte, error) {
	if mediaType := mediaTypeOf(r); strings.Contains(mediaType, "thrift") || strings.Contains(mediaType, "grpc") {
		return nil, problem.Unsupported.Errorf("Content-Type is %.100q; send application/json or application/x-protobuf", mediaType)
	}
	body, err := adapter.Body(r.Request, maxBodyBytes, func(n int) error { return charge(bodyGrowth * n) })
	if err != nil || isProtobuf(r) {
		return body, err
	}
	body, err = adapter.AsText(body)
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, err
	}
	return body, err
}

func (h handlers) receiveZipkin(r *adapter.Request) (adapter.Response, error) {
	receipt, err := h.receive(r, tracing.ZipkinJSON, tracing.ZipkinProtobuf)
	if err == nil && receipt.Refused > 0 {
		err = problem.Invalid.Errorf("%s", receipt.Fault)
	}
	return adapter.Response{Status: http.StatusAccepted}, err
}

func (h handlers) receiveOTLP(r *adapter.Request) (adapter.Response, error) {
	receipt, err := h.receive(r, tracing.OTLPJSON, tracing.OTLPProtobuf)
	if err != nil {
		return adapter.Response{}, err
	}
	var answer collectorpb.ExportTraceServiceResponse
	if receipt.Refused > 0 {
		answer.PartialSuccess = &collectorpb.ExportTracePartialSuccess{RejectedSpans: int64(receipt.Refused), ErrorMessage: strings.ToValidUTF8(receipt.Fault, "?")}
	}
	if receipt.Spans == 0 && r.ContentLength > int64(len(`{"resourceSpans":[]}`)) { // with none rejected, this is OTLP's warning
		answer.PartialSuccess = &collectorpb.ExportTracePartialSuccess{ErrorMessage: "the body has no spans; put them in resourceSpans[].scopeSpans[].spans"}
	}
	marshal, contentType := protojson.Marshal, "application/json"
	if isProtobuf(r) {
		marshal, contentType = proto.Marshal, "application/x-protobuf"
	}
	body, err := marshal(&answer)
	return adapter.Response{ContentType: contentType, Body: [][]byte{body}}, err
}
