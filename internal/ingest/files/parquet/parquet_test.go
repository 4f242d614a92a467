package parquet_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/widerow/widerow/internal/ingest/files/parquet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// fixtures are written by testdata/generate.py.
func fixtures() []string { return must(filepath.Glob("testdata/*.parquet")) }

// read gives each row's JSON, or "bad: REASON".
func read(file []byte, options parquet.Options) (rows []string, _ error) {
	reader, err := parquet.Open(bytes.NewReader(file), options)
	for err == nil {
		var row parquet.Row
		if row, err = reader.Next(); err == nil && row.Err != nil {
			rows = append(rows, "bad: "+row.Err.Error())
		} else if err == nil {
			rows = append(rows, string(row.JSON))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

// meaning decodes JSON with its numbers as exact fractions.
func meaning(text string) (tokens []any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.UseNumber(); ; {
		token, err := decoder.Token()
		if number, ok := token.(json.Number); ok {
			exact, _ := new(big.Rat).SetString(string(number))
			token = json.Number(exact.String())
		}
		if tokens = append(tokens, token, err); err != nil {
			return tokens
		}
	}
}

func TestRowsAreWhatTheirWritersRead(t *testing.T) {
	if len(fixtures()) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, name := range fixtures() {
		set, _, _ := strings.Cut(filepath.Base(name), ".")
		want := slices.Collect(strings.Lines(string(fixture(set + ".ndjson"))))
		got, err := read(fixture(filepath.Base(name)), parquet.Options{})
		if err != nil || len(got) != len(want) {
			t.Errorf("%s: %d rows, %v; want %d", name, len(got), err, len(want))
			continue
		}
		for i := range got {
			if !reflect.DeepEqual(meaning(got[i]), meaning(want[i])) {
				t.Errorf("%s, row %d:\n got %s\nwant %s", name, i+1, got[i], want[i])
				break
			}
		}
	}
}

func written[T any](rows []T, options ...library.WriterOption) []byte {
	var file bytes.Buffer
	return must(&file, library.Write(&file, rows, options...)).Bytes()
}

var compact = new(thrift.CompactProtocol)

func split(file []byte) (pages []byte, footer *format.FileMetaData) {
	end := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	footer = new(format.FileMetaData)
	return file[:end:end], must(footer, thrift.Unmarshal(compact, file[end:len(file)-8], footer))
}

func join(pages, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat(pages, footer), uint32(len(footer))), parquet.Magic...)
}

// edited changes a file's footer.
func edited(file []byte, edit func(*format.FileMetaData)) []byte {
	pages, footer := split(file)
	edit(footer)
	return join(pages, must(thrift.Marshal(compact, footer)))
}

type number struct {
	N int32 `parquet:"n"`
}

// onePage is a file of one column of INT32, whose only page is as given.
func onePage(entries int32, data []byte, edit func(*format.PageHeader, *format.FileMetaData)) []byte {
	_, footer := split(written([]number{{}}))
	group := &footer.RowGroups[0]
	group.NumRows, group.Columns[0].MetaData.NumValues = int64(entries), int64(entries)
	header := &format.PageHeader{
		UncompressedPageSize: int32(len(data)), CompressedPageSize: int32(len(data)),
		DataPageHeader: thrift.New(format.DataPageHeader{NumValues: entries, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}),
	}
	edit(header, footer)
	return join(slices.Concat([]byte(parquet.Magic), must(thrift.Marshal(compact, header)), data), must(thrift.Marshal(compact, footer)))
}

func firstChunk(f *format.FileMetaData) *format.ColumnMetaData {
	return &f.RowGroups[0].Columns[0].MetaData
}

func expect(t *testing.T, name string, file []byte, want ...string) {
	t.Helper()
	if got, err := read(file, parquet.Options{}); err != nil || !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%s: got %.200q, %v; want %q", name, got, err, want)
	}
}

// The layouts are those that the format's LogicalTypes.md lists for older writers. All have the levels of one repeated field.
func TestListsOfOlderWriters(t *testing.T) {
	file := written([]struct {
		N []int32 `parquet:"n"`
	}{{[]int32{1, 2}}, {}})
	group := func(name string, repetition format.FieldRepetitionType) format.SchemaElement {
		return format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New[int32](1)}
	}
	leaf := func(repetition format.FieldRepetitionType) format.SchemaElement {
		return format.SchemaElement{Name: "n", RepetitionType: thrift.New(repetition), Type: thrift.New(format.Int32)}
	}
	list := group("l", format.Required)
	list.ConvertedType = thrift.New(deprecated.List)
	for name, c := range map[string]struct {
		elements []format.SchemaElement
		want     string
	}{
		"bare":         {[]format.SchemaElement{leaf(format.Repeated)}, `{"n":[1,2]}`},
		"bare group":   {[]format.SchemaElement{group("l", format.Repeated), leaf(format.Required)}, `{"l":[{"n":1},{"n":2}]}`},
		"two levels":   {[]format.SchemaElement{list, leaf(format.Repeated)}, `{"l":[1,2]}`},
		"Avro's":       {[]format.SchemaElement{list, group("array", format.Repeated), leaf(format.Required)}, `{"l":[{"n":1},{"n":2}]}`},
		"Thrift's":     {[]format.SchemaElement{list, group("l_tuple", format.Repeated), leaf(format.Required)}, `{"l":[{"n":1},{"n":2}]}`},
		"three levels": {[]format.SchemaElement{list, group("bag", format.Repeated), leaf(format.Required)}, `{"l":[1,2]}`},
	} {
		expect(t, name, edited(file, func(f *format.FileMetaData) { f.Schema = append(f.Schema[:1], c.elements...) }), c.want, c.want[:6]+"]}")
	}
}

type blob struct {
	B []byte `parquet:"b"`
}

// converted annotates the first column as older writers do.
func converted(file []byte, to deprecated.ConvertedType) []byte {
	return edited(file, func(f *format.FileMetaData) {
		f.Schema[1].LogicalType, f.Schema[1].ConvertedType, f.Schema[1].Scale = format.LogicalType{}, thrift.New(to), thrift.New[int32](2)
	})
}

func TestTypesOfOlderWriters(t *testing.T) {
	large := append([]byte{0xff}, make([]byte, 9)...)
	expect(t, "decimal", converted(written([]blob{{[]byte{0xff}}, {[]byte{0, 0xff}}, {large}, {make([]byte, 129)}}), deprecated.Decimal),
		`{"b":-0.01}`, `{"b":2.55}`, `{"b":-47223664828696452136.96}`, `bad: column "b" holds a decimal of more than 128 bytes`)
	expect(t, "enum", converted(written([]blob{{[]byte("paid")}}), deprecated.Enum), `{"b":"paid"}`)
	expect(t, "timestamp", converted(written([]struct{ T int64 }{{1500}}), deprecated.TimestampMillis), `{"T":"1970-01-01T00:00:01.500Z"}`)
	expect(t, "interval", converted(written([]struct{ I [12]byte }{{[12]byte{0: 1, 4: 2, 8: 3}}}), deprecated.Interval), `{"I":{"months":1,"days":2,"milliseconds":3}}`)

	plain := bytes.Repeat([]byte{7, 0, 0, 0}, 20)
	block := make([]byte, lz4.CompressBlockBound(len(plain)))
	block = block[:must(lz4.CompressBlock(plain, block, nil))]
	for name, data := range map[string][]byte{"raw LZ4": block, "Hadoop's LZ4": append([]byte{3: byte(len(plain)), 7: byte(len(block))}, block...)} {
		expect(t, name, onePage(20, data, func(h *format.PageHeader, f *format.FileMetaData) {
			h.UncompressedPageSize, firstChunk(f).Codec = int32(len(plain)), format.Lz4
		}), slices.Repeat([]string{`{"n":7}`}, 20)...)
	}
}

func TestABadRowSparesItsNeighbours(t *testing.T) {
	blobs := written([]blob{{[]byte("1")}, {[]byte("\xff")}, {make([]byte, 1<<20)}, {[]byte("2")}})
	expect(t, "text", converted(blobs, deprecated.UTF8), `{"b":"1"}`, `bad: column "b" holds text that is not valid UTF-8`, `bad: column "b" holds more than`, `{"b":"2"}`)
	expect(t, "JSON", converted(blobs, deprecated.Json), `{"b":1}`, `bad: column "b" holds JSON that is not valid`, "bad", `{"b":2}`)
	expect(t, "time", converted(written([]number{{-1}, {1}}), deprecated.TimeMillis), `bad: column "n" holds a time of day`, `{"n":"00:00:00.001"}`)
	type row struct {
		A, B []int32
		C    string `parquet:",dict"`
	}
	long := make([]int32, 600_000)
	expect(t, "lists", written([]row{{long, long, "x"}, {[]int32{1}, []int32{2}, "y"}}), "bad: as JSON the row has more than", `{"A":[1],"B":[2],"C":"y"}`)
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRefusalsAreClearAndCheap(t *testing.T) {
	sales, magic := fixture("sales.checksums.parquet"), []byte(parquet.Magic)
	flipped := bytes.Clone(sales)
	flipped[len(sales)/3] ^= 1
	longRun := binary.AppendUvarint(nil, math.MaxInt32<<1)
	withSchema := func(children int32, elements ...format.SchemaElement) []byte {
		return edited(sales, func(f *format.FileMetaData) {
			f.Schema = append(f.Schema[:1], elements...)
			f.Schema[0].NumChildren.V = children
		})
	}
	var wide []format.SchemaElement
	for i := range 16_385 {
		wide = append(wide, format.SchemaElement{Name: fmt.Sprint(i), Type: thrift.New(format.Int32)})
	}
	nested := format.SchemaElement{Name: "v", NumChildren: thrift.New[int32](1)}
	variant := nested
	variant.LogicalType.Value = new(format.VariantType)
	for want, file := range map[string][]byte{
		"cut short":              sales[:len(sales)-1],
		"footer claims":          slices.Concat(sales[:len(sales)-8], []byte{0, 0, 0, 0xf0}, magic),
		"encrypted":              append(bytes.Clone(sales[:len(sales)-1]), 'E'),
		"footer: unexpected EOF": join(magic, []byte{0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07}),
		"nested too deeply":      join(magic, bytes.Repeat([]byte{0x1c}, 1<<20)),
		"more than 16384":        withSchema(16_385, wide...),
		"more than 128 levels":   withSchema(1, slices.Repeat([]format.SchemaElement{nested}, 200)...),
		"two columns are named":  withSchema(2, wide[0], wide[0]),
		"VARIANT":                withSchema(1, variant, wide[0]),
		"does not allow":         converted(sales, deprecated.Date),
		"LZO":                    edited(sales, func(f *format.FileMetaData) { firstChunk(f).Codec = format.LZO }),
		"only describes others":  edited(sales, func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].FilePath = "a" }),
		"does not match":         edited(sales, func(f *format.FileMetaData) { f.RowGroups[1].NumRows-- }),
		"does not fit":           edited(sales, func(f *format.FileMetaData) { f.RowGroups = slices.Repeat(f.RowGroups, 50) }),
		"checksum":               flipped,
		"lacks some":             onePage(math.MaxInt32, make([]byte, 4), func(*format.PageHeader, *format.FileMetaData) {}),
		"a page claims":          onePage(1, nil, func(h *format.PageHeader, _ *format.FileMetaData) { h.UncompressedPageSize = 400 << 20 }),
		"more than 512 MiB": onePage(1, nil, func(h *format.PageHeader, f *format.FileMetaData) {
			h.UncompressedPageSize, firstChunk(f).TotalUncompressedSize = 1<<30, 1<<30
		}),
		"cannot be decompressed": onePage(1, []byte{0xff}, func(_ *format.PageHeader, f *format.FileMetaData) { firstChunk(f).Codec = format.Lz4Raw }),
		"outside its dictionary": onePage(1, slices.Concat([]byte{1}, longRun, []byte{0}), func(h *format.PageHeader, _ *format.FileMetaData) {
			h.DataPageHeader.V.Encoding = format.RLEDictionary
		}),
		"deltas do not fit": onePage(1, []byte{0x80, 1, 4, 0xff, 0xff, 0xff, 0xff, 0x07, 0}, func(h *format.PageHeader, _ *format.FileMetaData) {
			h.DataPageHeader.V.Encoding = format.DeltaBinaryPacked
		}),
		"more than 10000000 values": onePage(math.MaxInt32, slices.Concat([]byte{8, 0, 0, 0, 2, 0}, longRun, []byte{1, 6, 0, 0, 0}, longRun, []byte{1}),
			func(_ *format.PageHeader, f *format.FileMetaData) {
				nested.RepetitionType, f.Schema[1].RepetitionType, f.RowGroups[0].NumRows = thrift.New(format.Repeated), thrift.New(format.Optional), 1
				f.Schema = slices.Insert(f.Schema, 1, nested)
			}),
	} {
		var err error
		if allocated := allocatedBy(func() { _, err = read(file, parquet.Options{}) }); !strings.Contains(fmt.Sprint(err), want) || allocated > 32<<20 {
			t.Errorf("got %v after allocating %d bytes; want %q", err, allocated, want)
		}
	}
}

func TestMaxBytesBoundsWhatASmallFileExpandsTo(t *testing.T) {
	type text struct {
		T string `parquet:",dict"`
	}
	for name, file := range map[string][]byte{
		"values": onePage(1<<20+1, nil, func(*format.PageHeader, *format.FileMetaData) {}),
		"pages":  written([]blob{{make([]byte, 2<<20)}}, library.Compression(&library.Zstd)),
		"rows":   written(slices.Repeat([]text{{strings.Repeat("a", 2000)}}, 1000)),
	} {
		if _, err := read(file, parquet.Options{MaxBytes: 1 << 20}); !errors.Is(err, parquet.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMemoryFollowsThePagesAndNotTheFile(t *testing.T) {
	rows := make([]blob, 100_000)
	for i := range rows {
		rows[i].B = fmt.Appendf(nil, "%0100d", i)
	}
	file, charged, count := written(rows, library.PageBufferSize(64<<10), library.MaxRowsPerRowGroup(25_000)), 0, 0
	allocated := allocatedBy(func() {
		reader := must(parquet.Open(bytes.NewReader(file), parquet.Options{Charge: func(n int) error { charged += n; return nil }}))
		for _, err := reader.Next(); err == nil; _, err = reader.Next() {
			count++
		}
	})
	if count != len(rows) || allocated > uint64(len(file)/10) || charged < 64<<10 {
		t.Errorf("%d rows of a file of %d bytes allocated %d, and were charged %d", count, len(file), allocated, charged)
	}
}

func FuzzParquet(f *testing.F) {
	for _, name := range fixtures() {
		f.Add(fixture(filepath.Base(name)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var rows []string
		var err error
		if allocated := allocatedBy(func() { rows, err = read(file, parquet.Options{MaxBytes: 1 << 20}) }); allocated > 64<<20 {
			t.Errorf("allocated %d bytes", allocated)
		}
		if strings.Contains(fmt.Sprint(err), "runtime error") {
			t.Errorf("it had to recover: %v", err)
		}
		for _, row := range rows {
			if !strings.HasPrefix(row, "bad: ") && !json.Valid([]byte(row)) {
				t.Errorf("a row became %s", row)
			}
		}
	})
}
