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
	cmd.Flags().StringVar(&f.format, "format", "", "json, csv, tsv or log (default: by the extension, else by the content)")
	cmd.Flags().StringVar(&f.encoding, "encoding", "utf-8", "the `name` of the text's encoding, such as windows-1252 or shift_jis")
}

func (f *fileFlags) parse() (files.Format, encoding.Encoding, error) {
	format := files.FormatOf("." + f.format)
	if f.format == string(files.Log) { // as an extension, it says nothing
		format = files.Log
	}
	if format == files.Unknown && f.format != "" {
		return format, nil, fmt.Errorf("--format is %q; write json, csv, tsv or log", f.format)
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
}

// findFiles expands the patterns that a shell has not, and lists folders to any depth, in order of name.
func findFiles(arguments []string) (found []inputFile, _ error) {
	for _, argument := range arguments {
		if argument == "-" {
			found = append(found, inputFile{name: argument})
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
		if len(found) == before {
			return nil, fmt.Errorf("%s has no files, other than those whose names start with . or _; name a file to send it", argument)
		}
	}
	return found, nil
}

// isAuxiliary knows hidden files, and those such as _SUCCESS that exports leave beside their data.
func isAuxiliary(name string) bool { return strings.IndexAny(filepath.Base(name), "._") == 0 }

func filesAt(root string) (found []inputFile, _ error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []inputFile{{root, info.Size()}}, nil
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
