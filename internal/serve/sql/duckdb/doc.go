// Package duckdb is the child of package process. It is the only one that needs cgo, and only commands import it.
package duckdb
