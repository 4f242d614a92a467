package process

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"github.com/widerow/widerow/internal/data/datatype"
)

// ErrMemory says that a statement took more than its process may have.
var ErrMemory = errors.New("the SQL engine ran out of memory")

// Failure is an error that DuckDB has reported. The process can go on.
type Failure struct{ Report string }

func (f *Failure) Error() string { return f.Report }

// Process is a running child. Only Stop is safe for concurrent use.
type Process struct {
	command   *exec.Cmd
	input     *bufio.Writer
	requests  *gob.Encoder
	responses *gob.Decoder
	stderr    bytes.Buffer
	stop      func()
	broken    bool
}

// Start runs a command that calls duckdb.Serve.
func Start(ctx context.Context, command []string, settings Settings) (*Process, error) {
	p := &Process{command: exec.Command(command[0], command[1:]...)}
	p.command.Stderr = &p.stderr
	input, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("starting the SQL engine: %w", err)
	}
	p.input = bufio.NewWriter(input)
	p.requests, p.responses = gob.NewEncoder(p.input), gob.NewDecoder(output)
	p.stop = sync.OnceFunc(func() {
		_ = p.command.Process.Kill() // it may have ended
		_ = p.command.Wait()
	})
	if _, err := p.call(ctx, Request{Operation: Open, Settings: settings}); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// Stop ends the process, whatever it is doing.
func (p *Process) Stop() { p.stop() }

// call stops the process if ctx ends first.
func (p *Process) call(ctx context.Context, request Request) (response Response, err error) {
	if ctx.Err() != nil {
		return response, context.Cause(ctx)
	}
	if p.broken {
		return response, io.ErrClosedPipe
	}
	spare := context.AfterFunc(ctx, p.Stop)
	if err = errors.Join(p.requests.Encode(request), p.input.Flush()); err == nil {
		err = p.responses.Decode(&response)
	}
	switch p.broken = !spare() || err != nil; {
	case p.broken && ctx.Err() != nil:
		return response, context.Cause(ctx)
	case p.broken:
		if p.Stop(); p.command.ProcessState.ExitCode() == ExitMemory {
			return response, ErrMemory
		}
		return response, fmt.Errorf("the SQL engine ended (%v): %.300s", p.command.ProcessState, bytes.TrimSpace(p.stderr.Bytes()))
	case response.Error != "":
		return response, &Failure{response.Error}
	}
	return response, nil
}

// Reset makes the process as it was after Start. After an error it is of no more use.
func (p *Process) Reset(ctx context.Context) error {
	_, err := p.call(ctx, Request{Operation: Reset})
	return err
}

// Execute runs statements that have no result.
func (p *Process) Execute(ctx context.Context, statements string) error {
	_, err := p.call(ctx, Request{Operation: Execute, SQL: statements})
	return err
}

// Append adds rows to a table with so many columns, whose types they are cast to.
func (p *Process) Append(ctx context.Context, table string, width int, cells Cells) error {
	_, err := p.call(ctx, Request{Operation: Append, SQL: table, Width: width, Cells: cells})
	return err
}

// Describe returns the columns and the parameters of a SELECT. A parameter's name is its number, and its type may be Unknown.
func (p *Process) Describe(ctx context.Context, query string) (columns, parameters []datatype.Column, _ error) {
	response, err := p.call(ctx, Request{Operation: Describe, SQL: query})
	return response.Columns, response.Parameters, err
}

// Query starts a SELECT. Its rows are valid until the process is next called.
func (p *Process) Query(ctx context.Context, query string, arguments ...string) (*Rows, error) {
	response, err := p.call(ctx, Request{Operation: Query, SQL: query, Arguments: arguments})
	return &Rows{Columns: response.Columns, process: p, cells: response.Cells, done: response.Done}, err
}

// Rows is a result that is fetched as it is read.
type Rows struct {
	Columns []datatype.Column

	process *Process
	cells   Cells
	done    bool
	row     [][]byte
}

// Buffered says that Next will not wait for the process.
func (r *Rows) Buffered() bool { return len(r.cells) > 0 || r.done }

// Fetched says that the process is no longer needed.
func (r *Rows) Fetched() bool { return r.done }

// Next returns a row, in which null is nil, or io.EOF. The next call reuses the row, but not its values.
func (r *Rows) Next(ctx context.Context) ([][]byte, error) {
	for len(r.cells) == 0 {
		if r.done {
			return nil, io.EOF
		}
		response, err := r.process.call(ctx, Request{Operation: Fetch})
		if err != nil {
			return nil, err
		}
		r.cells, r.done = response.Cells, response.Done
	}
	r.row = r.row[:0]
	for range r.Columns {
		var value []byte
		value, r.cells = r.cells.Cut()
		r.row = append(r.row, value)
	}
	return r.row, nil
}

// RowsOf returns a result that needs no process.
func RowsOf(columns []datatype.Column, cells Cells) *Rows {
	return &Rows{Columns: columns, cells: cells, done: true}
}
