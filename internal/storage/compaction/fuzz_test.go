package compaction

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzComplaint checks that whatever nodetool prints becomes one line of text, without the login.
func FuzzComplaint(f *testing.F) {
	f.Add("Picked up JAVA_TOOL_OPTIONS\nerror: Invalid login admin/admin2\n-- StackTrace --\nat x")
	f.Add(strings.Repeat("€ ", 200))
	f.Add("ad\xffmin")
	f.Fuzz(func(t *testing.T, output string) {
		got := Nodetool{Username: "admin", Password: "admin2"}.complaint(output)
		if strings.Contains(got, "admin") || strings.ContainsAny(got, "\r\n") || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
