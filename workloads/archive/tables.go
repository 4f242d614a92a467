package archive

import "github.com/widerow/widerow/internal/storage/store"

var (
	contents = &store.Table{
		Name:          "files",
		Comment:       "Parquet files and pages of their catalog, in chunks. A partition is one flush's files, one merged file or one page.",
		Partition:     []store.Column{{Name: "owner", Type: store.TextType}, {Name: "serial", Type: store.IntType}},
		Clustering:    []store.Column{{Name: "file", Type: store.IntType}, {Name: "chunk", Type: store.IntType}},
		Precompressed: true,
	}
	directory = &store.Table{
		Name:          "flushes",
		Comment:       "The files of each flush.",
		Partition:     []store.Column{{Name: "writer", Type: store.TextType}, {Name: "window", Type: store.IntType}},
		Clustering:    []store.Column{{Name: "flush", Type: store.IntType}, {Name: "version", Type: store.IntType}},
		Precompressed: true,
	}
	roots = &store.Table{
		Name:      "root",
		Comment:   "How far the merged files cover each writer, and the pages of their catalog. Changed only by compare-and-set.",
		Partition: []store.Column{{Name: "root", Type: store.IntType}},
		Register:  true,
	}
	fields = &store.Table{
		Name:       "fields",
		Comment:    "The sorts of value that each field has had in the merged files, for each tenant and for all.",
		Partition:  []store.Column{{Name: "list", Type: store.IntType}, {Name: "tenant", Type: store.TextType}},
		Clustering: []store.Column{{Name: "name", Type: store.TextType}, {Name: "derivation", Type: store.IntType}, {Name: "kinds", Type: store.IntType}},
	}
	ledger = &store.Table{
		Name:          "ledger",
		Comment:       "What each attempt at a merge creates and replaces, so that one or the other is deleted later.",
		Partition:     []store.Column{{Name: "generation", Type: store.IntType}},
		Clustering:    []store.Column{{Name: "attempt", Type: store.TextType}, {Name: "entry", Type: store.IntType}},
		Precompressed: true,
	}
)
