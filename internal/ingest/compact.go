package ingest

import (
	"bytes"
	"strings"
)

// appendCompact appends valid JSON without the blanks between its tokens.
func appendCompact(dst, text []byte) []byte {
	if isCompact(text) {
		return append(dst, text...)
	}
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
			dst = append(dst, c, text[i])
		case inString || c > ' ':
			inString = inString != (c == '"')
			dst = append(dst, c)
		}
	}
	return dst
}

// isCompact is the fast path. Valid JSON has no raw tab or line break in a string, and one end of a run of
// spaces between tokens touches punctuation.
func isCompact(text []byte) bool {
	if bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\t') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		return false
	}
	const punctuation = "{}[]:,"
	for i := 0; ; i++ {
		space := bytes.IndexByte(text[i:], ' ')
		if space < 0 {
			return true
		}
		if i += space; i == 0 || i == len(text)-1 ||
			strings.IndexByte(punctuation, text[i-1]) >= 0 || strings.IndexByte(punctuation, text[i+1]) >= 0 {
			return false
		}
	}
}
