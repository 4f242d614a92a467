package event

import (
	"strings"

	"github.com/widerow/widerow/api/v1alpha1"
)

// Canonical drops the white space outside an expression's quotes, so that reformatting it is no change of spec.
// The result is stored, so it must not depend on the version of a CEL library.
func Canonical(expression v1alpha1.Expression) string {
	var canonical strings.Builder
	var quote rune
	escaped := false
	for _, c := range expression {
		switch {
		case escaped:
			escaped = false
		case quote != 0 && c == '\\':
			escaped = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.ContainsRune(" \t\r\n", c):
			continue
		}
		canonical.WriteRune(c)
	}
	return canonical.String()
}
