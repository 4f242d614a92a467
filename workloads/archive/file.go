package archive

import (
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/workloads/archive/internal/columnar"
)

const listFormat = 1

// file describes a Parquet file. One that the merge has made holds one day.
type file struct {
	content
	span calendar.Span
	days []columnar.Day
}

// encodeFile returns a run as Parquet, and the description of that file at a location.
func encodeFile(run columnar.Run, at location, index int) (file, []byte, error) {
	encoded, err := run.Encode()
	span := calendar.Span{From: run.Earliest.Seconds(), To: run.Latest.Seconds() + 1}
	return file{contentOf(encoded, at, index), span, run.Days}, encoded, err
}

// overlaps says whether the file may hold a record within some spans.
func (f file) overlaps(spans calendar.Spans) bool {
	if !spans.Overlaps(f.span) {
		return false
	}
	for _, day := range f.days {
		if spans.Overlaps(spanOf(day.Start)) {
			return true
		}
	}
	return false
}

func spanOf(day unix.Seconds) calendar.Span {
	return calendar.Span{From: day, To: day + unix.Day}
}

// encodeList makes a row of the directory or a page of the catalog. A read decodes every row that is not covered, so it is not JSON.
func encodeList(files []file) []byte {
	list := codec.AppendVarint([]byte{listFormat}, len(files))
	for _, f := range files {
		list = codec.AppendBytes(codec.AppendBytes(list, f.Owner), f.Object)
		for _, n := range [...]int64{f.Serial, int64(f.Index), int64(f.Size), int64(f.Checksum), int64(f.span.From), int64(f.span.To - f.span.From), int64(len(f.days))} {
			list = codec.AppendVarint(list, n)
		}
		previous := unix.Floor(f.span.From, unix.Day)
		for _, day := range f.days {
			for _, n := range [...]int{int((day.Start - previous) / unix.Day), day.Events, day.Duplicates, day.Bytes} {
				list = codec.AppendVarint(list, n)
			}
			previous = day.Start
		}
	}
	return codec.Compress(nil, list, codec.Quick)
}

func decodeList(value []byte) ([]file, error) {
	list, err := codec.Decompress(value)
	if err != nil {
		return nil, err
	}
	r, err := codec.Open("list of an archive's files", list, listFormat)
	if err != nil {
		return nil, err
	}
	files := make([]file, readCount(r))
	for i := range files {
		f := &files[i]
		f.Owner, f.Object = string(r.Bytes()), string(r.Bytes())
		f.Serial, f.Index, f.Size, f.Checksum = r.Varint(), int(r.Varint()), int(r.Varint()), uint32(r.Varint())
		f.span.From = unix.Seconds(r.Varint())
		f.span.To = f.span.From + unix.Seconds(r.Varint())
		f.days = make([]columnar.Day, readCount(r))
		start := unix.Floor(f.span.From, unix.Day)
		for j := range f.days {
			start += unix.Seconds(r.Varint()) * unix.Day
			f.days[j] = columnar.Day{Start: start, Events: int(r.Varint()), Duplicates: int(r.Varint()), Bytes: int(r.Varint())}
		}
	}
	return files, r.Err()
}

// readCount reads the length of a list that is not empty.
func readCount(r *codec.Reader) int {
	count := r.Varint()
	if count < 1 || count > int64(r.Len()) {
		r.Fail()
		return 0
	}
	return int(count)
}
