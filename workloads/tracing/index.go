package tracing

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	blockEntries = 128
	// blockSpread bounds the time between a block's first entry and its last, so that a walk can skip to any time.
	blockSpread = unix.Micros(10 * time.Second / time.Microsecond)
)

// position orders traces: the later start first. A trace has one position in the lists of all its terms, so they can be intersected.
type position struct {
	start unix.Micros
	id    traceID
}

func (p position) compare(other position) int {
	if p.start != other.start {
		return cmp.Compare(other.start, p.start)
	}
	return bytes.Compare(p.id[:], other.id[:])
}

// entry says that a trace had a term at some flush. If it gains spans with the term, or another start, it has more entries.
type entry struct {
	position
	// longest is the longest duration among the spans that it is for. It is kept only in the lists of services and of everything.
	longest unix.Micros
}

// postings are a flush's entries, by term.
type postings map[digest][]entry

func (p postings) add(t ref, spans []span, start unix.Micros, indexed []string) {
	post := func(c class, first, second string, longest unix.Micros) {
		term := digestOf(t.tenant, c, first, second)
		if list := p[term]; len(list) > 0 && list[len(list)-1].id == t.id {
			list[len(list)-1].longest = max(list[len(list)-1].longest, longest)
		} else {
			p[term] = append(list, entry{position{start, t.id}, longest})
		}
	}
	for i := range spans {
		s := &spans[i]
		post(everything, "", "", unix.Micros(s.Duration))
		if s.Local.Service != "" {
			post(service, s.Local.Service, "", unix.Micros(s.Duration))
		}
		if s.Name != "" {
			post(spanName, s.Name, "", 0)
		}
		if s.Remote.Service != "" {
			post(remoteService, s.Remote.Service, "", 0)
		}
		for _, key := range indexed {
			if value, found := s.Tags.find(key); found {
				post(tagKey, key, "", 0)
				post(tagValue, key, value, 0)
			}
		}
		for _, a := range s.Annotations { // a search for a word finds either a tag or an annotation
			if _, found := slices.BinarySearch(indexed, a.Value); found {
				post(tagKey, a.Value, "", 0)
			}
		}
	}
}

// mutations also returns the most bytes that they add to one partition.
func (p postings) mutations(s shard, writer int32, m store.Mutation) (mutations []store.Mutation, most int) {
	for term, list := range p {
		slices.SortFunc(list, func(a, b entry) int { return a.compare(b.position) })
		m.Table, m.Partition, m.Rows = indexTable, s.key(term.value()), nil
		size := 0
		for len(list) > 0 {
			name := binary.BigEndian.AppendUint64(blockKey(list[0].start), uint64(m.Timestamp))
			name = binary.AppendUvarint(append(name, byte(writer)), uint64(len(m.Rows)))
			value, count := encodeBlock(list)
			m.Rows, list = append(m.Rows, store.Row{Clustering: store.Key{store.Blob(name)}, Value: value}), list[count:]
			size += len(value) + store.RowOverhead
		}
		mutations, most = append(mutations, m), max(most, size)
	}
	return mutations, most
}

// blockKey starts the names of the blocks whose first entry has a start, and sorts before them.
func blockKey(start unix.Micros) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, 20), uint64(start))
}

func blockStart(name string) unix.Micros {
	return unix.Micros(binary.BigEndian.Uint64([]byte(name[:8])))
}

// encodeBlock takes as many of the first entries as a block holds.
func encodeBlock(list []entry) (value []byte, count int) {
	value = append(make([]byte, 0, 1+24*min(len(list), blockEntries)), format)
	for ; count < min(len(list), blockEntries) && list[0].start-list[count].start <= blockSpread; count++ {
		e := list[count]
		value = binary.AppendUvarint(append(value, e.id[:]...), uint64(list[max(count-1, 0)].start-e.start))
		value = binary.AppendUvarint(value, uint64(e.longest))
	}
	return value, count
}

func decodeBlock(row store.Row) ([]entry, error) {
	if len(row.Clustering[0].Text) < 8 {
		return nil, codec.ErrCorrupt
	}
	in, err := codec.Open("block of the index of traces", row.Value, format)
	entries := make([]entry, 0, in.Len()/20+1)
	for e := (entry{position: position{start: blockStart(row.Clustering[0].Text)}}); in.Len() > 0; entries = append(entries, e) {
		copy(e.id[:], in.Take(16))
		e.start -= unix.Micros(in.Uvarint())
		e.longest = unix.Micros(in.Uvarint())
	}
	return entries, cmp.Or(err, in.Err())
}
