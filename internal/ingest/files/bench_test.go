package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest/files"
)

type pageView struct {
	Timestamp time.Time `parquet:"timestamp,timestamp(millisecond)"`
	ID        string    `parquet:"id,optional"`
	Visitor   string    `parquet:"visitor,optional,dict"`
	Page      string    `parquet:"page,optional,dict"`
	Country   string    `parquet:"country,optional,dict"`
	Agent     string    `parquet:"agent,optional,dict"`
	Seconds   int32     `parquet:"seconds,optional,dict"`
	Revenue   float64   `parquet:"revenue,optional"`
	Tags      []string  `parquet:"tags,list"`
}

// pageViews returns the same events as Parquet and as JSON Lines.
func pageViews(b *testing.B, count int) (asParquet, asJSON []byte) {
	random, views := rand.New(rand.NewPCG(1, 2)), make([]pageView, count)
	for i := range views {
		views[i] = pageView{
			Timestamp: time.UnixMilli(1709978400000 + int64(i)*37), ID: fmt.Sprintf("%016x", random.Uint64()),
			Visitor: fmt.Sprint("visitor-", random.IntN(20_000)), Page: fmt.Sprint("/articles/2024/story-", random.IntN(2000)),
			Country: fmt.Sprint("C", random.IntN(40)), Agent: fmt.Sprintf("Mozilla/5.0 (X11; Linux x86_64; rv:%d.0) Gecko/20100101 Firefox", random.IntN(50)),
			Seconds: random.Int32N(300), Revenue: float64(random.IntN(10_000)) / 100, Tags: []string{"news", "sport"}[:random.IntN(3)],
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, views, parquet.Compression(&parquet.Snappy)); err != nil {
		b.Fatal(err)
	}
	eachEvent(b, file.Bytes(), func(text []byte) { asJSON = append(append(asJSON, text...), '\n') })
	return file.Bytes(), asJSON
}

func eachEvent(b *testing.B, file []byte, visit func([]byte)) {
	reader, err := files.Open(bytes.NewReader(file), files.Options{})
	for err == nil {
		var item files.Item
		if item, err = reader.Next(); err == nil {
			visit(item.Text)
		}
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
}

// BenchmarkParquetAgainstJSON reads each form in turn, and reports Parquet's rate as a multiple of the others'.
// "read" only gets each event's text, which for JSON is to find the line. "decoded" also validates it, as the API does.
func BenchmarkParquetAgainstJSON(b *testing.B) {
	const count = 200_000
	asParquet, asJSON := pageViews(b, count)
	forms := [][]byte{asParquet, asJSON, zstd.EncodeTo(nil, asJSON), []byte(zipped(string(asJSON)))}
	schema, err := event.NewSchema(v1alpha1.EventStreamSpec{TimeField: "timestamp", TimeFormat: "auto", TimeZone: "UTC", MaxClockSkew: "1h"})
	if err != nil {
		b.Fatal(err)
	}
	decoder, now := schema.NewDecoder(), unix.MillisOf(time.Now())
	for name, visit := range map[string]func([]byte){
		"read": func([]byte) {},
		"decoded": func(text []byte) {
			if _, err := decoder.Decode(text, now); err != nil {
				b.Fatal(err)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			seconds := make([]float64, len(forms))
			for b.Loop() {
				for i, file := range forms {
					began := time.Now()
					eachEvent(b, file, visit)
					seconds[i] += time.Since(began).Seconds()
				}
			}
			b.ReportMetric(float64(b.N)*count/seconds[0], "rows/s")
			for i, form := range []string{"json", "json.zst", "json.gz"} {
				b.ReportMetric(seconds[i+1]/seconds[0], "x-"+form)
			}
		})
	}
}
