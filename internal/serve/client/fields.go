package client

import (
	"bytes"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest/files"
)

// fieldSet has a hash of each of an event's fields, sorted. It is the same whatever their order, quotes or spacing.
type fieldSet []uint64

// of returns the set of an event, and reuses the memory of another.
func (s fieldSet) of(text []byte) fieldSet {
	s = s[:0]
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return s
	}
	for decoder.PeekKind() == '"' {
		name, _ := decoder.ReadValue()
		seed := xxh3.Hash(name)
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		if kind := value.Kind(); kind == '{' || kind == '[' {
			value = value.Clone()
			_ = value.Canonicalize() // it stays as it is
		}
		s = append(s, xxh3.HashSeed(bytes.Trim(value, `"`), seed))
	}
	slices.Sort(s)
	return s
}

// isLike says whether two events are one, to which fields may have been added.
func (s fieldSet) isLike(other fieldSet) bool {
	if len(s) > len(other) {
		s, other = other, s
	}
	return len(s) >= min(2, len(other)) && !slices.ContainsFunc(s, func(field uint64) bool {
		_, found := slices.BinarySearch(other, field)
		return !found
	})
}

// firstEvents returns the first few events of a file that the stream would accept.
func (s *Sender) firstEvents(f regularFile) (first []fieldSet) {
	const wanted, among = 3, 100
	read := 0
	_ = s.eachEvent(f, func(_ files.Item, ev *event.Event) bool { // a fault of the file is reported when it is sent
		if read++; ev != nil {
			first = append(first, fieldSet{}.of(ev.Raw))
		}
		return len(first) < wanted && read < among
	})
	return first
}

// eachEvent visits a file's events as the stream reads them, with nil for one that it would reject.
func (s *Sender) eachEvent(f regularFile, visit func(files.Item, *event.Event) bool) error {
	schema, err := event.NewSchema(s.info.Spec)
	if err != nil {
		return err
	}
	decoder, now := schema.NewDecoder(), unix.MillisOf(time.Now())
	return f.each(func(reader *files.Reader, item files.Item) bool {
		text, _ := reader.Event(item)
		ev, rejected := decoder.Decode(text, now)
		if rejected != nil {
			ev = nil
		}
		return visit(item, ev)
	})
}
