package files_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/ingest/files"
)

const (
	commonLine   = `192.0.2.1 - ann [09/Mar/2024:10:00:00 +0100] "GET /a?b=c HTTP/1.1" 304 -`
	commonEvent  = `{"timestamp":"2024-03-09T10:00:00+01:00","ip":"192.0.2.1","user":"ann","method":"GET","path":"/a","query":"b=c","protocol":"HTTP/1.1","status":"304"`
	combinedLine = commonLine + ` "-" "say \"hi\" \xc3\xa5" 0.003`
	w3cLines     = "#Version: 1.0\n#Fields: date time cs(Referer)\n2024-03-09 10:00:01 -\n2024-03-09\t10:00:02\ta b\n2024-03-09 10:00\n#Fields: x y\n\"a \"\"b\" 2\n"
)

func TestLogs(t *testing.T) {
	check(t, files.Unknown, []example{
		{"common", commonLine + "\n\n" + commonLine, []string{"1 " + commonEvent + "}", "3 " + commonEvent + "}"}},
		{"combined", combinedLine + "\n", []string{"1 " + commonEvent + `,"userAgent":"say \"hi\" å","rest":"0.003"}`}},
		{"virtual host", "example.com:80 " + commonLine + "\n", []string{`1 {"timestamp":"2024-03-09T10:00:00+01:00","host":"example.com:80","ip":"192.0.2.1"`}},
		{"proxies", strings.Replace(commonLine, ".1 ", ".1, 192.0.2.9 ", 1) + "\n", []string{"1 " + commonEvent + "}"}},
		{"no request", `::1 - - [09/Mar/2024:10:00:00 +0000] "\x16\x03" 400 7` + "\n", []string{`1 {"timestamp":"2024-03-09T10:00:00Z","ip":"::1","status":"400","bytes":"7"}`}},
		{"cut lines", commonLine[:60] + "\n" + combinedLine[:85] + "\n" + commonLine + "\n", []string{"1 bad: the line is in neither", "2 bad", "3 " + commonEvent}},
		{"W3C", w3cLines, []string{
			`3 {"timestamp":"2024-03-09T10:00:01Z","date":"2024-03-09","time":"10:00:01"}`,
			`4 {"timestamp":"2024-03-09T10:00:02Z","date":"2024-03-09","time":"10:00:02","cs(Referer)":"a b"}`,
			"5 bad: the line has 2 values and #Fields names 3", `7 {"x":"a \"b","y":"2"}`,
		}},
	})
}

func TestLogLimits(t *testing.T) {
	for _, names := range []string{strings.Repeat(" a", 16_385), " " + strings.Repeat("a", 1<<20)} {
		if got, err := read(strings.NewReader("#Fields: x\n1\n#Fields:"+names+"\n2\n"), files.Log); len(got) != 1 || !strings.Contains(fmt.Sprint(err), "line 3: #Fields has more") {
			t.Errorf("got %q, %v", got, err)
		}
	}
	long := commonLine + ` "-" "` + strings.Repeat("a", 1<<20) + "\"\n"
	check(t, files.Log, []example{{"a long line", long + commonLine, []string{"1 bad: the event has more than", "2 " + commonEvent}}})
}

func FuzzLog(f *testing.F) {
	f.Add(combinedLine + "\n" + w3cLines)
	f.Add(w3cLines)
	f.Add("example.com:80 " + strings.Replace(commonLine, ".1 ", ".1, 192.0.2.9 ", 1))
	f.Fuzz(func(t *testing.T, input string) {
		_, _ = files.Open(strings.NewReader(input), files.Options{Format: files.JSONOrLog})
		reader, err := files.Open(strings.NewReader(input), files.Options{Format: files.Log})
		for err == nil {
			var item files.Item
			if item, err = reader.Next(); err == nil && item.Err == nil && !json.Valid(item.Text) {
				t.Errorf("line %d became %s", item.Line, item.Text)
			}
		}
	})
}
