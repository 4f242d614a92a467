package parquet

import (
	"bytes"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// nullPartition is how a folder's name spells a null.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// Field is a column that a partitioned export has moved from its files to the names of their folders.
type Field struct{ Name, Value string }

// PartitionOf reads the folders above a file that are named like country=SE. They are the same however the file is named.
func PartitionOf(file string) (fields []Field) {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	for folder := range strings.SplitSeq(filepath.Dir(file), string(filepath.Separator)) {
		name, value, found := strings.Cut(folder, "=")
		if !found || name == "" {
			continue
		}
		name = unescape(name)
		if fields = slices.DeleteFunc(fields, func(outer Field) bool { return outer.Name == name }); value != nullPartition {
			fields = append(fields, Field{name, unescape(value)})
		}
	}
	return fields
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// appendPartition appends the fields that root lacks as members of an object, each with a comma after it.
func appendPartition(dst []byte, fields []Field, root *node) []byte {
	for _, field := range fields {
		member := memberOf(field.Name)
		if !slices.ContainsFunc(root.children, func(n *node) bool { return bytes.Equal(n.member, member) }) {
			dst, _ = jsontext.AppendQuote(append(dst, member...), field.Value) // what is not UTF-8 is replaced
			dst = append(dst, ',')
		}
	}
	return dst
}
