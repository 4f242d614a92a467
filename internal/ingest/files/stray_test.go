package files_test

import (
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/ingest/files"
)

func TestOnlyWhatCannotBeDataIsStray(t *testing.T) {
	const prose = "Exported on Monday, by Ann.\n\nAsk her before you use it.\nThanks.\n"
	for _, c := range []struct {
		name, content string
		stray         bool
	}{
		{"README.md", "| t | n |\n|---|---|\n", true}, {"LICENSE", "[a]", true}, {"chart.PNG", "\x89PNG", true}, {"notes.txt", prose, true},
		{"readme.csv", prose, false}, {"app.log", prose, false}, {"000000_0", "PAR1\x15\x00\x15\x02", false}, {"book", "PK\x03\x04", false},
		{"wrong header.txt", "a;b\n1;2\n", false}, {"one column.txt", "t\n2024-03-09\n", false}, {"zipped.txt.gz", zipped("{}"), false},
		{"access", commonLine, false}, {"empty", "", false},
	} {
		if got := files.IsStray(c.name, strings.NewReader(c.content), files.Options{Columns: columns}); got != c.stray {
			t.Errorf("%s: stray is %v", c.name, got)
		}
	}
}
