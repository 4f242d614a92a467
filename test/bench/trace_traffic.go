package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const spansPerTrace, tracesPerPost = 10, 10

// traceTraffic is numbered traces, a millisecond apart. Each has a root, a local span, and four calls of two spans.
type traceTraffic struct{ start time.Time }

func traceRandom(n int) *rand.Rand { return rand.New(rand.NewPCG(uint64(n), 8)) }

func traceIDOf(n int) string {
	random := traceRandom(n)
	return fmt.Sprintf("%016x%016x", random.Uint64()|1, random.Uint64())
}

// traceShape is what searches can tell of a trace: its root's service, name, region and duration.
type traceShape struct{ service, name, region, duration int }

func shapeOf(n int) traceShape {
	random := traceRandom(-1 - n)
	return traceShape{random.IntN(4), random.IntN(10), random.IntN(20), 10_000 + random.IntN(1_000_000)}
}

// post returns the body of the nth request.
func (t traceTraffic) post(n int) []byte {
	body := []byte{'['}
	for trace := n * tracesPerPost; trace < (n+1)*tracesPerPost; trace++ {
		body = t.appendTrace(body, trace)
	}
	body[len(body)-1] = ']'
	return body
}

func (t traceTraffic) appendTrace(body []byte, n int) []byte {
	id, shape, start := traceIDOf(n), shapeOf(n), t.start.UnixMicro()+int64(n)*1000
	front := fmt.Sprint("front", shape.service)
	add := func(span, parent int, kind, service, name string, duration int) {
		body = fmt.Appendf(body, `{"traceId":%q,"id":"%016x",`, id, n*spansPerTrace+span)
		if parent != 0 {
			body = fmt.Appendf(body, `"parentId":"%016x",`, n*spansPerTrace+parent)
		}
		if kind != "" {
			body = fmt.Appendf(body, `"kind":%q,`, kind)
		}
		body = fmt.Appendf(body, `"name":%q,"timestamp":%d,"duration":%d,"localEndpoint":{"serviceName":%q,"ipv4":"192.0.2.%d"},`+
			`"tags":{"region":"r%d","http.path":"/items/%d"}},`, name, start+int64(span), duration, service, span, shape.region, n%1000)
	}
	add(1, 0, "SERVER", front, fmt.Sprint("page", shape.name), shape.duration)
	add(2, 1, "", front, "render", 900)
	for call := range 4 {
		add(3+2*call, 1, "CLIENT", front, "call", 2000)
		add(4+2*call, 3+2*call, "SERVER", fmt.Sprint("back", call), "serve", 1500)
	}
	return body
}
