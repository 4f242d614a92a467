package tracing_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

// Each kind of traffic has traces for five slots of five minutes, whose links are compared one by one.
const (
	slots        = 5
	tracesInSlot = 100
)

func TestPartsAndQueuesLinkAsInZipkin(t *testing.T) {
	for seed := range uint64(*seeds) {
		random, url := rand.New(rand.NewPCG(seed, 1)), testbed.Zipkin(t)
		var ours, zipkins, otlp []span
		for n := range slots * tracesInSlot {
			parts, joinable := inParts(random, wholeTrace(random, n))
			messages := withOwnIDs(wholeTrace(random, slots*tracesInSlot+n))
			ours, otlp, zipkins = append(ours, parts...), append(otlp, messages...), slices.Concat(zipkins, joinable, messages)
		}
		reported := decode[[]span](t, lateTag)
		oracle{t, url}.post(encode(append(zipkins, reported...)))
		ours = append(ours, reported...)
		random.Shuffle(len(ours), func(i, j int) { ours[i], ours[j] = ours[j], ours[i] })

		testbed.Backends(t, func(t *testing.T, s store.Store, l stream.Log) {
			f, o := on(t, s, l).start(""), oracle{t, url}
			for batch := range slices.Chunk(ours, len(ours)/4) {
				f.send(batch...)
			}
			f.OK(http.MethodPost, base+"/v1/traces?wait=true", asOTLP(random, otlp))
			for slot := range int64(2 * slots) {
				f.agreesOnLinks(o, fmt.Sprintf("endTs=%d&lookback=299999", noon/1000+(slot+1)*300_000-1))
			}
			f.agreesOnLinks(o, always)
		})
	}
}

// wholeTrace is randomTrace with one report of each span, whose services have addresses.
func wholeTrace(random *rand.Rand, n int) []span {
	spans := slices.DeleteFunc(randomTrace(random, n), func(s span) bool { return s.Timestamp == 0 })
	for i := range spans {
		spans[i].Timestamp += 1000 // into its slot
		spans[i].Local.IPv4 = fmt.Sprint("192.0.2.", 1+slices.Index(services, spans[i].Local.Service))
	}
	return spans
}

// inParts reports servers' spans in up to three parts. Zipkin joins only those parts that say whether they are shared, so
// joinable has the others whole.
func inParts(random *rand.Rand, spans []span) (parts, joinable []span) {
	for _, whole := range spans {
		if whole.Kind != "SERVER" {
			parts, joinable = append(parts, whole), append(joinable, whole)
			continue
		}
		sharesID := whole.Shared
		callsItself := slices.ContainsFunc(spans, func(s span) bool { return s.ID == whole.ID && s.Kind == "CLIENT" && s.Local == whole.Local })
		whole.Shared = sharesID && random.IntN(4) > 0 // some libraries never set it
		reports := []span{whole}
		for range random.IntN(3) {
			late := latePart(random, whole)
			if sharesID && !late.Shared && late.Kind == "" && (callsItself || late.Local.Service == "") {
				continue // it could as well be the client's
			}
			if random.IntN(2) == 0 {
				late.Tags, reports[0].Tags = reports[0].Tags, nil
			}
			reports = append(reports, late)
		}
		parts = append(parts, reports...)
		if sharesID && slices.ContainsFunc(reports, func(s span) bool { return !s.Shared }) {
			reports = []span{whole}
		}
		joinable = append(joinable, reports...)
	}
	return parts, joinable
}

// latePart repeats the ids of a span, and any of its other members.
func latePart(random *rand.Rand, of span) span {
	return span{
		TraceID: of.TraceID, ID: of.ID, Tags: map[string]string{"late": "tag"}, Shared: of.Shared && random.IntN(2) == 0,
		ParentID: []string{"", of.ParentID}[random.IntN(2)], Kind: pick(random, "", of.Kind),
		Local: []endpoint{of.Local, of.Local, {Service: of.Local.Service}, {}}[random.IntN(4)],
	}
}

// withOwnIDs drops the servers that share an id with their clients, as OpenTelemetry has none.
func withOwnIDs(spans []span) []span {
	return slices.DeleteFunc(spans, func(s span) bool { return s.Shared })
}

// asOTLP follows OpenTelemetry's conventions. The two ends of a queue may each name the broker that they happened to reach.
func asOTLP(random *rand.Rand, spans []span) string {
	attribute := func(key, value string) string {
		return fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
	}
	var resources []string
	for _, s := range spans {
		var attributes []string
		if s.Remote.Service != "" && (s.Kind == "PRODUCER" || s.Kind == "CONSUMER") {
			attributes = []string{attribute("messaging.system", s.Remote.Service), attribute("messaging.destination.name", "orders")}
			if broker := pick(random, "", "broker-1", "broker-2"); broker != "" {
				attributes = slices.Insert(attributes, random.IntN(3), attribute("server.address", broker))
			}
		} else if s.Remote.Service != "" {
			attributes = []string{attribute("peer.service", s.Remote.Service)}
		}
		status := 0
		if _, failed := s.Tags["error"]; failed {
			status = 2
		}
		resources = append(resources, fmt.Sprintf(`{"resource":{"attributes":[%s]},"scopeSpans":[{"spans":[{"traceId":"%032s","spanId":%q,"parentSpanId":%q,`+
			`"kind":%d,"startTimeUnixNano":"%d000","status":{"code":%d},"attributes":[%s]}]}]}`,
			attribute("service.name", s.Local.Service), s.TraceID, s.ID, s.ParentID,
			1+slices.Index([]string{"", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}, s.Kind), s.Timestamp, status, strings.Join(attributes, ",")))
	}
	return `{"resourceSpans":[` + strings.Join(resources, ",") + `]}`
}
