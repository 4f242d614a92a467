package document

import (
	"cmp"
	"maps"
	"slices"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/base/unix"
)

// lenient reads all that a stream accepts.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// node is a value in a source's part. An object is parsed only when something looks inside it.
type node struct {
	raw     jsontext.Value
	members map[string]*node // in place of raw
	// These are of the latest write to the value, or inside it.
	time, arrival unix.Micros
}

func (n *node) isObject() bool { return n.members != nil || n.raw.Kind() == '{' }

// open makes the node an object with members. Any other value gives way to an empty one.
func (n *node) open() error {
	if n.members != nil {
		return nil
	}
	var members map[string]jsontext.Value
	if n.isObject() {
		if err := json.Unmarshal(n.raw, &members, lenient); err != nil {
			return err
		}
	}
	n.raw, n.members = nil, make(map[string]*node, len(members))
	for name, raw := range members {
		n.members[name] = &node{raw: raw, time: n.time, arrival: n.arrival}
	}
	return nil
}

// patch applies a write at a path below the node, as a merge patch of that one field would.
func (n *node) patch(path []string, w write) error {
	if err := n.open(); err != nil {
		return err
	}
	n.time, n.arrival = w.time, max(n.arrival, w.arrival)
	switch {
	case len(path) == 0:
	case len(path) == 1 && w.action == remove:
		delete(n.members, path[0])
	case len(path) == 1 && w.action == set:
		n.members[path[0]] = &node{raw: w.value, time: w.time, arrival: w.arrival}
	default:
		n.members[path[0]] = cmp.Or(n.members[path[0]], &node{})
		return n.members[path[0]].patch(path[1:], w)
	}
	return nil
}

// expire drops the members that have had no write after a time.
func (n *node) expire(through unix.Micros) {
	for name, member := range n.members {
		if member.expire(through); member.arrival <= through {
			delete(n.members, name)
		}
	}
}

func (n *node) appendJSON(dst []byte) []byte {
	if n.members == nil {
		return append(dst, n.raw...)
	}
	dst = append(dst, '{')
	for i, name := range slices.Sorted(maps.Keys(n.members)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, name) // open gives only valid UTF-8
		dst = n.members[name].appendJSON(append(dst, ':'))
	}
	return append(dst, '}')
}

// State says whether a source that has written gives a part.
type State string

// The states.
const (
	Present   State = "present"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
)

// part is what one source says of a document.
type part struct {
	source string
	state  State
	*node
}

// replay makes a part of a source's rows, which are in the store's order. It is as if they had come in the order of
// their times, with a whole part before the patches of its own time.
func replay(writes []write) (part, error) {
	slices.SortStableFunc(writes, func(a, b write) int { return cmp.Compare(a.time, b.time) })
	p := part{source: writes[0].source, node: &node{}}
	for _, w := range writes {
		p.state = Present
		if len(w.path) > 0 || w.action == enter {
			if err := p.patch(w.path, w); err != nil {
				return p, err
			}
		} else if p.node = (&node{raw: w.value, time: w.time, arrival: w.arrival}); w.action == remove {
			p.state = Withdrawn
		}
	}
	return p, nil
}

// document has the part of each source that has written, in order of priority.
type document struct {
	parts []part
	// nextExpiry is when a write next expires, or zero.
	nextExpiry unix.Micros
	// deleted is the time as of which it was deleted, if it ever was.
	deleted unix.Micros
}

// exists says whether any source gives a part.
func (doc *document) exists() bool {
	return slices.ContainsFunc(doc.parts, func(p part) bool { return p.state == Present })
}

// assemble leaves out the sources that the spec lacks, and what was known before the document was deleted.
func (d *Documents) assemble(writes []write, now unix.Micros) (*document, error) {
	bySource, deleted := map[string][]write{}, unix.Micros(0)
	for _, w := range writes { // the deletion has no source, so it comes first
		if w.source == "" {
			deleted = w.time
		} else if w.time >= deleted {
			bySource[w.source] = append(bySource[w.source], w)
		}
	}
	doc := &document{deleted: deleted}
	for _, s := range d.sources {
		if len(bySource[s.name]) == 0 {
			continue
		}
		p, err := replay(bySource[s.name])
		if err != nil {
			return nil, err
		}
		if life := unix.Micros(s.expireAfter.Microseconds()); life > 0 && p.state == Present {
			if p.expire(now - life); p.arrival <= now-life {
				p.state = Expired
			}
			for _, w := range bySource[s.name] {
				if end := w.arrival + life; end > now {
					doc.nextExpiry = min(cmp.Or(doc.nextExpiry, end), end)
				}
			}
		}
		doc.parts = append(doc.parts, p)
	}
	return doc, nil
}
