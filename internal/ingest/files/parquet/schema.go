package parquet

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// shape is what a node is in JSON.
type shape uint8

const (
	scalar shape = iota
	object
	// list has its element as its child, and mapping its key and its value.
	list
	mapping
)

// level is a definition level or a repetition level.
type level = uint32

// node is a part of the schema, without the groups that only wrap a list or a map.
type node struct {
	shape shape
	// member is its name as it starts a member of a JSON object.
	member   []byte
	children []*node
	// columns are all those below it.
	columns []*column
	// It is null below the definition level defined. A list or a mapping is empty at that level,
	// and goes on for as long as its columns have the level repetition.
	defined, repetition level
}

// place is where an element of the schema lies.
type place struct {
	parent              *place
	name                string
	depth               int
	defined, repetition level
}

func (p *place) path() string {
	var names []string
	for ; p.parent != nil; p = p.parent {
		names = append(names, fmt.Sprintf("%.100s", p.name))
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

// schemaReader turns the elements, which are listed depth first, into a tree.
type schemaReader struct {
	source  *source
	unread  []format.SchemaElement
	columns []*column
}

func readSchema(elements []format.SchemaElement, s *source) (*node, error) {
	if len(elements) == 0 {
		return nil, damaged("it has no schema")
	}
	r := &schemaReader{source: s, unread: elements[1:]}
	root, err := r.group(elements[0], &place{})
	if err == nil && len(r.unread) > 0 {
		return nil, damaged("its schema has elements outside its root")
	}
	return root, err
}

// field reads the next element and all below it. One that is repeated becomes a list.
func (r *schemaReader) field(parent *place) (*node, error) {
	if len(r.unread) == 0 {
		return nil, damaged("its schema ends too soon")
	}
	e := r.unread[0]
	r.unread = r.unread[1:]
	at := &place{parent: parent, name: e.Name, depth: parent.depth + 1, defined: parent.defined, repetition: parent.repetition}
	if at.depth > maxDepth {
		return nil, fmt.Errorf("the Parquet schema is nested more than %d levels deep, which is the limit; flatten it", maxDepth)
	}
	if err := r.source.hold(int64(2*unsafe.Sizeof(node{})+unsafe.Sizeof(*at)) + 6*int64(len(e.Name))); err != nil {
		return nil, err
	}
	switch e.RepetitionType.V {
	case format.Required:
	case format.Optional:
		at.defined++
	case format.Repeated:
		at.defined, at.repetition = at.defined+1, at.repetition+1
	default:
		return nil, damaged("column %q has an unknown repetition", at.path())
	}
	n, err := r.content(e, at)
	if err != nil || e.RepetitionType.V != format.Repeated {
		return n, err
	}
	return &node{shape: list, children: []*node{n}, columns: n.columns, defined: parent.defined, repetition: at.repetition}, nil
}

func (r *schemaReader) content(e format.SchemaElement, at *place) (*node, error) {
	if e.NumChildren.V <= 0 {
		return r.leaf(e, at)
	}
	if _, isVariant := e.LogicalType.Value.(*format.VariantType); isVariant {
		return nil, fmt.Errorf("column %q is a VARIANT, which cannot be read; export it as JSON", at.path())
	}
	below := r.unread
	n, err := r.group(e, at)
	if err != nil || len(n.children) != 1 || below[0].RepetitionType.V != format.Repeated {
		return n, err
	}
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isMap = isMap || isConverted(e, deprecated.Map) || isConverted(e, deprecated.MapKeyValue)
	if !isMap && !isList && !isConverted(e, deprecated.List) {
		return n, nil
	}
	repeated := n.children[0]
	switch entry := repeated.children[0]; {
	case entry.shape != object:
	case isMap && len(entry.children) == 2:
		repeated.shape, repeated.children = mapping, entry.children
	case len(entry.children) == 1 && wrapsElement(e, below[0], below[1]):
		repeated.children = entry.children
	}
	return repeated, nil
}

// wrapsElement tells a list of three levels from an older one of two, whose repeated group is itself the element.
func wrapsElement(list, repeated, field format.SchemaElement) bool {
	return repeated.Name != "array" && repeated.Name != list.Name+"_tuple" && field.RepetitionType.V != format.Repeated
}

func isConverted(e format.SchemaElement, to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

func (r *schemaReader) group(e format.SchemaElement, at *place) (*node, error) {
	n, first, taken := &node{shape: object, defined: at.defined}, len(r.columns), map[string]bool{}
	for range e.NumChildren.V {
		below := r.unread
		child, err := r.field(at)
		if err != nil {
			return nil, err
		}
		name := below[0].Name
		if !utf8.ValidString(name) {
			return nil, damaged("the name %.100q is not valid UTF-8", name)
		} else if taken[name] {
			return nil, fmt.Errorf("two columns are named %.100q; rename or remove one", name)
		}
		taken[name], child.member = true, memberOf(name)
		n.children = append(n.children, child)
	}
	n.columns = r.columns[first:]
	return n, nil
}

func (r *schemaReader) leaf(e format.SchemaElement, at *place) (*node, error) {
	if len(r.columns) == maxColumns {
		return nil, fmt.Errorf("the Parquet file has more than %d columns, which is the limit; leave some out", maxColumns)
	}
	c := &column{place: at, source: r.source, physical: e.Type.V, width: widthOf(e), maxDefinition: at.defined, maxRepetition: at.repetition}
	if c.render = rendererOf(e); c.render == nil || !e.Type.Valid || c.width < 0 {
		return nil, damaged("column %q has a type that Parquet does not allow", at.path())
	}
	r.columns = append(r.columns, c)
	return &node{columns: []*column{c}, defined: at.defined}, r.source.hold(int64(unsafe.Sizeof(*c)))
}

// widthOf returns the bytes of each value: zero if they vary, and less if the type is wrong.
func widthOf(e format.SchemaElement) int {
	switch e.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.ByteArray:
		return 0
	case format.FixedLenByteArray:
		if e.TypeLength.V > 0 {
			return int(e.TypeLength.V)
		}
	}
	return -1
}
