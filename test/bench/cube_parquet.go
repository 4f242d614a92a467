package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"
)

// viewRow has the fields of a view's JSON. They are optional and have dictionaries, as most writers make them.
type viewRow struct {
	Timestamp      time.Time `parquet:"timestamp,timestamp(millisecond)"`
	ID             string    `parquet:"id,optional,plain"`
	Site           string    `parquet:"site,optional,dict"`
	URL            string    `parquet:"url,optional,dict"`
	Category       string    `parquet:"category,optional,dict"`
	Author         string    `parquet:"author,optional,dict"`
	Device         string    `parquet:"device,optional,dict"`
	Country        string    `parquet:"country,optional,dict"`
	Referrer       string    `parquet:"referrer,optional,dict"`
	Visitor        string    `parquet:"visitor,optional,plain"`
	EngagedSeconds *float64  `parquet:"engagedSeconds,optional,dict"`
	Revenue        *float64  `parquet:"revenue,optional,dict"`
	ScrollDepth    *int64    `parquet:"scrollDepth,optional,dict"`
	Language       string    `parquet:"language,optional,dict"`
	Viewport       viewport  `parquet:"viewport,optional"`
}

type viewport struct {
	Width  uint64 `parquet:"width,optional,dict"`
	Height uint64 `parquet:"height,optional,dict"`
}

// parquetFile writes a dataset with Snappy, in row groups of a tenth of the publisher workload, and returns the path.
func (b *bench) parquetFile(d dataset) (string, error) {
	path := filepath.Join(b.dir, d.name+".parquet")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out := parquet.NewGenericWriter[viewRow](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(int64(b.publisher(0.1).events())))
	for v := range d.views() {
		if _, err = out.Write([]viewRow{{
			v.time, string(v.appendID(nil)), v.site, v.url, v.category, v.author, v.device, v.country, v.referrer, string(v.appendVisitor(nil)),
			new(float64(v.engagedTenths) / 10), new(float64(v.revenueTenThou) / 10_000), &v.scrollDepth,
			"en-US", viewport{1000 + v.id%8*120, 600 + v.id>>8%8*80},
		}}); err != nil {
			break
		}
	}
	return path, errors.Join(err, out.Close(), file.Sync(), file.Close())
}

// senderSide gives the rate of a load, the CPU time of `send` and `dev` together, and the peak memory of `send`.
func (b *bench) senderSide(ctx context.Context, name string, d dataset, fileOf func(dataset) (string, error)) side {
	return side{name, func() (outcome, error) {
		started, result, err := b.sendToDev(ctx, d, fileOf)
		if err != nil {
			return result, err
		}
		defer started.remove()
		devSeconds, err := started.server.cpuSeconds()
		result.peakMiB, result.cpuSeconds = started.sender.peakMiB, started.sender.cpuSeconds+devSeconds
		return result, errors.Join(err, started.check(ctx, d, b.oracle(d)))
	}}
}

func (b *bench) parquet(ctx context.Context) error {
	whole, tenth := b.publisher(1), b.publisher(0.1)
	all, err := inTurn(b.rounds,
		b.senderSide(ctx, "Parquet", whole, b.parquetFile),
		b.senderSide(ctx, "JSON Lines", whole, b.file),
		b.senderSide(ctx, "one row group", tenth, b.parquetFile))
	if err != nil {
		return err
	}
	tenGroups, asJSON, oneGroup := all[0], all[1], all[2]
	b.note("Parquet", tenGroups.rate.median(), eventsPerSecond)
	b.atLeast("its rate against JSON Lines", tenGroups.rate.over(asJSON.rate), 1, times)
	b.note("its CPU time against JSON Lines, in send and dev", tenGroups.cpu.over(asJSON.cpu), times)
	b.note("send's peak memory, with ten row groups", tenGroups.peak.median(), "MiB")
	b.atMost("against that with one", tenGroups.peak.over(oneGroup.peak), 1.2, times)
	return nil
}
