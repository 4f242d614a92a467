package protocol

import "strings"

// Inert gives a leading apostrophe to text that a spreadsheet would run as a formula.
func Inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
