package files

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

var (
	strayExtensions = strings.Fields(`.md .markdown .rst .adoc .pdf .doc .docx .html .htm .png .jpg .jpeg .gif .svg
		.yaml .yml .toml .ini .py .ipynb .r .sh .sql .crc .md5 .sha1 .sha256 .sha512 .sig .asc`)
	strayNames = strings.Fields("readme license licence notice copying changelog makefile md5sums sha1sums sha256sums sha512sums checksums")
)

// IsStray knows the files that lie beside data and hold none: by their names, or as text that is in none of the formats.
// What may be data that cannot be read, such as a spreadsheet or a table with the wrong header, is not stray.
func IsStray(name string, source io.Reader, options Options) bool {
	base := Uncompressed(strings.ToLower(filepath.Base(name)))
	extension := filepath.Ext(base)
	switch {
	case FormatOf(name) != Unknown:
		return false
	case slices.Contains(strayExtensions, extension) || slices.Contains(strayNames, strings.TrimSuffix(base, ".txt")) || base == "thumbs.db":
		return true
	case options.Format != Unknown || extension != ".txt" && extension != "":
		return false
	}
	content, err := decompress(source, options)
	if err != nil {
		return false
	}
	r, err := openText(content, options)
	if err != nil || !isText(r.window.rest()) || looksLikeLog(&r.window) || looksLikeJSON(r.window.rest()) {
		return false
	}
	if header := findHeader(&r.window, options, options.Columns.spellings()); header.known > 0 {
		return false
	}
	_, isTable := headerByShape(&r.window, []byte(",;\t|"))
	return !isTable
}

// isText allows any encoding.
func isText(start []byte) bool {
	isControl := func(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }
	return !bytes.ContainsFunc(start, isControl)
}
