package files_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/widerow/widerow/internal/ingest/files"
)

const mark = "\ufeff"

// readTexts gives "LINE TEXT" for each item, with the bytes that would be stored or rejected.
func readTexts(t *testing.T, source io.Reader, format files.Format) []string {
	t.Helper()
	reader, err := files.Open(source, files.Options{Format: format, Columns: columns})
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for {
		item, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return texts
		}
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, fmt.Sprintf("%d %s", item.Line, item.Text))
	}
}

func TestOnlyMarksBetweenEventsAreDropped(t *testing.T) {
	for _, e := range []struct {
		name   string
		format files.Format
		input  string
		want   []string
	}{
		{"joined lines", files.JSON, "{}\n" + mark + "{}\n", []string{"1 {}", "2 {}"}},
		{"joined to an empty file", files.JSON, "{}\n" + mark + mark + "{}\n" + mark, []string{"1 {}", "2 {}"}},
		{"joined arrays with no line break", files.JSON, "[{}]" + mark + "[{}]", []string{"1 {}", "1 {}"}},
		{"joined pretty objects", files.JSON, "{\n}\n" + mark + "{\n}\n", []string{"1 {\n}", "3 {\n}"}},
		{"in a string", files.JSON, `{"a":"` + mark + `b"}`, []string{`1 {"a":"` + mark + `b"}`}},
		{"invalid JSON text", files.JSON, "{\"a\":\"caf\xe9\"}\n\xef\xbb{}\n\xef", []string{"1 {\"a\":\"caf\xe9\"}", "2 \xef\xbb{}", "3 \xef"}},
		{"joined tables", files.CSV, "\"t\",n\n1,2\n" + mark + "\"t\",n\n3,4\n", []string{"2 1,2", "4 3,4"}},
		{"joined rows", files.CSV, "t,n\n" + mark + "\"1\n\",2\n", []string{"2 \"1\n\",2"}},
		{"in cells", files.CSV, "t,a\n1," + mark + "b\n2,\"c\n" + mark + "d\"\n", []string{"2 1," + mark + "b", "3 2,\"c\n" + mark + "d\""}},
		{"invalid cells", files.CSV, "t,a\n1,caf\xe9\n\xef\xbb,b\n", []string{"2 1,caf\xe9", "3 \xef\xbb,b"}},
	} {
		for form, source := range map[string]io.Reader{
			"plain":                      strings.NewReader(e.input),
			"after a mark":               strings.NewReader(mark + e.input),
			"after a mark, byte by byte": iotest.OneByteReader(strings.NewReader(mark + e.input)),
			"gzipped":                    strings.NewReader(zipped(e.input)),
		} {
			if got := readTexts(t, source, e.format); !slices.Equal(got, e.want) {
				t.Errorf("%s, %s: got %q, want %q", e.name, form, got, e.want)
			}
		}
	}
}

func TestUTF16InEitherByteOrder(t *testing.T) {
	line := `{"a":"` + strings.Repeat("東京🙂", 20_000) + `"}`
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		input, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(line + "\n" + mark + line)
		if err != nil {
			t.Fatal(err)
		}
		if got := readTexts(t, strings.NewReader(input), files.Unknown); !slices.Equal(got, []string{"1 " + line, "2 " + line}) {
			t.Errorf("got %.40q", got)
		}
	}
}

func TestJSONIsFoundBelowALongBanner(t *testing.T) {
	banner := strings.Repeat("INFO the service is starting\n", 1000)
	got := readTexts(t, strings.NewReader(banner+`{"t":1}`), files.Unknown)
	if last := got[len(got)-1]; last != `1001 {"t":1}` {
		t.Errorf("the last item is %q", last)
	}
}

func TestAMacintoshTableMayHaveALineFeedFarDown(t *testing.T) {
	input := mark + "t,pageName,n,ok,other\r" + strings.Repeat("1,a,2,no,b\r", 1000) + "1,a,2,no,\"b\nc\"\r"
	if got := readTexts(t, strings.NewReader(input), files.CSV); len(got) != 1001 {
		t.Errorf("got %d rows", len(got))
	}
}

func TestAnEventIsNotHeldBackForMoreInput(t *testing.T) {
	for _, input := range []string{"{\"t\":1}\n", mark + "{\"t\":1}\n", "t,pageName,n\n1,a,2\n", "t,pageName,n\n1\n"} {
		reader, err := files.Open(io.MultiReader(strings.NewReader(input), stalled{t}), files.Options{Columns: columns})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := reader.Next(); err != nil {
			t.Errorf("%q: %v", input, err)
		}
	}
}

// stalled stands for a pipe that has nothing more yet.
type stalled struct{ t *testing.T }

func (s stalled) Read([]byte) (int, error) {
	s.t.Error("the reader waited for more input")
	return 0, io.EOF
}

func BenchmarkJSONLines(b *testing.B) {
	const line = `{"timestamp":"2024-03-09T12:00:00.000Z","id":"5f0c2a9e7b1d4c38","visitor":"v-1048576","url":"/news/2024/03/a-long-headline",` +
		`"country":"SE","device":"phone","referrer":"https://search.example/","seconds":12.5,"revenue":0.0042}` + "\n"
	const lines = 100_000
	path := filepath.Join(b.TempDir(), "events.jsonl")
	if err := os.WriteFile(path, []byte(strings.Repeat(line, lines)), 0o600); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(lines * len(line)))
	for b.Loop() {
		file, err := os.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		reader, err := files.Open(file, files.Options{Format: files.JSON})
		for err == nil {
			_, err = reader.Next()
		}
		file.Close()
		if !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
}

func TestWhatLiesFarIntoAFileDecidesAlikeWithAndWithoutAMark(t *testing.T) {
	for name, test := range map[string]struct {
		text  string
		items int
	}{
		"JSON in a cell":            {"t,note\n" + strings.Repeat("1,plain\n", 1000) + "2,\"see\n{\"\"a\"\":1}\"\n", 1001},
		"a bare CR in a long event": {"{\"a\":\"a value of some length\",\r\"b\":\"" + strings.Repeat("x", 9000) + "\"}\nnot JSON\n{\"a\":3}\n", 3},
	} {
		plain, marked := readTexts(t, strings.NewReader(test.text), files.Unknown), readTexts(t, strings.NewReader(mark+test.text), files.Unknown)
		if len(plain) != test.items || !slices.Equal(plain, marked) {
			t.Errorf("%s: %d items, and %d with a mark", name, len(plain), len(marked))
		}
	}
}
