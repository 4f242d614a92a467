package tracing

import (
	"slices"

	"github.com/widerow/widerow/internal/base/unix"
)

// criteria are a Search in the form that spans are stored in.
type criteria struct {
	service, remoteService, spanName string
	tags                             []tag
	shortest, longest                unix.Micros
	times                            interval
	limit                            int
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
	return some(func(s *span) bool {
		return c.shortest <= unix.Micros(s.Duration) && unix.Micros(s.Duration) <= c.longest
	}) &&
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
	shortest unix.Micros
}

// terms returns those that every matching trace has in the shards. A tag counts only if it was indexed in all of them.
func (c criteria) terms(tenant string, shards []shardState) (terms []term) {
	add := func(of class, first, second string, shortest unix.Micros) {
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
