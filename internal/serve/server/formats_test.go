package server_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

type view struct {
	Timestamp time.Time `parquet:"timestamp,optional"`
	Page      string    `parquet:"page,dict"`
}

func asParquet(t *testing.T, views ...view) string {
	var file bytes.Buffer
	must(t, parquet.Write(&file, views, parquet.Compression(&parquet.Zstd)))
	return file.String()
}

func TestParquetBodies(t *testing.T) {
	f, at := embedded(t, true), time.Date(2024, 3, 9, 10, 0, 0, 0, time.UTC)
	const post, typed = "POST /v1/streams/plain/events", "Content-Type: application/vnd.apache.parquet"
	file := asParquet(t, view{at, "a"}, view{Page: "b"})
	f.expect(f.call(post, file[:len(file)-1], typed), http.StatusBadRequest, "cut short")
	f.expect(f.call(post, "{}", typed), http.StatusBadRequest, "PAR1")
	f.expect(f.call(post, "", typed), http.StatusOK, `"accepted":0`)
	f.expect(f.call(post, asParquet(t, slices.Repeat([]view{{at, strings.Repeat("x", 900<<10)}}, 120)...), typed), http.StatusRequestEntityTooLarge, "100 MiB")
	f.expect(f.call(post, zipped(file)+strings.Repeat(zipped(strings.Repeat("x", 1<<20)), 101), typed), http.StatusRequestEntityTooLarge, "100 MiB")
	bodies := [][]string{{file, typed}, {file, "Content-Type: application/octet-stream"}, {zipped(file), "Content-Encoding: gzip"}}
	for _, body := range bodies {
		f.expect(f.call(post, body[0], body[1]), http.StatusOK, `{"accepted":1,"rejected":1,"errors":[{"line":2,"reason":"the event has no time`)
	}
	if events, _ := f.list("plain/events"); !slices.Equal(events, slices.Repeat([]string{`{` + when + `,"page":"a"}`}, len(bodies))) {
		t.Errorf("the stream holds %.300q", events)
	}
}

func TestZstdBodies(t *testing.T) {
	f, body := embedded(t, true), string(zstd.EncodeTo(nil, []byte(`{`+when+`}`)))
	for _, header := range []string{"Content-Encoding: zstd", "Content-Type: application/zstd"} {
		f.expect(f.call("POST /v1/streams/plain/events", body, header), http.StatusOK, `{"accepted":1,"rejected":0,`)
	}
}

func TestLogBodies(t *testing.T) {
	f := embedded(t, true)
	for _, log := range []string{
		`192.0.2.1 - - [09/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 5` + "\nnonsense\n",
		"#Fields: date time path\n2024-03-09 10:00:00 /a\nnonsense\n",
	} {
		for _, mediaType := range []string{"text/x-log", "text/plain", "application/x-www-form-urlencoded"} {
			f.expect(f.call("POST /v1/streams/plain/events", log, "Content-Type: "+mediaType), http.StatusOK, `{"accepted":1,"rejected":1,`)
		}
		f.expect(f.call("POST /v1/streams/plain/events", log, "Content-Type: application/json"), http.StatusOK, `{"accepted":0,`)
	}
	events, _ := f.list("plain/events")
	if len(events) != 6 || slices.ContainsFunc(events, func(e string) bool { return !strings.Contains(e, when) || !strings.Contains(e, `"path":"/a"`) }) {
		t.Errorf("the stream holds %q", events)
	}
}
