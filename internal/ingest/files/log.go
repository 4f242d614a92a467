package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/data/event"
)

var (
	// logLine is the start of an access log's line, or one of a W3C log's directives.
	logLine = regexp.MustCompile(`^(?:#Fields:\s|(?:[-\w.:]+ )?[-\w.:%]+(?:, [\da-f.:]+)* \S+ \S+ \[\d\d/\w{3}/\d{4}:)`)

	errNotALogLine = errors.New("the line is in neither the common nor the combined log format, and no #Fields line is above it; correct or remove it")
	errLogNotUTF8  = fmt.Errorf("the line %w", errNotUTF8)
)

// looksLikeLog looks past directives, and past a first line that may have been cut.
func looksLikeLog(w *window) bool {
	if w.hasPrefix("{") || w.hasPrefix("[") {
		return false
	}
	for start, line := 0, 0; line < maxTitleLines && w.has(start); line++ {
		end, _ := w.find(w.eol, start)
		if text := w.rest()[start:end]; logLine.Match(text) {
			return true
		} else if line > 0 && !bytes.HasPrefix(text, []byte("#")) {
			break
		}
		start = end + 1
	}
	return false
}

// accessLog reads each line of a web server's log as a JSON object.
type accessLog struct {
	*window
	// names are those of the latest #Fields line.
	names   []string
	encoded []byte
}

func (l *accessLog) next() (Item, error) {
	for l.has(0) {
		if l.rest()[0] == l.eol {
			l.take(1)
			continue
		}
		item, err := l.takeLine(0)
		if err == nil && item.Err != nil && bytes.HasPrefix(item.Text, []byte("#Fields:")) {
			err = tooManyFields(item.Line)
		}
		if err != nil || item.Err != nil {
			return item, err
		}
		line := strings.Trim(strings.TrimPrefix(string(item.Text), byteOrderMark), " \r")
		if names, declares := strings.CutPrefix(line, "#Fields:"); declares {
			if l.names = strings.Fields(names); len(l.names) > maxColumns {
				return Item{}, tooManyFields(item.Line)
			}
		}
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		switch l.encoded = append(l.encoded[:0], '{'); {
		case !utf8.ValidString(line):
			item.Err = errLogNotUTF8
		case l.names != nil:
			item.Err = l.readW3C(line)
		default:
			item.Err = l.readCommon(line)
		}
		if item.Err == nil {
			l.encoded = append(l.encoded, '}')
			item.Text = l.encoded
		}
		return item, nil
	}
	return Item{}, cmp.Or(l.failure(), io.EOF)
}

// tooManyFields ends the log, since the lines below would be read by the wrong names.
func tooManyFields(line int) error {
	return fmt.Errorf("line %d: #Fields has more than %d names or %d bytes, which is the limit; log fewer fields", line, maxColumns, event.MaxBytes)
}

// add leaves out a value that is absent, which logs write as a dash.
func (l *accessLog) add(name, text string) {
	if text == "" || text == "-" {
		return
	}
	if len(l.encoded) > 1 {
		l.encoded = append(l.encoded, ',')
	}
	l.encoded, _ = jsontext.AppendQuote(l.encoded, name) // the lines are valid UTF-8
	l.encoded, _ = jsontext.AppendQuote(append(l.encoded, ':'), text)
}

var w3cValue = regexp.MustCompile(`"(?:[^"]|"")*"|\S+`)

func (l *accessLog) readW3C(line string) error {
	values := strings.Split(line, "\t")
	if len(values) == 1 && !strings.Contains(line, `"`) {
		values = strings.Fields(line)
	} else if len(values) == 1 {
		values = w3cValue.FindAllString(line, len(l.names)+1)
	}
	if len(values) != len(l.names) {
		return fmt.Errorf("the line has %d values and #Fields names %d; write - for a value that is absent", len(values), len(l.names))
	}
	// The format has its times in UTC.
	if date, clock := slices.Index(l.names, "date"), slices.Index(l.names, "time"); date >= 0 && clock >= 0 {
		l.add("timestamp", values[date]+"T"+values[clock]+"Z")
	}
	for i, value := range values {
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
			value = strings.ReplaceAll(value[1:len(value)-1], `""`, `"`)
		}
		l.add(l.names[i], value)
	}
	return nil
}

// readCommon reads: [host] client identity user [time] "request" status bytes ["referrer" "user agent"] and whatever follows.
func (l *accessLog) readCommon(line string) error {
	head, rest, _ := strings.Cut(line, " [")
	when, rest, _ := strings.Cut(rest, "] ")
	request, rest, closed := cutQuoted(rest)
	status, rest, _ := strings.Cut(rest, " ")
	size, rest, _ := strings.Cut(rest, " ")
	at, err := time.Parse("02/Jan/2006:15:04:05 -0700", when)
	who := strings.Fields(strings.ReplaceAll(head, ", ", ",")) // a client may be followed by its proxies
	if err != nil || !closed || len(who) < 3 || len(status) != 3 && status != "-" || size == "" {
		return errNotALogLine
	}
	l.add("timestamp", at.Format(time.RFC3339Nano))
	if len(who) > 3 && who[1] != "-" {
		l.add("host", who[0])
		who = who[1:]
	}
	client, _, _ := strings.Cut(who[0], ",")
	l.add("ip", client)
	l.add("user", strings.Join(who[2:], " "))
	if method, target, found := strings.Cut(request, " "); found {
		protocol := ""
		if space := strings.LastIndex(target, " HTTP/"); space >= 0 {
			target, protocol = target[:space], target[space+1:]
		}
		path, query, _ := strings.Cut(target, "?")
		l.add("method", method)
		l.add("path", path)
		l.add("query", query)
		l.add("protocol", protocol)
	}
	l.add("status", status)
	l.add("bytes", size)
	for _, name := range []string{"referrer", "userAgent"} {
		if !strings.HasPrefix(rest, `"`) {
			break
		}
		var text string
		if text, rest, closed = cutQuoted(rest); !closed {
			return errNotALogLine
		}
		l.add(name, text)
	}
	l.add("rest", rest)
	return nil
}

// cutQuoted reads text in quotes, with the servers' escapes. Bytes that are not UTF-8 stay escaped.
func cutQuoted(line string) (text, rest string, closed bool) {
	for i := 1; i < len(line) && line[0] == '"'; i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			text, err := strconv.Unquote(line[:i+1])
			if err != nil || !utf8.ValidString(text) {
				text = line[1:i]
			}
			return text, strings.TrimLeft(line[i+1:], " "), true
		}
	}
	return "", "", false
}
