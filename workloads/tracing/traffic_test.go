package tracing_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
)

var (
	services   = []string{"web", "cart", "stock", "pay", "mail"}
	operations = []string{"get", "put", "list", "charge"}
	// The first of these is indexed in the tests.
	tagKeys = []string{"region", "plan"}
)

func pick(random *rand.Rand, among ...string) string {
	return among[random.IntN(1+random.IntN(len(among)))]
}

// traffic makes traces with the shapes that instrumentation gives: calls that share an id and calls that don't, local
// spans, messages, spans that are reported in two pieces, and spans that are lost.
type traffic struct {
	*rand.Rand
	traceID string
	start   int64
	spans   []span
}

// randomTrace starts about n times 3 seconds after noon, and no two traces overlap.
func randomTrace(random *rand.Rand, n int) []span {
	g := &traffic{Rand: random, traceID: fmt.Sprintf("%016x", random.Uint64()|1), start: noon + int64(n)*3e6 + random.Int64N(1e6)}
	if random.IntN(2) == 0 {
		g.traceID = fmt.Sprintf("%016x", random.Uint64()|1) + g.traceID
	}
	top := g.newSpan("", pick(random, "SERVER", ""), pick(random, services...), pick(random, "", "browser"))
	top.Timestamp = g.start
	g.spans = append(g.spans, top)
	g.work(top, 0)
	if len(g.spans) > 1 && random.IntN(8) == 0 {
		return g.spans[1:]
	}
	return g.spans
}

func (g *traffic) newSpan(parent, kind, service, remote string) span {
	s := span{
		TraceID: g.traceID, ParentID: parent, ID: fmt.Sprintf("%016x", g.Uint64()|1), Kind: kind, Name: pick(g.Rand, operations...),
		Timestamp: g.start + g.Int64N(2000) - 100, Duration: 1 + g.Int64N(1+g.Int64N(1000)),
		Local: endpoint{Service: service}, Remote: endpoint{Service: remote}, Tags: map[string]string{},
	}
	for _, key := range append(tagKeys, "error") {
		if g.IntN(6) == 0 {
			s.Tags[key] = pick(g.Rand, "a", "b", "c", "")
		}
	}
	if g.IntN(10) == 0 {
		s.Annotations = []annotation{{s.Timestamp + 1, pick(g.Rand, "retry", "region")}}
	}
	return s
}

func (g *traffic) report(s span) {
	switch g.IntN(15) {
	case 0: // lost
	case 1:
		late := span{TraceID: s.TraceID, ParentID: s.ParentID, ID: s.ID, Shared: s.Shared, Local: s.Local, Tags: s.Tags}
		s.Tags = nil
		g.spans = append(g.spans, s, late)
	default:
		g.spans = append(g.spans, s)
	}
}

func (g *traffic) work(parent span, depth int) {
	for range g.IntN(4 - depth) {
		here, there := parent.Local.Service, pick(g.Rand, services...)
		var next span
		switch shape := g.IntN(6); shape {
		case 0:
			next = g.newSpan(parent.ID, "", here, pick(g.Rand, "", "cache"))
		case 1:
			g.report(g.newSpan(parent.ID, "CLIENT", pick(g.Rand, here, here, "driver"), pick(g.Rand, "db", "")))
			continue
		case 2:
			sent := g.newSpan(parent.ID, "PRODUCER", here, pick(g.Rand, "kafka", ""))
			g.report(sent)
			next = g.newSpan(sent.ID, "CONSUMER", there, pick(g.Rand, "kafka", ""))
		default:
			call := g.newSpan(parent.ID, "CLIENT", here, pick(g.Rand, "", there))
			g.report(call)
			if next = g.newSpan(call.ID, "SERVER", there, pick(g.Rand, "", here)); shape == 3 {
				next.ID, next.ParentID, next.Shared = call.ID, parent.ID, true
			}
		}
		g.report(next)
		g.work(next, depth+1)
	}
}

// randomSearch asks about some of so many traces.
func randomSearch(random *rand.Rand, traces int) url.Values {
	query := url.Values{
		"endTs":    {strconv.FormatInt(noon/1000+random.Int64N(int64(traces)*4000), 10)},
		"lookback": {strconv.FormatInt(1+random.Int64N(int64(traces)*4000), 10)},
		"limit":    {pick(random, "1000", "7", "1")},
	}
	condition := func() string { return pick(random, "region", "plan", "error", "retry") + pick(random, "", "=a", "=c") }
	for _, option := range [][2]string{
		{"serviceName", pick(random, services...)}, {"spanName", pick(random, operations...)},
		{"remoteServiceName", pick(random, "db", "kafka", "web")}, {"minDuration", strconv.Itoa(1 + random.IntN(800))},
		{"annotationQuery", pick(random, condition(), "plan=a and error", "region=b and retry")},
	} {
		if random.IntN(5) < 2 {
			query.Set(option[0], option[1])
		}
	}
	if query.Has("minDuration") && random.IntN(2) == 0 {
		shortest, _ := strconv.Atoi(query.Get("minDuration"))
		query.Set("maxDuration", strconv.Itoa(shortest+random.IntN(100)))
	}
	return query
}
