package suggest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/ingest/files"
	"github.com/widerow/widerow/workloads"
)

// Options say what is known of a file. All but File may be empty.
type Options struct {
	File                            string
	Format                          files.Format
	Name                            string
	TimeField, TimeFormat, TimeZone string
	DecimalSeparator                string
	Encoding                        encoding.Encoding
	// ArrivalTime ignores any times in the events.
	ArrivalTime bool
	// Files, if any, are read in turn, in place of the source.
	Files []string
}

// Manifests reads events, and returns a stream, a cube and an archive for them in YAML.
func Manifests(source io.Reader, options Options) (string, error) {
	s, err := readSample(source, options)
	if err != nil {
		return "", err
	}
	if s.events == 0 && s.skipped > 0 {
		return "", fmt.Errorf("none of its %d events can be read; the first is at %s", s.skipped, s.firstSkipped)
	} else if s.events == 0 {
		return "", errors.New("it has no events; give a file of JSON objects, or a table with a header and a row")
	}
	times, err := s.findTimes(options)
	if err != nil {
		return "", err
	}
	separator, err := s.findSeparator(options.DecimalSeparator)
	if err != nil {
		return "", err
	}
	c, err := designCube(s, times, separator)
	if err != nil {
		return "", err
	}
	w := &writer{name: cmp.Or(options.Name, resourceName(options.File))}
	w.preface(s, c)
	w.stream(s, c, times)
	w.cube(c)
	w.archive()
	set, err := manifest.Parse("the result", []byte(w.String()))
	if err == nil {
		_, err = set.Catalog(workloads.Kinds())
	}
	return w.String(), err
}

type writer struct {
	strings.Builder
	name string
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

// comment keeps a user's text on its line, and to characters that YAML allows.
func (w *writer) comment(indent, text string) {
	w.line("%s# %s", indent, strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}

// scalar quotes all but the words that YAML takes for text. Go's escapes are also YAML's.
func scalar(text string) string {
	if validName.MatchString(text) && !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func (w *writer) preface(s *sample, c *cube) {
	w.line("# Save this as %s.yaml, and run:", resourceName(w.name))
	w.line("#   widerow dev -f %s.yaml", resourceName(w.name))
	w.comment("", "  widerow send "+w.name+" FILE --wait")
	if query := "  widerow query " + w.name; len(c.dimensions) > 0 {
		w.comment("", query+" --by "+c.dimensions[0].name+" --order -events --limit 10")
	} else {
		w.comment("", query+" --grain day")
	}
	if s.cutShort {
		w.line("# It follows from the first %d events.", maxEvents)
	}
	if s.crowded {
		w.line("# It follows from the first %d fields.", maxFields)
	}
	if s.skipped > 0 {
		w.comment("", fmt.Sprintf("Events that cannot be read: %d. The first is at %s", s.skipped, s.firstSkipped))
	}
}

func (w *writer) head(kind string) {
	w.line("apiVersion: widerow.dev/v1alpha1\nkind: %s\nmetadata:\n  name: %s\nspec:", kind, scalar(w.name))
}

func (w *writer) stream(s *sample, c *cube, times []timing) {
	w.head("EventStream")
	fields := c.derived
	if len(times) > 0 && len(times[0].parts) > 0 {
		fields = append(fields, derived{times[0].field.path, s.joining(times[0].parts)})
	}
	if len(fields) > 0 {
		w.line("  derive:")
	}
	for _, d := range fields {
		w.line("  - name: %s\n    expression: %s", scalar(d.name), scalar(d.expression))
	}
	if len(times) == 0 {
		w.line("  # An event's time is when it is sent. See --time-field and --time-format.")
		if s.byPath["timestamp"] != nil { // it would be read, and reject every event
			w.line("  timeField: %s", c.columns.name("noTime", ""))
		}
		w.line("  useArrivalTime: true")
	} else {
		t := times[0]
		if t.read < t.all || t.field.present < s.events {
			w.line("  # Some events lack a time that can be read, and will be rejected.")
		}
		if w.line("  timeField: %s", scalar(t.field.path)); t.format != "auto" {
			w.line("  timeFormat: %s", scalar(t.format))
		}
		w.line("  timeZone: %s # of times that name none", scalar(string(s.zone)))
	}
	if c.separator.mark != "" {
		w.comment("  ", c.separator.why+".")
		w.line("  decimalSeparator: %q", c.separator.mark)
	}
	if len(c.typed) > 0 {
		w.line("  fieldTypes:")
	}
	for _, path := range c.typed {
		w.line("  - {name: %s, type: number}", scalar(path))
	}
}

func (w *writer) archive() {
	w.line("---")
	w.head("EventArchive")
	w.line("  # Keeps every event, for ever unless you set a retention such as 400d.")
	w.line("  input:\n    streamRef: {name: %s}", scalar(w.name))
}

func (w *writer) cube(c *cube) {
	w.line("---")
	w.head("CubeDefinition")
	w.line("  input:\n    streamRef: {name: %s}", scalar(w.name))
	if len(c.dimensions) > 0 {
		w.line("  dimensions:")
	}
	for _, d := range c.dimensions {
		w.line("  - {name: %s%s}", scalar(d.name), fieldUnless(d.name, d.path))
	}
	w.line("  metrics:")
	for _, m := range c.metrics {
		w.line("  - {name: %s, type: %s%s}", scalar(m.name), m.kind, fieldUnless(m.name, m.path))
	}
	if groupings := c.groupings(); len(groupings) > 1 {
		w.line("  # A query can combine the dimensions of one grouping.\n  groupings:")
		for _, names := range groupings {
			for i := range names {
				names[i] = scalar(names[i])
			}
			w.line("  - {name: %s, dimensions: [%s]}", names[0], strings.Join(names, ", "))
		}
	}
	for _, note := range c.notes {
		w.comment("  ", note+".")
	}
}

func fieldUnless(name, path string) string {
	if path == "" || path == name {
		return ""
	}
	return ", field: " + scalar(path)
}
