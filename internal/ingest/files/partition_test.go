package files_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/ingest/files"
)

func TestPartitionFoldersGiveFieldsInEveryFormat(t *testing.T) {
	root := t.TempDir()
	folder := filepath.Join(root, `city=x/export/city=S%C3%A3o, "P"/t=9/gone=__HIVE_DEFAULT_PARTITION__/hour=09`)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(folder, filepath.Join(root, "latest")); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(root, "latest", "a=b")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	const added = `{"city":"São, \"P\"","hour":"09",`
	for content, want := range map[string]string{
		`{"t":"1","a":{"hour":2}}`: added + `"t":"1","a":{"hour":2}}`,
		`{}`:                       added + `"t":"9"}`,
		"t,a\r\n1,x,\r\n":          added + `"t":"1","a":"x"}`,
		"t\ta\n1\tx\n":             added + `"t":"1","a":"x"}`,
		"t; a\n1; x\n":             added + `"t":"1","a":"x"}`,
	} {
		reader, err := files.Open(strings.NewReader(content), files.Options{Columns: columns, Path: path})
		if err != nil {
			t.Fatal(err)
		}
		item, _ := reader.Next()
		if got, err := reader.Event(item); string(got) != want {
			t.Errorf("%q gave %s (%v), want %s", content, got, err, want)
		}
		sent := strings.TrimSpace(string(reader.Header()) + "\n" + string(item.Text))
		if got, err := read(strings.NewReader(sent), files.Unknown); len(got) != 1 || !slices.Equal(strings.SplitN(got[0], " ", 2)[1:], []string{want}) {
			t.Errorf("%q was sent as %q, which gave %q (%v)", content, sent, got, err)
		}
	}
}
