package columnar

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/event"
)

const (
	// A file of fewer rows than minShreddedRows keeps its events whole, since columns would cost more than they save.
	minShreddedRows = 400
	// Members get columns if they are in at least two of sampledRows events, the commonest first.
	sampledRows  = 256
	maxMembers   = 200
	maxNameBytes = 128
)

// cell locates what one row has in a column.
type cell struct{ row, start, end uint32 }

// member is a name that has columns. Their cells point into the run's buffer.
type member struct {
	name       string
	text, json []cell
	// sampled counts the events of the sample that have it, and lastRow is the last event that did.
	sampled, lastRow int
}

// shredder splits the events of a run into columns.
type shredder struct {
	splitter event.Splitter
	members  []*member
	byName   map[string]*member
	// previous are the members of the last event, place by place, which are most often those of the next. Nil has no column.
	previous []*member

	rest     []cell
	restData []byte
}

func shred(run Run) *shredder {
	s := &shredder{}
	if len(run.rows) >= minShreddedRows {
		s.choose(run)
	}
	for i := range run.rows {
		raw, start := run.value(i), len(s.restData)
		if members, ok := s.split(raw, i); ok {
			s.distribute(raw, members, uint32(i), run.rows[i].value)
		} else {
			s.restData = append(s.restData, raw...)
		}
		if len(s.restData) > start || len(raw) == 0 {
			s.rest = append(s.rest, cell{uint32(i), uint32(start), uint32(len(s.restData))})
		}
	}
	return s
}

// choose picks the members that get columns, in the order that events have them.
func (s *shredder) choose(run Run) {
	// Of names that differ only in case, only the first can have a column, as SQL could not tell them apart.
	folded := map[string]*member{}
	for i := range sampledRows {
		raw := run.value(spread(i, sampledRows, len(run.rows)))
		members, _ := s.splitter.Split(raw)
		for _, found := range members[:min(len(members), 4*maxMembers)] {
			name := string(nameOf(raw[found.NameStart:found.NameEnd]))
			key := strings.ToLower(name)
			if folded[key] == nil && fitsColumn(name) {
				folded[key] = &member{name: name, lastRow: -1}
				s.members = append(s.members, folded[key])
			}
			if m := folded[key]; m != nil && m.name == name {
				m.sampled++
			}
		}
	}
	s.byName = map[string]*member{}
	commonest := slices.SortedStableFunc(slices.Values(s.members), func(a, b *member) int { return cmp.Compare(b.sampled, a.sampled) })
	for _, m := range commonest[:min(len(commonest), maxMembers)] {
		if m.sampled >= 2 {
			s.byName[m.name] = m
		}
	}
	s.members = slices.DeleteFunc(s.members, func(m *member) bool { return s.byName[m.name] == nil })
}

// spread gives the i-th of some places among a count. They are unevenly apart, so that they miss nothing that comes in turns.
func spread(i, places, count int) int {
	from, to := i*count/places, (i+1)*count/places
	return from + int(uint32(i)*2654435761>>8)%max(to-from, 1)
}

// nameOf unescapes a name. Half a surrogate pair becomes U+FFFD, which is all that the ignored error reports.
func nameOf(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	name, _ := jsontext.AppendUnquote(nil, quoted)
	return name
}

// fitsColumn admits the names that are spelled without escapes.
func fitsColumn(name string) bool {
	return name != "" && len(name) <= maxNameBytes &&
		!strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError })
}

// split finds an event's members, and leaves their columns in previous. It is not ok for an event that must stay whole,
// such as one that repeats a name.
func (s *shredder) split(raw []byte, row int) (_ []event.Member, ok bool) {
	if len(s.members) == 0 {
		return nil, false
	}
	members, ok := s.splitter.Split(raw)
	if !ok {
		return nil, false
	}
	for i, found := range members {
		if i == len(s.previous) {
			s.previous = append(s.previous, nil)
		}
		m := s.previous[i]
		if m == nil || m.name != string(raw[found.NameStart+1:found.NameEnd-1]) {
			m = s.byName[string(nameOf(raw[found.NameStart:found.NameEnd]))]
			s.previous[i] = m
		}
		if m == nil {
			continue
		}
		if m.lastRow == row {
			return nil, false
		}
		m.lastRow = row
	}
	return members, true
}

// distribute gives each member of an event, which starts at base in the buffer, to its column or to the rest.
func (s *shredder) distribute(raw []byte, members []event.Member, row, base uint32) {
	separator := byte('{')
	for i, found := range members {
		switch m := s.previous[i]; {
		case m == nil:
			s.restData = append(append(s.restData, separator), raw[found.NameStart:found.ValueEnd]...)
			separator = ','
		case found.Plain:
			m.text = append(m.text, cell{row, base + found.ValueStart + 1, base + found.ValueEnd - 1})
		default:
			m.json = append(m.json, cell{row, base + found.ValueStart, base + found.ValueEnd})
		}
	}
	if separator == ',' {
		s.restData = append(s.restData, '}')
	}
}
