package suggest

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/widerow/widerow/internal/ingest/files"
)

const maxResourceName, maxColumnName = 40, 48

var (
	word       = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)
	notInNames = regexp.MustCompile(`[^a-z0-9]+`)
	validName  = regexp.MustCompile(`^[A-Za-z_][-_.A-Za-z0-9]*$`)
)

func unaccented(text string) string {
	plain, _, _ := transform.String(transform.Chain(norm.NFD, runes.Remove(runes.In(unicode.Mn))), text) // neither step can fail
	return plain
}

// wordsOf splits "userId", "user_id" and "User ID" alike.
func wordsOf(path string) []string {
	words := word.FindAllString(unaccented(path), -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

func endsWith(path string, some ...string) bool {
	words := wordsOf(path)
	return len(words) > 0 && slices.Contains(some, words[len(words)-1])
}

func hasWord(path string, some ...string) bool {
	return slices.ContainsFunc(wordsOf(path), func(word string) bool { return slices.Contains(some, word) })
}

// resourceName turns "exports/Page Views.csv.gz" into "page-views".
func resourceName(file string) string {
	name := files.Uncompressed(strings.ToLower(filepath.Base(file)))
	if files.FormatOf(name) != files.Unknown || slices.Contains([]string{".txt", ".log"}, filepath.Ext(name)) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	name = strings.Trim(notInNames.ReplaceAllString(unaccented(name), "-"), "-")
	if name != "" && name[0] <= '9' {
		name = "events-" + name
	}
	return cmp.Or(strings.TrimRight(name[:min(len(name), maxResourceName)], "-"), "events")
}

// columns hands out the names of a cube's dimensions and metrics.
type columns map[string]bool

// name keeps a path that is a valid name, and otherwise joins its words, as in "pageViews".
func (taken columns) name(path, suffix string) string {
	name := path
	if !validName.MatchString(path) {
		words := wordsOf(path)
		for i := 1; i < len(words); i++ {
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
		}
		if name = strings.Join(words, ""); !validName.MatchString(name) {
			name = "field" + name
		}
	}
	name = name[:min(len(name), maxColumnName)] + suffix
	free := name
	for n := 2; taken[free]; n++ {
		free = name + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}
