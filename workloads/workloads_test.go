package workloads_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// depguard holds the layers, but cannot tell a kind's own packages from another's.
func TestNoKindImportsAnother(t *testing.T) {
	own := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		kind, _, nested := strings.Cut(filepath.ToSlash(path), "/")
		if err != nil || !nested || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			_, imported, isKind := strings.Cut(strings.Trim(spec.Path.Value, `"`), "/widerow/workloads/")
			if strings.HasPrefix(imported+"/", kind+"/") {
				own++
			} else if isKind {
				t.Errorf("%s imports workloads/%s; use a role of package workload", path, imported)
			}
		}
		return nil
	})
	if err != nil || own == 0 {
		t.Fatalf("found %d imports of a kind's own packages: %v", own, err)
	}
}
