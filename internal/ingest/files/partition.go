package files

import (
	"bytes"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/event"
)

// nullPartition is how a folder's name spells a null.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// partition puts back the columns that a partitioned export has moved from its files to the names of their folders.
type partition struct {
	members []member
	// names and cells go before a table's header and each of its rows.
	names, cells []byte
	row, object  []byte
}

// member is a name and a value, both as JSON.
type member struct{ name, value []byte }

// partitionOf reads the folders above a file that are named like country=SE, and gives nil if there is none. The table may be nil.
func partitionOf(file string, t *table) *partition {
	fields := folderFields(file)
	p := &partition{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if t != nil && slices.ContainsFunc(t.columns, func(c column) bool { return fold(c.name) == fold(name) }) {
			continue
		}
		p.members = append(p.members, member{event.AppendQuoted(nil, name), event.AppendQuoted(nil, fields[name])})
		if t != nil {
			p.names, p.cells = t.appendQuoted(p.names, name), t.appendQuoted(p.cells, fields[name])
		}
	}
	if len(p.members) == 0 || t != nil && t.header == nil {
		return nil
	}
	return p
}

// folderFields are the same however the file is named, also through a symbolic link.
func folderFields(file string) map[string]string {
	named, _ := filepath.Abs(file)
	linked, _ := filepath.EvalSymlinks(named) // a pipe has no path
	fields := map[string]string{}
	for _, path := range []string{linked, named} {
		for folder := range strings.SplitSeq(filepath.Dir(path), string(filepath.Separator)) {
			if name, value, found := strings.Cut(folder, "="); found && name != "" {
				fields[unescape(name)] = unescape(value)
			}
		}
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == nullPartition })
	return fields
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// appendQuoted appends a cell and its delimiter.
func (d dialect) appendQuoted(dst []byte, text string) []byte {
	dst = append(append(dst, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`...), d.delimiter)
	if d.padded {
		dst = append(dst, ' ')
	}
	return dst
}

// addTo takes an item's text. The result is valid until the next call.
func (p *partition) addTo(text []byte) []byte {
	if p.cells == nil {
		return p.addMembers(text)
	}
	p.row = append(append(p.row[:0], p.cells...), text...)
	return p.row
}

// addMembers leaves out the fields that the object has itself, and returns any other text as it is.
func (p *partition) addMembers(object []byte) []byte {
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(object), []byte{'{'})
	if !isObject {
		return object
	}
	p.object = append(p.object[:0], '{')
	for _, m := range p.members {
		if !bytes.Contains(rest, m.name) || !hasMember(object, m.name) {
			p.object = append(append(append(append(p.object, m.name...), ':'), m.value...), ',')
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(rest), []byte{'}'}) {
		p.object = bytes.TrimSuffix(p.object, []byte{','})
	}
	p.object = append(p.object, rest...)
	return p.object
}

func hasMember(object, quotedName []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true))
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; err = decoder.SkipValue() {
		if name, _ := decoder.ReadValue(); bytes.Equal(name, quotedName) {
			return true
		}
	}
	return false
}
