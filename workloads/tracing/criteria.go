package tracing

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
)

const (
	defaultLimit, maxLimit = 10, 10_000
	maxConditions          = 32
	defaultLookback        = 24 * time.Hour
	// maxMillis is in the year 10000, and far from an overflow in microseconds.
	maxMillis = 253_402_300_800_000
)

// criteria are the conditions of a search. Each may be met by another span, but only by those of the service, if one is named.
type criteria struct {
	service, remoteService, spanName string
	// One without a value is met by a tag of any value, or by an annotation.
	tags []tag
	// One span must last from shortest to longest.
	shortest, longest int64
	times             interval
	limit             int
}

func readCriteria(query url.Values, now time.Time) (c criteria, err error) {
	name := func(parameter string) string { return strings.ToLower(query.Get(parameter)) }
	c = criteria{service: name("serviceName"), remoteService: name("remoteServiceName"), spanName: name("spanName")}
	for _, text := range []*string{&c.service, &c.spanName} {
		if *text == "all" { // as Zipkin's UI once sent
			*text = ""
		}
	}
	for condition := range strings.SplitSeq(query.Get("annotationQuery"), " and ") {
		key, value, _ := strings.Cut(condition, "=")
		if key = strings.TrimSpace(key); key != "" {
			c.tags = append(c.tags, tag{key, strings.TrimSpace(value)})
		}
		if len(c.tags) > maxConditions {
			return c, problem.BadRequest("annotationQuery has more than %d conditions; leave some out", maxConditions)
		}
	}
	if c.shortest, err = number(query, "minDuration", "microseconds", 0); err != nil {
		return c, err
	}
	if c.longest, err = number(query, "maxDuration", "microseconds", math.MaxInt64); err != nil {
		return c, err
	}
	if c.longest < c.shortest {
		return c, problem.BadRequest("maxDuration is below minDuration; raise it")
	}
	if c.times, err = readTimes(query, now); err != nil {
		return c, err
	}
	c.limit, err = httpapi.Count(query, "limit", defaultLimit, maxLimit)
	return c, err
}

func number(query url.Values, name, unit string, absent int64) (int64, error) {
	if query.Get(name) == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < 0 {
		return 0, problem.BadRequest("%s is %.40q; give a whole number of %s", name, query.Get(name), unit)
	}
	return n, nil
}

func readTimes(query url.Values, now time.Time) (interval, error) {
	end, err := number(query, "endTs", "milliseconds since 1970", now.UnixMilli()+1)
	if err != nil {
		return interval{}, err
	}
	if end > maxMillis {
		return interval{}, problem.BadRequest("endTs is %d, which is after the year 9999; give it in milliseconds", end)
	}
	lookback, err := number(query, "lookback", "milliseconds", defaultLookback.Milliseconds())
	return interval{From: max(max(end-lookback, 0)*1000, 1), To: end * 1000}, err
}

func (c criteria) matches(spans []span) bool {
	some := func(meets func(*span) bool) bool {
		for i := range spans {
			if s := &spans[i]; (c.service == "" || s.Local.Service == c.service) && meets(s) {
				return true
			}
		}
		return false
	}
	return some(func(s *span) bool { return c.shortest <= int64(s.Duration) && int64(s.Duration) <= c.longest }) &&
		some(func(s *span) bool { return c.spanName == "" || s.Name == c.spanName }) &&
		some(func(s *span) bool { return c.remoteService == "" || s.Remote.Service == c.remoteService }) &&
		!slices.ContainsFunc(c.tags, func(wanted tag) bool { return !some(wanted.isOn) })
}

func (t tag) isOn(s *span) bool {
	value, found := s.Tags.find(t.key)
	if t.value != "" {
		return value == t.value
	}
	return found || slices.ContainsFunc(s.Annotations, func(a annotation) bool { return a.Value == t.key })
}

// term is a list of the index, or those of its entries that have at least some duration.
type term struct {
	digest
	shortest int64
}

// terms returns those that every matching trace has in the shards. A tag counts only if it was indexed in all of them.
func (c criteria) terms(tenant string, shards []shardState) (terms []term) {
	add := func(of class, first, second string, shortest int64) {
		terms = append(terms, term{digestOf(tenant, of, first, second), shortest})
	}
	for _, t := range c.tags {
		switch {
		case slices.ContainsFunc(shards, func(s shardState) bool { return !slices.Contains(s.Tags, tagHash(t.key)) }):
		case t.value == "":
			add(tagKey, t.key, "", 0)
		default:
			add(tagValue, t.key, t.value, 0)
		}
	}
	if c.remoteService != "" {
		add(remoteService, c.remoteService, "", 0)
	}
	if c.spanName != "" {
		add(spanName, c.spanName, "", 0)
	}
	if c.service != "" {
		add(service, c.service, "", c.shortest)
	} else if len(terms) == 0 || c.shortest > 0 {
		add(everything, "", "", c.shortest)
	}
	return terms
}
