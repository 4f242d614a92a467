package tracing_test

import (
	"errors"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	zipkingo "github.com/openzipkin/zipkin-go"
	"github.com/openzipkin/zipkin-go/model"
	"github.com/openzipkin/zipkin-go/proto/zipkin_proto3"
	"github.com/openzipkin/zipkin-go/reporter"
	zipkinhttp "github.com/openzipkin/zipkin-go/reporter/http"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func TestTheOpenTelemetryExporterWorksUnchanged(t *testing.T) {
	testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
		f, began := on(t, s, l).start(""), time.UnixMicro(noon)
		exporter, err := otlptracehttp.New(t.Context(),
			otlptracehttp.WithEndpointURL(f.Serve()+base+"/v1/traces"), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
		rig.Must(t, err)
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter),
			sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", "Checkout"), attribute.String("host.name", "h1"))))
		tracer := provider.Tracer("orders", trace.WithInstrumentationVersion("1.2"))
		ctx, parent := tracer.Start(t.Context(), "POST /pay", trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(began))
		_, child := tracer.Start(ctx, "charge", trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(began.Add(time.Millisecond)),
			trace.WithLinks(trace.LinkFromContext(ctx, attribute.Bool("own", true))),
			trace.WithAttributes(attribute.String("server.address", "bank"), attribute.Int64("cents", 1<<60), attribute.Float64("rate", 0.25),
				attribute.StringSlice("cards", []string{"a", `"`})))
		child.AddEvent("retry", trace.WithTimestamp(began.Add(2*time.Millisecond)), trace.WithAttributes(attribute.Int("try", 2)))
		child.SetStatus(codes.Error, "declined")
		child.End(trace.WithTimestamp(began.Add(4 * time.Millisecond)))
		parent.End(trace.WithTimestamp(began.Add(time.Nanosecond)))
		rig.Must(t, errors.Join(provider.ForceFlush(t.Context()), provider.Shutdown(t.Context())))
		f.post("", "")

		id, parentID := parent.SpanContext().TraceID().String(), parent.SpanContext().SpanID().String()
		equal(t, "the trace", canonical(f.trace(id)), canonical([]span{{
			TraceID: id, ID: parentID, Kind: "SERVER", Name: "post /pay", Timestamp: noon, Duration: 1, Local: endpoint{Service: "checkout"},
			Tags: map[string]string{"host.name": "h1", "otel.scope.name": "orders", "otel.scope.version": "1.2"},
		}, {
			TraceID: id, ParentID: parentID, ID: child.SpanContext().SpanID().String(), Kind: "CLIENT", Name: "charge", Timestamp: noon + 1000, Duration: 3000,
			Local: endpoint{Service: "checkout"}, Remote: endpoint{Service: "bank"}, Annotations: []annotation{{noon + 2000, `retry: {"try":2}`}},
			Tags: map[string]string{
				"host.name": "h1", "otel.scope.name": "orders", "otel.scope.version": "1.2", "server.address": "bank", "cents": "1152921504606846976",
				"rate": "0.25", "cards": `["a","\""]`, "error": "declined", "otel.status_code": "ERROR", "otel.link.0": id + "/" + parentID + `: {"own":true}`,
			},
		}}))
		equal(t, "the dependencies", decode[[]link](t, f.get("/dependencies?"+always)), []link{{"checkout", "bank", 1, 1}})
	})
}

func TestTheZipkinReporterWorksUnchanged(t *testing.T) {
	f := embedded(t).start("")
	for _, serializer := range []reporter.SpanSerializer{reporter.JSONSerializer{}, zipkin_proto3.SpanSerializer{}} {
		var complaints strings.Builder
		sender := zipkinhttp.NewReporter(f.Serve()+zipkin+"/spans", zipkinhttp.Serializer(serializer), zipkinhttp.Logger(log.New(&complaints, "", 0)))
		local, err := zipkingo.NewEndpoint("cart", "192.0.2.1:80")
		rig.Must(t, err)
		remote, err := zipkingo.NewEndpoint("db", "[2001:db8::1]:5432")
		rig.Must(t, err)
		tracer, err := zipkingo.NewTracer(sender, zipkingo.WithLocalEndpoint(local))
		rig.Must(t, err)
		call := tracer.StartSpan("select", zipkingo.Kind(model.Client), zipkingo.RemoteEndpoint(remote), zipkingo.StartTime(time.UnixMicro(noon)))
		call.Tag("sql", "select 'é'")
		call.Annotate(time.UnixMicro(noon+5), "sent")
		call.FinishedWithDuration(time.Millisecond)
		rig.Must(t, sender.Close())
		f.post("", "")

		id := call.Context().TraceID.String()
		equal(t, "the reporter's log", complaints.String(), "")
		equal(t, serializer.ContentType(), f.trace(id), []span{{
			TraceID: id, ID: call.Context().ID.String(), Kind: "CLIENT", Name: "select", Timestamp: noon, Duration: 1000,
			Local: endpoint{Service: "cart", IPv4: "192.0.2.1", Port: 80}, Remote: endpoint{Service: "db", IPv6: "2001:db8::1", Port: 5432},
			Annotations: []annotation{{noon + 5, "sent"}}, Tags: map[string]string{"sql": "select 'é'"},
		}})
	}
}

func TestOTLPsExampleComesBackWhole(t *testing.T) {
	body, err := os.ReadFile(testbed.Data(t, "otlp/trace.json"))
	rig.Must(t, err)
	f := embedded(t).start("")
	status, answer := f.DoAs(http.MethodPost, base+"/v1/traces?wait=true", "application/json", string(body))
	equal(t, "the answer", []string{http.StatusText(status), answer}, []string{"OK", "{}"})
	equal(t, "the trace", f.trace("5B8EFFF798038103D269B633813FC60C"), []span{{
		TraceID: "5b8efff798038103d269b633813fc60c", ParentID: "eee19b7ec3c1b173", ID: "eee19b7ec3c1b174", Kind: "SERVER", Name: "i'm a server span",
		Timestamp: 1544712660000000, Duration: 1000000, Local: endpoint{Service: "my.service"},
		Tags: map[string]string{
			"my.span.attr": "some value", "my.scope.attribute": "some scope attribute", "otel.scope.name": "my.library", "otel.scope.version": "1.0.0",
		},
	}})
}
