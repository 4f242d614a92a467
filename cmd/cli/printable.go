package cli

import (
	"fmt"
	"strings"
	"unicode"
)

// printable spells out the characters with which users' text could drive a terminal. It writes them as
// JSON does, so a compact line of JSON keeps its meaning.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableLines is printable for text whose line breaks are its own.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}
