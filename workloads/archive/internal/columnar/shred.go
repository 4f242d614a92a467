package columnar

import (
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/data/event"
)

// Values pass to and from the library a block of rows at a time, while those are in a core's cache.
const blockRows = 256

// member is a name that has columns.
type member struct {
	name string
	// text and json are its columns, or zero where it has none.
	text, json int
	// lastRow is the last row that had it.
	lastRow int
}

// shredder splits the records of a run into columns.
type shredder struct {
	run    Run
	fields []parquet.Field
	byName map[string]*member
	topics [][]byte

	splitter event.Splitter
	// found are the members of the last event, place by place, which are most often those of the next. Nil has no column.
	found []*member
	// block has the values of each column. Those of the rest point into rest.
	block [][blockRows]parquet.Value
	rest  []byte
}

func newShredder(run Run) *shredder {
	s := &shredder{run: run, fields: slices.Clone(fixedFields[:]), byName: map[string]*member{}}
	for _, c := range run.sample() {
		s.byName[c.name] = &member{name: c.name, text: s.addColumn(textPrefix+c.name, c.text), json: s.addColumn(jsonPrefix+c.name, c.json), lastRow: -1}
	}
	for _, topic := range run.buffer.topics {
		s.topics = append(s.topics, []byte(topic))
	}
	s.block = make([][blockRows]parquet.Value, len(s.fields))
	return s
}

func (s *shredder) addColumn(name string, values profile) int {
	if len(values.hashes) == 0 {
		return 0
	}
	s.fields = append(s.fields, fieldOf(name, parquet.Optional(parquet.Encoded(parquet.String(), values.encoding()))))
	return len(s.fields) - 1
}

// shred fills the block with the rows from first, and counts them.
func (s *shredder) shred(first int) int {
	clear(s.block[restColumn:])
	s.rest = s.rest[:0]
	rows := s.run.rows[first:min(first+blockRows, len(s.run.rows))]
	for i := range rows {
		row := &rows[i]
		data := s.run.buffer.chunks[row.chunk]
		s.block[timeColumn][i] = parquet.Int64Value(int64(row.time))
		s.block[tenantColumn][i] = parquet.ByteArrayValue(data[row.tenant:row.token])
		s.block[topicColumn][i] = parquet.ByteArrayValue(s.topics[row.topic])
		s.block[partitionColumn][i] = parquet.Int32Value(row.partition)
		s.block[offsetColumn][i] = parquet.Int64Value(int64(row.offset))
		s.block[arrivalColumn][i] = parquet.Int64Value(int64(row.arrival))
		s.block[tokenColumn][i] = parquet.ByteArrayValue(data[row.token:row.value])
		s.block[duplicateColumn][i] = parquet.BooleanValue(row.duplicate)
		raw := data[row.value:row.end]
		if members, ok := s.split(raw, first+i); ok {
			s.distribute(raw, members, i)
		} else {
			s.set(restColumn, i, raw)
		}
	}
	return len(rows)
}

func (s *shredder) set(column, i int, value []byte) {
	s.block[column][i] = parquet.ByteArrayValue(value).Level(0, 1, column)
}

// split finds an event's members, and leaves their columns in found. It is not ok for an event that must stay whole,
// such as one that repeats a name.
func (s *shredder) split(raw []byte, row int) (_ []event.Member, ok bool) {
	if len(s.byName) == 0 {
		return nil, false
	}
	members, ok := s.splitter.Split(raw)
	if !ok {
		return nil, false
	}
	for i, at := range members {
		if i == len(s.found) {
			s.found = append(s.found, nil)
		}
		m := s.found[i]
		if m == nil || m.name != string(raw[at.NameStart+1:at.NameEnd-1]) {
			m = s.byName[string(nameOf(raw, at))]
			s.found[i] = m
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

// distribute gives each member of the block's i-th event to its column, or to the rest.
func (s *shredder) distribute(raw []byte, members []event.Member, i int) {
	start := len(s.rest)
	for place, at := range members {
		switch m := s.found[place]; {
		case m != nil && m.text != 0 && at.Plain:
			s.set(m.text, i, raw[at.ValueStart+1:at.ValueEnd-1])
		case m != nil && m.json != 0:
			s.set(m.json, i, raw[at.ValueStart:at.ValueEnd])
		default:
			s.rest = append(append(s.rest, ','), raw[at.NameStart:at.ValueEnd]...)
		}
	}
	if len(s.rest) > start {
		s.rest = append(s.rest, '}')
		s.rest[start] = '{' // in place of the first member's comma
		s.set(restColumn, i, s.rest[start:])
	}
}
