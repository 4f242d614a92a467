package identity

import (
	"strings"
	"unicode"
)

// junk is what programs send when they have no id. Such an id is never stored.
var junk = newBlocklist([]string{
	"undefined", "null", "nil", "none", "nan", "true", "false", "[object object]", "{}", "[]",
	"(null)", "<null>", "<nil>", "(none)", `\n`, "n/a", "#n/a", "-1", "?",
	"unknown", "anonymous", "guest", "(not set)", "not set", "not_set", "not_authenticated",
	"ffffffff-ffff-ffff-ffff-ffffffffffff",
	// The MD5, SHA-1 and SHA-256 of empty text, which is what hashing a missing e-mail address gives.
	"d41d8cd98f00b204e9800998ecf8427e",
	"da39a3ee5e6b4b0d3255bfef95601890afd80709",
	"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
})

// blocklist holds ids in their plain spelling.
type blocklist map[string]bool

func newBlocklist(ids []string) blocklist {
	list := blocklist{}
	for _, id := range ids {
		list[plain(id)] = true
	}
	return list
}

func (b blocklist) has(id string) bool { return len(b) > 0 && b[plain(id)] }

func plain(id string) string {
	return strings.ToLower(strings.TrimFunc(id, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' }))
}

// isJunk also holds for nothing but zeros and separators, as in "", "-" and an all-zero UUID or address.
func isJunk(id string) bool {
	id = plain(id)
	return junk[id] || strings.Trim(strings.TrimPrefix(id, "0x"), "0-_.:{} \x00") == ""
}
