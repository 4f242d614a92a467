package files

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/number"
)

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 100

// Columns is what a stream and its workloads expect of a table.
type Columns struct {
	// Fields are the names that something reads, and numbers those that it reads as numbers.
	Fields, numbers []string
	// Time, if set, is the field without which every event would be rejected.
	Time      string
	Types     []v1alpha1.FieldType
	Separator number.Separator
	// optional is the time field of a stream that can do without it.
	optional string
}

// NewColumns joins a stream's spec and the fields that its workloads read, some of them as numbers.
func NewColumns(spec v1alpha1.EventStreamSpec, fields, numbers []string) Columns {
	sent := event.SentFields(spec)
	c := Columns{Fields: slices.Concat(fields, sent), numbers: numbers, Types: spec.FieldTypes, Separator: number.Separator(spec.DecimalSeparator)}
	slices.Sort(c.Fields)
	c.Fields = slices.Compact(c.Fields)
	computed := !slices.Contains(sent, string(spec.TimeField)) || slices.ContainsFunc(spec.FieldTypes, func(typed v1alpha1.FieldType) bool {
		return strings.HasPrefix(string(spec.TimeField), string(typed.Name)+".")
	})
	if computed {
		return c
	}
	if !spec.UseArrivalTime {
		c.Time = string(spec.TimeField)
	} else if spec.TimeField == "timestamp" { // the default, which no one asked for
		c.optional = "timestamp"
	}
	return c
}

// fold drops what people vary when they write a name: "Page Views" and "page_views" are pageViews.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// spellings groups fields by their folded name.
type spellings map[string][]string

func (c Columns) spellings() spellings {
	all := spellings{}
	for _, name := range c.Fields {
		all[fold(name)] = append(all[fold(name)], name)
	}
	return all
}

// candidate is a line read with one delimiter, as if it were the header.
type candidate struct {
	dialect
	start, end int
	names      []string
	// known counts the fields among its names, and filled the names that are not empty.
	known, filled int
	hasTime       bool
}

func (c candidate) beats(other candidate) bool {
	if c.hasTime != other.hasTime {
		return c.hasTime
	}
	return cmp.Or(c.known-other.known, c.filled-other.filled) > 0
}

// findHeader picks the line and the delimiter that name the most fields, else that have the most cells.
func findHeader(w *window, options Options, fields spellings) candidate {
	delimiters := []byte(",;\t|")
	if options.Format == TSV {
		delimiters = []byte("\t,;|")
	}
	if len(fields) == 0 && !options.HeaderFirst {
		if header, found := headerByShape(w, delimiters); found {
			return header
		}
	}
	var best candidate
	enough := min(3, len(fields))
	if options.Columns.optional != "" {
		enough = min(3, max(len(fields)-1, 1))
	}
	for start, lines := 0, 0; lines < maxTitleLines && start < event.MaxBytes && w.has(start); lines++ {
		for _, delimiter := range delimiters {
			if c := readCandidate(w, start, delimiter, fields, options.Columns.Time); c.beats(best) {
				best = c
			}
		}
		if options.HeaderFirst || best.hasTime && best.known >= enough && best.filled > 1 {
			break
		}
		start, _ = w.find(w.eol, start)
		start++
	}
	if best.known == 0 && options.Columns.optional != "" && !options.HeaderFirst {
		if header, found := headerByShape(w, delimiters); found {
			return header
		}
	}
	return best
}

// headerByShape is for a table of which no field is known. Its header is the first line that is mostly filled,
// and as wide as most of the rows below it: a title is narrower, or is padded with empty cells.
func headerByShape(w *window, delimiters []byte) (best candidate, found bool) {
	const lookAhead = 20
	for _, delimiter := range delimiters {
		var rows []candidate
		widths := map[int]int{}
		for start := 0; len(rows) < maxTitleLines+lookAhead && start < event.MaxBytes && w.has(start); start++ {
			row := readCandidate(w, start, delimiter, nil, "")
			if row.filled > 0 {
				rows = append(rows, row)
				widths[row.width]++
			}
			start, _ = w.find(w.eol, max(start, row.end))
		}
		at := slices.IndexFunc(rows, func(row candidate) bool {
			return row.width > 1 && 2*widths[row.width] > min(len(rows), lookAhead) && (2*row.filled > row.width || row.names[0] == "")
		})
		if at >= 0 && (!found || cmp.Or(best.start-rows[at].start, rows[at].width-best.width) > 0) {
			best, found = rows[at], true
		}
	}
	return best, found
}

func readCandidate(w *window, start int, delimiter byte, fields spellings, time string) candidate {
	c := candidate{dialect: dialect{delimiter: delimiter, padded: true, width: maxColumns}, start: start}
	cells, end, err := c.split(w, start, nil)
	if err != nil || end > event.MaxBytes {
		return c
	}
	known := map[string]bool{}
	padded := len(cells) > 1
	for i, each := range cells {
		name := strings.TrimSpace(string(c.text(w.rest(), each)))
		if c.names = append(c.names, name); name != "" {
			c.filled++
		}
		if fields[fold(name)] != nil {
			known[fold(name)] = true
		}
		padded = padded && (i == 0 || isPadded(w.rest(), cells[i-1], each))
	}
	c.end, c.padded, c.width, c.known, c.hasTime = end, padded, len(cells), len(known), time == "" || known[fold(time)]
	c.hasTime = c.hasTime && c.filled > 0
	return c
}

// isPadded says whether there is a blank beside the delimiter between two cells.
func isPadded(row []byte, before, after cell) bool {
	return slices.Contains(row[max(before.from, before.to-1):min(after.to, after.from+1)], ' ')
}

// missing returns the fields that no column holds, but for those that only lead to others, as "ad" does to "ad.id".
func (c Columns) missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(c.Fields), func(field string) bool {
		inside := func(typed v1alpha1.FieldType) bool { return strings.HasPrefix(field, string(typed.Name)+".") }
		return field == c.optional || slices.ContainsFunc(c.Types, inside) || slices.Contains(names, field) || slices.ContainsFunc(c.Fields, func(other string) bool { return strings.HasPrefix(other, field+".") })
	})
}

// nameColumns gives each column of a header its field, and tells where that is not as written.
func nameColumns(header []string, fields spellings) (names, notes []string, err error) {
	if len(header) > maxColumns {
		return nil, nil, fmt.Errorf("the header has more than %d columns, which is the limit; leave some out", maxColumns)
	}
	taken := map[string]bool{}
	for i, written := range header {
		name, meant := written, fields[fold(written)]
		switch {
		case !utf8.ValidString(written):
			return nil, nil, fmt.Errorf("column %d of the header is not valid UTF-8; save the file as UTF-8", i+1)
		case written == "":
			name = "column" + strconv.Itoa(i+1)
		case len(meant) == 0 || slices.Contains(meant, written):
		case len(meant) > 1:
			return nil, nil, fmt.Errorf("column %q could be any of the fields %q; spell it as one of them", written, meant)
		case !slices.Contains(header, meant[0]):
			name = meant[0]
			notes = append(notes, fmt.Sprintf("column %q is read as the field %q", written, name))
		}
		if taken[name] && slices.Contains(meant, name) {
			return nil, nil, fmt.Errorf("two columns are the field %q; rename or remove one", name)
		}
		for taken[name] {
			name += "_" + strconv.Itoa(i+1)
		}
		taken[name], names = true, append(names, name)
	}
	return names, notes, nil
}
