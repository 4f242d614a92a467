// Package syntax reads and changes the trees that DuckDB's parser gives as JSON. It parses no SQL.
package syntax

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Node is a JSON value. The nil Node is one that is absent, and can be read.
type Node struct {
	// names are an object's, and nil for any other value. Items has its values, or an array's.
	names   []string
	Items   []*Node
	isArray bool
	// raw is a scalar's JSON.
	raw jsontext.Value
}

// Decode leaves out the members that are null.
func Decode(text []byte) (*Node, error) { return decode(jsontext.NewDecoder(bytes.NewBuffer(text))) }

func decode(d *jsontext.Decoder) (*Node, error) {
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := d.ReadValue()
		return &Node{raw: raw.Clone()}, err
	}
	n := &Node{isArray: kind == '['}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' && d.PeekKind() != ']' {
		var name string
		if !n.isArray {
			token, err := d.ReadToken()
			if err != nil {
				return nil, err
			}
			name = token.String()
		}
		var item *Node
		if item, err = decode(d); n.isArray {
			n.Items = append(n.Items, item)
		} else if err == nil && item.raw.Kind() != 'n' {
			n.names, n.Items = append(n.names, name), append(n.Items, item)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return n, err
}

// Append appends the node's JSON.
func (n *Node) Append(dst []byte) []byte {
	if n.raw != nil {
		return append(dst, n.raw...)
	}
	brackets := "{}"
	if n.isArray {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, item := range n.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !n.isArray {
			dst, _ = jsontext.AppendQuote(dst, n.names[i]) // it was read as UTF-8
			dst = append(dst, ':')
		}
		dst = item.Append(dst)
	}
	return append(dst, brackets[1])
}

// Get follows a path of members.
func (n *Node) Get(path ...string) *Node {
	for _, name := range path {
		if n == nil || !slices.Contains(n.names, name) {
			return nil
		}
		n = n.Items[slices.Index(n.names, name)]
	}
	return n
}

// List returns the items of the array at a path.
func (n *Node) List(path ...string) []*Node {
	if n = n.Get(path...); n == nil || !n.isArray {
		return nil
	}
	return n.Items
}

// Text returns the string at a path, or the JSON of another scalar.
func (n *Node) Text(path ...string) string {
	if n = n.Get(path...); n == nil {
		return ""
	}
	if n.raw.Kind() != '"' {
		return string(n.raw)
	}
	text, _ := jsontext.AppendUnquote(nil, n.raw) // it has been read
	return string(text)
}

// Names returns the strings of the array at a path, in lower case, as DuckDB compares names.
func (n *Node) Names(path ...string) (names []string) {
	for _, item := range n.List(path...) {
		names = append(names, Fold(item.Text()))
	}
	return names
}

// Fold gives a name's ASCII letters in lower case.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// Set changes a member of an object, or removes it for nil. It returns the object.
func (n *Node) Set(name string, value *Node) *Node {
	if i := slices.Index(n.names, name); i >= 0 {
		n.names, n.Items = slices.Delete(n.names, i, i+1), slices.Delete(n.Items, i, i+1)
	}
	if value != nil {
		n.names, n.Items = append(n.names, name), append(n.Items, value)
	}
	return n
}

// Replace puts another node in the place of this one, under its alias. The other may be one of its children.
func (n *Node) Replace(other *Node) {
	alias := n.Get("alias")
	*n = Node{names: slices.Clone(other.names), Items: slices.Clone(other.Items)}
	n.Set("alias", alias)
}

// Clone copies the whole tree.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	copied := &Node{names: slices.Clone(n.names), isArray: n.isArray, raw: n.raw}
	for _, item := range n.Items {
		copied.Items = append(copied.Items, item.Clone())
	}
	return copied
}

// Walk visits each object, and then those below it if visit returns true.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil || n.names != nil && !visit(n) {
		return
	}
	for _, item := range n.Items {
		item.Walk(visit)
	}
}

// All yields each object of the tree, before those below it.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		more := true
		n.Walk(func(each *Node) bool {
			more = more && yield(each)
			return more
		})
	}
}

// Has says whether something holds for any object of the tree.
func (n *Node) Has(holds func(*Node) bool) bool {
	for each := range n.All() {
		if holds(each) {
			return true
		}
	}
	return false
}

// String returns a JSON string.
func String(text string) *Node {
	raw, _ := jsontext.AppendQuote(nil, text) // what is not UTF-8 is replaced
	return &Node{raw: raw}
}

// Array returns a JSON array.
func Array(items ...*Node) *Node { return &Node{Items: items, isArray: true} }

// Strings returns a JSON array of strings.
func Strings(texts ...string) *Node {
	n := Array()
	for _, text := range texts {
		n.Items = append(n.Items, String(text))
	}
	return n
}
