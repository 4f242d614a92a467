package sql

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/serve/sql/process"
)

// StallTimeout is how long a client may take over a batch of rows, while its statement holds a slot.
const StallTimeout = time.Minute

var errStalled = failure(cancelled, "the statement was ended, as its client fetched no rows for %s; read them sooner", StallTimeout)

// Result is a statement's rows, which are worked out as they are read.
type Result struct {
	// Columns is empty for a statement that has only a Tag.
	Columns  []datatype.Column
	Tag      string
	Warnings []query.Warning

	rows *process.Rows
	// statement is nil once it has ended.
	statement *statement
}

// Next returns a row, whose values are as PostgreSQL spells them with nil for null, or io.EOF.
func (r *Result) Next() ([][]byte, error) {
	s := r.statement
	if r.rows.Buffered() {
		return r.rows.Next(context.Background())
	}
	if s == nil {
		return nil, io.ErrClosedPipe
	}
	s.limit(s.session.timeout(), s.timedOut)
	row, err := r.rows.Next(s.ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		defer r.Close()
		return nil, s.session.engine.explain(s.ctx, err)
	}
	r.await()
	return row, err
}

// await gives the client time for the rows that have been fetched.
func (r *Result) await() {
	if r.rows.Fetched() {
		r.Close()
	} else {
		r.statement.limit(StallTimeout, errStalled)
	}
}

// Close ends the statement. Rows that were fetched can still be read.
func (r *Result) Close() {
	if r.statement != nil {
		r.statement.end()
		r.statement = nil
	}
}
