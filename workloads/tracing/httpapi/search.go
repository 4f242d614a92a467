package httpapi

import (
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/workloads/tracing"
)

const (
	maxConditions   = 32
	defaultLookback = unix.Millis(24 * time.Hour / time.Millisecond)
)

func readSearch(query url.Values) (s tracing.Search, err error) {
	s = tracing.Search{Service: query.Get("serviceName"), RemoteService: query.Get("remoteServiceName"), SpanName: query.Get("spanName")}
	for _, text := range []*string{&s.Service, &s.SpanName} {
		if strings.EqualFold(*text, "all") { // as Zipkin's UI once sent
			*text = ""
		}
	}
	for condition := range strings.SplitSeq(query.Get("annotationQuery"), " and ") {
		key, value, _ := strings.Cut(condition, "=")
		if key := strings.TrimSpace(key); key != "" {
			s.Tags = append(s.Tags, tracing.Tag{Key: key, Value: strings.TrimSpace(value)})
		}
		if len(s.Tags) > maxConditions {
			return s, problem.Invalid.Errorf("annotationQuery has more than %d conditions; leave some out", maxConditions)
		}
	}
	if s.MinDuration, err = number(query, "minDuration", "microseconds", unix.Micros(0)); err != nil {
		return s, err
	}
	if s.MaxDuration, err = number(query, "maxDuration", "microseconds", unix.Micros(math.MaxInt64)); err != nil {
		return s, err
	}
	if s.Period, err = readPeriod(query); err != nil {
		return s, err
	}
	s.Limit, err = adapter.Count(query, "limit", tracing.DefaultLimit, tracing.MaxLimit)
	return s, err
}

func readPeriod(query url.Values) (p tracing.Period, err error) {
	if p.End, err = number(query, "endTs", "milliseconds since 1970", tracing.Now); err != nil {
		return p, err
	}
	p.Lookback, err = number(query, "lookback", "milliseconds", defaultLookback)
	return p, err
}

func number[T unix.Millis | unix.Micros](query url.Values, name, unit string, absent T) (T, error) {
	if query.Get(name) == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < 0 {
		return 0, problem.Invalid.Errorf("%s is %.40q; give a whole number of %s", name, query.Get(name), unit)
	}
	return T(n), nil
}
