package tracing

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
)

const (
	maxSpanBytes    = 512 << 10
	maxServiceBytes = 512
	// maxAhead is how far after its arrival a span may start.
	maxAhead = 24 * time.Hour
)

// span is Zipkin's, and has its names in JSON. Times are in microseconds, and zero is unknown.
type span struct {
	TraceID     traceID      `json:"traceId"`
	ParentID    spanID       `json:"parentId,omitzero"`
	ID          spanID       `json:"id"`
	Kind        kind         `json:"kind,omitzero"`
	Name        string       `json:"name,omitzero"`
	Timestamp   whole        `json:"timestamp,omitzero"`
	Duration    whole        `json:"duration,omitzero"`
	Local       endpoint     `json:"localEndpoint,omitzero"`
	Remote      endpoint     `json:"remoteEndpoint,omitzero"`
	Annotations []annotation `json:"annotations,omitempty"`
	Tags        tags         `json:"tags,omitzero"`
	Debug       bool         `json:"debug,omitzero"`
	Shared      bool         `json:"shared,omitzero"`
}

type endpoint struct {
	Service string `json:"serviceName,omitzero"`
	IPv4    string `json:"ipv4,omitzero"`
	IPv6    string `json:"ipv6,omitzero"`
	Port    whole  `json:"port,omitzero"`
}

type annotation struct {
	Timestamp whole  `json:"timestamp"`
	Value     string `json:"value"`
}

type tag struct{ key, value string }

// tags are sorted by key once the span is normalized.
type tags []tag

func (t tags) find(key string) (value string, found bool) {
	at, found := slices.BinarySearchFunc(t, key, func(t tag, key string) int { return strings.Compare(t.key, key) })
	if !found {
		return "", false
	}
	return t[at].value, true
}

// kind has the numbers of Zipkin's protobuf.
type kind byte

const (
	client kind = iota + 1
	server
	producer
	consumer
)

var kindNames = []string{"", "CLIENT", "SERVER", "PRODUCER", "CONSUMER"}

func (k kind) MarshalText() ([]byte, error) { return []byte(kindNames[k]), nil }

func (k *kind) UnmarshalText(text []byte) error {
	at := slices.Index(kindNames, strings.ToUpper(string(text)))
	if at < 0 {
		return fmt.Errorf("the kind %.40q is none of %s; leave it out for a local span", text, strings.Join(kindNames[1:], ", "))
	}
	*k = kind(at)
	return nil
}

type (
	traceID [16]byte
	spanID  [8]byte
)

// MarshalText gives a 64-bit id where the upper half is zero.
func (id traceID) MarshalText() ([]byte, error) {
	if binary.BigEndian.Uint64(id[:]) == 0 {
		return hex.AppendEncode(nil, id[8:]), nil
	}
	return hex.AppendEncode(nil, id[:]), nil
}

func (id spanID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

func (id *traceID) UnmarshalText(text []byte) error { return readHex(id[:], text) }
func (id *spanID) UnmarshalText(text []byte) error  { return readHex(id[:], text) }

// readHex pads with zeros on the left, which some clients leave out.
func readHex(id, text []byte) error {
	if digits := 2 * len(id); len(text) <= digits {
		padded := []byte("00000000000000000000000000000000")[:digits]
		copy(padded[digits-len(text):], text)
		if _, err := hex.Decode(id, padded); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the id %.40q is not up to %d hexadecimal digits", text, 2*len(id))
}

// readID takes an id's bytes, and pads them in the same way.
func readID(id, raw []byte) error {
	if len(raw) > len(id) {
		return fmt.Errorf("an id has %d bytes, and may have at most %d", len(raw), len(id))
	}
	copy(id[len(id)-len(raw):], raw)
	return nil
}

// check refuses a span that arrives now and could not be found again.
func (s *span) check(now time.Time) error {
	switch {
	case s.TraceID == traceID{}:
		return errors.New("its trace id is missing or zero")
	case s.ID == spanID{}:
		return errors.New("its id is missing or zero")
	case unix.Micros(s.Timestamp) > unix.MicrosOf(now.Add(maxAhead)):
		return fmt.Errorf("it starts at %d microseconds, more than a day from now; check the client's clock and its unit of time", s.Timestamp)
	case max(len(s.Local.Service), len(s.Remote.Service)) > maxServiceBytes:
		return fmt.Errorf("a service's name has more than %d bytes; shorten it", maxServiceBytes)
	}
	return nil
}

// normalize gives a span the one form that Zipkin would, so that a duplicate has the same bytes.
func (s *span) normalize() {
	s.Name, s.Timestamp, s.Duration = strings.ToLower(s.Name), max(s.Timestamp, 0), max(s.Duration, 0)
	s.Shared = s.Shared && s.Kind != client
	if s.ParentID == s.ID {
		s.ParentID = spanID{}
	}
	s.Local.normalize()
	s.Remote.normalize()
	slices.SortFunc(s.Annotations, func(a, b annotation) int {
		return cmp.Or(cmp.Compare(a.Timestamp, b.Timestamp), strings.Compare(a.Value, b.Value))
	})
	s.Annotations = slices.Compact(s.Annotations)
	slices.Reverse(s.Tags) // of two with one key, the last is kept
	slices.SortStableFunc(s.Tags, func(a, b tag) int { return strings.Compare(a.key, b.key) })
	s.Tags = slices.CompactFunc(s.Tags, func(a, b tag) bool { return a.key == b.key })
}

func (e *endpoint) normalize() {
	e.Service, e.Port = strings.ToLower(e.Service), max(e.Port, 0)
	if e.IPv6 == "" {
		return
	}
	if address, err := netip.ParseAddr(e.IPv6); err == nil {
		e.IPv6 = ""
		e.setAddress(address)
	}
}

func (e *endpoint) setAddress(address netip.Addr) {
	if address = address.Unmap(); address.Is4() {
		e.IPv4 = address.String()
	} else if address.IsValid() {
		e.IPv6 = address.String()
	}
}

// startOf is the time of a trace: that of its root, or else of its earliest span. It is zero if no span has one.
func startOf(spans []span) unix.Micros {
	var earliest [2]whole // among roots, and among the others
	for i := range spans {
		s, among := &spans[i], &earliest[1]
		if s.ParentID == (spanID{}) {
			among = &earliest[0]
		}
		if s.Timestamp != 0 && (*among == 0 || s.Timestamp < *among) {
			*among = s.Timestamp
		}
	}
	return unix.Micros(cmp.Or(earliest[0], earliest[1]))
}
