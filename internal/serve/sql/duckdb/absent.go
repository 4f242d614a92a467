//go:build !(cgo && (linux || darwin) && (amd64 || arm64))

package duckdb

import (
	"errors"
	"io"
)

// Missing says why this build cannot run SQL.
var Missing = errors.New("this build of widerow has no SQL, which needs cgo; use the image, " +
	"or build it on Linux or macOS with a C++ compiler and CGO_ENABLED=1")

// Serve returns Missing.
func Serve(io.Reader, io.Writer) error { return Missing }
