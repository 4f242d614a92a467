package archive

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/workload"
)

// Service is an archive's operations on one backend. It is safe for concurrent use.
type Service struct {
	archive *Archive
	backend workload.Backend
}

// Open does no I/O.
func (a *Archive) Open(backend workload.Backend) *Service { return &Service{a, backend} }

// Totals count what an archive holds, for all tenants.
type Totals struct {
	// Records are all that are stored, those that a read leaves out as duplicates or as replaced included.
	Records int `json:"records"`
	// Bytes and Files are those of Parquet. A file that several days share counts for each, with its part of the bytes.
	Bytes int `json:"bytes"`
	Files int `json:"files"`
}

// Day is what an archive holds of one day in UTC.
type Day struct {
	Day string `json:"day"`
	Totals
}

// Inventory lists days in order. Its totals count each file once.
type Inventory struct {
	Totals
	Days []Day `json:"days"`
}

// Days tells what is committed of the days that touch a span. It reads no file.
func (s *Service) Days(ctx context.Context, span calendar.Span) (Inventory, error) {
	v, err := openView(ctx, s.backend, calendar.SpansOf(span.Align(unix.Day)))
	if err != nil {
		return Inventory{}, err
	}
	inventory, days := Inventory{Days: []Day{}}, map[unix.Seconds]Totals{}
	err = v.files(ctx, func(f file) error {
		inventory.Files++
		size, bytes := f.Size, 0
		for _, day := range f.days {
			bytes += day.Bytes
		}
		for _, day := range f.days {
			share := int(int64(size) * int64(day.Bytes) / int64(bytes))
			size, bytes = size-share, bytes-day.Bytes
			if v.spans.Contains(day.Start) {
				days[day.Start] = days[day.Start].add(Totals{day.Events + day.Duplicates, share, 1})
				inventory.Totals = inventory.add(Totals{day.Events + day.Duplicates, share, 0})
			}
		}
		return nil
	})
	for _, day := range slices.Sorted(maps.Keys(days)) {
		inventory.Days = append(inventory.Days, Day{day.Time().Format(time.DateOnly), days[day]})
	}
	return inventory, v.explain(ctx, err)
}

func (t Totals) add(more Totals) Totals {
	return Totals{t.Records + more.Records, t.Bytes + more.Bytes, t.Files + more.Files}
}

// Merge returns once the merged files cover all that was committed, and the expired days are dropped.
func (s *Service) Merge(ctx context.Context) error { return s.archive.merge(ctx, s.backend) }
