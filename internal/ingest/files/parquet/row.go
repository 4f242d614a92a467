package parquet

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/event"
)

// excerptBytes is how much of a row that is too large is kept to show.
const excerptBytes = 1 << 10

var errRowTooLarge = fmt.Errorf("as JSON the row has more than %d bytes, which is the limit; leave columns out", event.MaxBytes)

func memberOf(name string) []byte {
	member, _ := jsontext.AppendQuote(nil, name) // what is not UTF-8 is replaced
	return append(member, ':')
}

// appendValue appends the next value of a node, and nothing for a null. Once dst is too large for an event,
// it may leave some of the row unread.
func (r *Reader) appendValue(dst []byte, n *node) []byte {
	first := n.columns[0]
	switch {
	case first.definition < n.defined:
		skipEach(n.columns)
		return dst
	case n.shape == scalar:
		return r.appendScalar(dst, first)
	case n.shape == object:
		return r.appendMembers(append(dst, '{'), n)
	}
	opening, closing := byte('['), byte(']')
	if n.shape == mapping {
		opening, closing = '{', '}'
	}
	if dst = append(dst, opening); first.definition == n.defined {
		skipEach(n.columns)
		return append(dst, closing)
	}
	for {
		if n.shape == mapping {
			dst = r.appendKey(dst, n.children[0])
		}
		dst = r.appendOrNull(dst, n.children[len(n.children)-1])
		if first.repetition != n.repetition || len(dst) > event.MaxBytes {
			return append(dst, closing)
		}
		dst = append(dst, ',')
	}
}

func skipEach(columns []*column) {
	for _, c := range columns {
		if c.definition == c.maxDefinition {
			c.fail("it has a value inside a null")
		}
		c.advance()
	}
}

// appendMembers leaves out those that are null, and closes the object.
func (r *Reader) appendMembers(dst []byte, n *node) []byte {
	for _, child := range n.children {
		start := len(dst)
		if start > event.MaxBytes {
			break
		}
		dst = append(dst, child.member...)
		if c := child.columns[0]; child.shape == scalar && c.definition == c.maxDefinition { // fast path
			dst = r.appendScalar(dst, c)
		} else {
			dst = r.appendValue(dst, child)
		}
		if len(dst) == start+len(child.member) {
			dst = dst[:start]
		} else {
			dst = append(dst, ',')
		}
	}
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, '}')
}

func (r *Reader) appendOrNull(dst []byte, n *node) []byte {
	start := len(dst)
	if dst = r.appendValue(dst, n); len(dst) == start {
		return append(dst, "null"...)
	}
	return dst
}

// appendKey puts quotes around a key that is not text.
func (r *Reader) appendKey(dst []byte, n *node) []byte {
	start := len(dst)
	if dst = r.appendOrNull(dst, n); dst[start] != '"' && len(dst) <= event.MaxBytes {
		dst, _ = jsontext.AppendQuote(dst[:start], bytes.Clone(dst[start:])) // it is JSON, so UTF-8
	}
	return append(dst, ':')
}

func (r *Reader) appendScalar(dst []byte, c *column) []byte {
	var found flaw
	if c.indexed {
		dst, found = c.appendIndexed(dst)
	} else {
		dst, found = c.appendRaw(dst, c.values.next())
	}
	if found != sound {
		r.report(c, found)
	}
	c.advance()
	return dst
}

func (r *Reader) report(c *column, found flaw) {
	switch {
	case found == infinite && !c.noted:
		c.noted = true
		r.notes = append(r.notes, fmt.Sprintf("column %q has infinite numbers, which JSON lacks, so they are read as nulls", c.path()))
	case found != infinite && r.mistake == nil:
		r.mistake = fmt.Errorf("column %q holds %s", c.path(), found)
	}
}
