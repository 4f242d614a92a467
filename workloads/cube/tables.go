package cube

import (
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/workloads/cube/internal/block"
)

var (
	staged        = block.NewTable("staged", "Blocks of hourly slices, as writers flushed them. Metric 0 holds the slices' names.")
	segmentTables = [calendar.Grains]*store.Table{
		calendar.Hour:  block.NewTable("hours", "Blocks of slices, rolled up by hour."),
		calendar.Day:   block.NewTable("days", "Blocks of slices, rolled up by day."),
		calendar.Week:  block.NewTable("weeks", "Blocks of slices, rolled up by week."),
		calendar.Month: block.NewTable("months", "Blocks of slices, rolled up by month."),
	}
	directory = &store.Table{
		Name:          "flushes",
		Comment:       "Where each flush's staged blocks are.",
		Partition:     []store.Column{{Name: "writer", Type: store.TextType}, {Name: "window", Type: store.IntType}},
		Clustering:    []store.Column{{Name: "version", Type: store.IntType}},
		Precompressed: true,
	}
	roots = &store.Table{
		Name:      "rollup",
		Comment:   "How far the bases cover each writer, and the pages of their catalog. Changed only by compare-and-set.",
		Partition: []store.Column{{Name: "root", Type: store.IntType}},
		Register:  true,
	}
	pages = &store.Table{
		Name:          "catalog",
		Comment:       "Where each bucket's blocks are. A page is replaced, never changed.",
		Partition:     block.AddressColumns,
		Clustering:    []store.Column{{Name: "bucket", Type: store.IntType}},
		Precompressed: true,
	}
	ledger = &store.Table{
		Name:          "ledger",
		Comment:       "What each attempt at a roll-up creates and replaces, so that one or the other is deleted later.",
		Partition:     []store.Column{{Name: "generation", Type: store.IntType}},
		Clustering:    []store.Column{{Name: "attempt", Type: store.TextType}, {Name: "entry", Type: store.IntType}},
		Precompressed: true,
	}

	// deletable are the tables whose partitions the roll-up deletes.
	deletable = append([]*store.Table{staged, directory, pages, ledger}, segmentTables[:]...)
)
