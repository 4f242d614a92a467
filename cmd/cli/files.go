package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/widerow/widerow/internal/ingest/files"
)

// fileFlags say how files are written.
type fileFlags struct{ format, encoding string }

func (f *fileFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "", "json, csv, tsv, parquet or log (default: by the extension, else by the content)")
	cmd.Flags().StringVar(&f.encoding, "encoding", "utf-8", "the `name` of the text's encoding, such as windows-1252 or shift_jis")
}

func (f *fileFlags) parse() (files.Format, encoding.Encoding, error) {
	format := files.FormatOf("." + f.format)
	if f.format == string(files.Log) { // as an extension, it says nothing
		format = files.Log
	}
	if format == files.Unknown && f.format != "" {
		return format, nil, fmt.Errorf("--format is %q; write json, csv, tsv, parquet or log", f.format)
	}
	named, err := htmlindex.Get(f.encoding)
	if err != nil || named == encoding.Replacement {
		return format, nil, fmt.Errorf("--encoding is %q; write a name that browsers know, such as windows-1252, iso-8859-2, shift_jis or utf-16le", f.encoding)
	}
	if named == unicode.UTF8 { // its decoder would replace what is invalid, which must be rejected
		named = nil
	}
	return format, named, nil
}

// inputFile is a file to send, or - for standard input.
type inputFile struct {
	name string
	size int64
	// named says that it is an argument, and was not found by one.
	named bool
}

// findFiles expands the patterns that a shell has not, and lists folders to any depth, in order of name.
func findFiles(arguments []string) (found []inputFile, _ error) {
	for _, argument := range arguments {
		if argument == "-" {
			found = append(found, inputFile{name: argument, named: true})
			continue
		}
		names, before := []string{argument}, len(found)
		if _, err := os.Stat(argument); errors.Is(err, fs.ErrNotExist) {
			if names, _ = filepath.Glob(argument); len(names) == 0 {
				return nil, err
			}
		}
		for _, name := range names {
			if name != argument && isAuxiliary(name) {
				continue
			}
			below, err := filesAt(name)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
		if len(found) == before+1 && found[before].name == argument {
			found[before].named = true
		} else if len(found) == before {
			return nil, fmt.Errorf("%s has no files, other than those whose names start with . or _; name a file to send it", argument)
		}
	}
	return found, nil
}

// isAuxiliary knows hidden files, and those such as _SUCCESS that exports leave beside their data. A partition's column may be named _day.
func isAuxiliary(name string) bool {
	base := filepath.Base(name)
	return base[0] == '.' || base[0] == '_' && !strings.Contains(base, "=")
}

// checkPlainFolder refuses a table whose log says which of its files count. The others hold rows that were deleted or rewritten.
func checkPlainFolder(folder string) error {
	for _, table := range []struct{ kind, pattern string }{{"Delta Lake", "_delta_log"}, {"Hudi", ".hoodie"}, {"Iceberg", "metadata/*.metadata.json"}} {
		if found, _ := fs.Glob(os.DirFS(folder), table.pattern); len(found) > 0 {
			return fmt.Errorf("%s is a table of %s, whose files may hold rows that were deleted or rewritten; export it as plain Parquet", folder, table.kind)
		}
	}
	return nil
}

// withoutStrays leaves out, and names, the files that hold no events, such as a README. A shell's pattern makes
// arguments of them, so of several arguments each is judged, unless their format is given.
func withoutStrays(inputs []inputFile, options files.Options, status *statusLine) (kept []inputFile, _ error) {
	for _, input := range inputs {
		if input.name == "-" || input.named && (len(inputs) == 1 || options.Format != files.Unknown) || !isStray(input.name, options) {
			kept = append(kept, input)
		} else {
			status.say("%s: skipped, as it does not look like events; if it has some, name it alone", input.name)
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("none of the files looks like events; give JSON, CSV, TSV, Parquet or access logs")
	}
	return kept, nil
}

// isStray leaves a pipe unread, and a file that cannot be opened for its reader to report.
func isStray(name string, options files.Options) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || name == os.Stdin.Name() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return files.IsStray(name, file, options)
}

func filesAt(root string) (found []inputFile, _ error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []inputFile{{name: root, size: info.Size()}}, nil
	}
	if err := checkPlainFolder(root); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if isAuxiliary(entry.Name()) {
			continue
		}
		below, err := filesAt(filepath.Join(root, entry.Name())) // the system ends a loop of links
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}
