// Package process runs DuckDB in a child process, and has the messages between the two. A statement that needs too much
// memory, never looks for an interrupt or crashes the engine then costs only that process.
package process

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/data/datatype"
)

// Operation is what a Request asks for.
type Operation int

// The operations.
const (
	// Open starts the database with the request's Settings. It comes first, and once.
	Open Operation = iota
	// Reset drops all that earlier requests have made, and an unfinished result.
	Reset
	// Execute runs statements that have no result.
	Execute
	// Append adds Cells to the table that SQL names, which has Width columns.
	Append
	// Describe gives the Columns and the Parameters of one SELECT.
	Describe
	// Query starts one SELECT with some Arguments, and gives its Columns and first Cells. Fetch gives the next Cells.
	Query
	Fetch
)

// Request is a message to the child.
type Request struct {
	Operation Operation
	Settings  Settings
	SQL       string
	Arguments []string
	Cells     Cells
	Width     int
}

// Settings bound what the engine may use.
type Settings struct {
	// MemoryBytes is what it plans with. Beyond that it spills up to SpillBytes to SpillFolder.
	MemoryBytes, SpillBytes int64
	SpillFolder             string
	// Folders are the only others that it may open files in.
	Folders []string
}

// ExitMemory is the status with which the child ends when it has outgrown its memory.
const ExitMemory = 3

// MaxRowBytes bounds a row of a result, as text.
const MaxRowBytes = 64 << 20

// Response is the answer to a Request.
type Response struct {
	// Error is DuckDB's, which is JSON after any prefix.
	Error               string
	Columns, Parameters []datatype.Column
	Cells               Cells
	// Done says that the result has no more.
	Done bool
}

// Cells are values as PostgreSQL spells them, row after row. An array is JSON.
type Cells []byte

// Add appends a value.
func Add[T string | []byte](c Cells, text T) Cells {
	return append(binary.AppendUvarint(c, uint64(len(text))+1), text...)
}

// AddNull appends a null.
func (c Cells) AddNull() Cells { return append(c, 0) }

// Cut returns the first value, which is nil for null, and the others.
func (c Cells) Cut() (value []byte, rest Cells) {
	length, read := binary.Uvarint(c)
	if length == 0 {
		return nil, c[read:]
	}
	end := read + int(length) - 1
	return c[read:end:end], c[end:]
}
