package sql

import (
	"regexp"
	"strings"
)

// opaque matches a semicolon, and the start of all that can hide one.
var opaque = regexp.MustCompile(`(?s);|--[^\n]*|/\*.*?\*/|\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|\B\$(?:[\pL_][\pL\d_]*)?\$`)

// Split returns the statements of a text, without the comments before each. Nothing rests on it but convenience,
// since the engine takes one statement at a time.
func Split(text string) (statements []string) {
	for start, at := 0, 0; ; {
		match := opaque.FindStringIndex(text[at:])
		if match == nil {
			match = []int{len(text) - at, len(text) - at}
		}
		before, token := text[start:at+match[0]], text[at+match[0]:at+match[1]]
		switch at += match[1]; {
		case token == ";" || token == "":
			if statement := strings.TrimSpace(before); statement != "" {
				statements = append(statements, statement)
			}
			if start = at; token == "" {
				return statements
			}
		case token[0] == '$' && strings.Contains(text[at:], token):
			at += strings.Index(text[at:], token) + len(token)
		case (token[0] == '-' || token[0] == '/') && strings.TrimSpace(before) == "":
			start = at
		}
	}
}
