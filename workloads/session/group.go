package session

import (
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/storage/codec"
)

// group accumulates an object for each value of a field, in the order that the values first occur.
type group struct {
	fields *fieldSet
	// members holds spare ones, already reset, past the first len(index).
	members []*member
	index   map[string]*member
	states  codec.Reader
}

type member struct {
	// key is a JSON string.
	key   []byte
	first unix.Nanos
	*object
}

// spareMembers bounds what one large session leaves behind for the next.
const spareMembers = 64

func (g *group) merge(state *codec.Reader, end unix.Nanos) (growth int) {
	const ownBytes = len(`{"key":,"timestamp":""},`) + len(time.RFC3339Nano)
	for state.Len() > 0 {
		key, first := state.Bytes(), end-unix.Nanos(state.Varint())
		m := g.index[string(key)]
		if m == nil {
			if len(g.index) == len(g.members) {
				g.members = append(g.members, &member{object: g.fields.newObject()})
			}
			m = g.members[len(g.index)]
			m.key, m.first, g.index[string(key)] = key, first, m
			growth += ownBytes + len(key) + g.fields.labelBytes
		}
		g.states = *codec.NewReader(state.Bytes())
		if growth += m.merge(&g.states, end); g.states.Err() != nil {
			state.Fail()
		}
	}
	return growth
}

func (g *group) appendStored(dst []byte, end unix.Nanos) []byte {
	for _, m := range g.members[:len(g.index)] {
		framed, start := openFrame(codec.AppendVarint(codec.AppendBytes(dst, m.key), end-m.first))
		dst = closeFrame(m.appendStored(framed, end), start)
	}
	return dst
}

func (g *group) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for i, m := range g.members[:len(g.index)] {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, `{"key":`...), m.key...), `,"timestamp":`...)
		dst = m.appendJSON(event.AppendTime(dst, m.first))
	}
	return append(dst, ']')
}

func (g *group) reset() {
	if len(g.members) > spareMembers {
		g.members, g.index = nil, map[string]*member{}
	}
	for _, m := range g.members[:len(g.index)] {
		m.key = nil
		m.reset()
	}
	clear(g.index)
}
