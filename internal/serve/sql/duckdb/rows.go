//go:build cgo && (linux || darwin) && (amd64 || arm64)

package duckdb

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql/process"
)

// batchBytes of rows end a response.
const batchBytes = 256 << 10

// result is a SELECT that streams. All its columns are text.
type result struct {
	statement api.PreparedStatement
	stream    api.Result
	columns   []datatype.Column
	chunk     api.DataChunk
	// The chunk's rows from next to size have yet to be sent.
	next, size api.IdxT
}

// prepare takes one SELECT, and nothing else.
func (e *engine) prepare(query string) (statement api.PreparedStatement, err error) {
	if api.Prepare(e.connection, query, &statement) != api.StateSuccess {
		err = errors.New(api.PrepareError(statement))
	} else if api.PreparedStatementType(statement) != api.StatementTypeSelect {
		err = errors.New("the statement is not a SELECT")
	}
	if err != nil {
		api.DestroyPrepare(&statement)
	}
	return statement, err
}

func columnsOf(statement api.PreparedStatement) (columns []datatype.Column) {
	for i := range api.PreparedStatementColumnCount(statement) {
		columns = append(columns, columnOf(api.PreparedStatementColumnName(statement, i), api.PreparedStatementColumnLogicalType(statement, i)))
	}
	return columns
}

func (e *engine) describe(query string) (response process.Response, _ error) {
	statement, err := e.prepare(query)
	if err != nil {
		return response, err
	}
	defer api.DestroyPrepare(&statement)
	for i := range api.NParams(statement) {
		response.Parameters = append(response.Parameters, columnOf(api.ParameterName(statement, i+1), api.ParamLogicalType(statement, i+1)))
	}
	response.Columns = columnsOf(statement)
	return response, nil
}

func (e *engine) query(query string, arguments []string) (response process.Response, err error) {
	r := &result{}
	if r.statement, err = e.prepare(query); err != nil {
		return response, err
	}
	r.columns = columnsOf(r.statement)
	// Only queries of one text have arguments.
	if len(arguments) == 0 {
		var texts []string
		for i, c := range r.columns {
			texts = append(texts, asText(fmt.Sprint("#", i+1), c))
		}
		api.DestroyPrepare(&r.statement)
		if r.statement, err = e.prepare("SELECT " + strings.Join(texts, ", ") + " FROM (" + query + ")"); err != nil {
			return response, err
		}
	} else {
		r.columns = []datatype.Column{{Type: datatype.Text}}
	}
	for i, argument := range arguments {
		api.BindVarcharLength(r.statement, api.IdxT(i+1), argument, api.IdxT(len(argument)))
	}
	if e.result = r; api.ExecutePreparedStreaming(r.statement, &r.stream) != api.StateSuccess {
		return response, errors.New(api.ResultError(&r.stream))
	}
	response, err = e.fetch()
	response.Columns = slices.Clone(r.columns)
	return response, err
}

func (e *engine) fetch() (response process.Response, _ error) {
	r := e.result
	for len(response.Cells) < batchBytes {
		if r.next < r.size {
			if response.Cells = r.appendRows(response.Cells); len(response.Cells) > process.MaxRowBytes {
				return response, fmt.Errorf(`{"exception_type":"Limit","exception_message":"a row has more than %d MiB; select less"}`, process.MaxRowBytes>>20)
			}
			continue
		}
		api.DestroyDataChunk(&r.chunk)
		if r.chunk = api.FetchChunk(r.stream); r.chunk.Ptr != nil {
			r.next, r.size = 0, api.DataChunkGetSize(r.chunk)
			continue
		}
		if failure := api.ResultError(&r.stream); failure != "" {
			return response, errors.New(failure)
		}
		response.Done = true
		break
	}
	return response, nil
}

// appendRows adds rows of the chunk, until there is a batch.
func (r *result) appendRows(cells process.Cells) process.Cells {
	values, validities := make([][]api.StringT, len(r.columns)), make([]unsafe.Pointer, len(r.columns))
	for i := range r.columns {
		vector := api.DataChunkGetVector(r.chunk, api.IdxT(i))
		values[i], validities[i] = unsafe.Slice((*api.StringT)(api.VectorGetData(vector)), r.size), api.VectorGetValidity(vector)
	}
	for ; r.next < r.size && len(cells) < batchBytes; r.next++ {
		for i, c := range r.columns {
			if validities[i] != nil && !api.ValidityMaskValueIsValid(validities[i], r.next) {
				cells = cells.AddNull()
			} else {
				cells = process.Add(cells, respell(api.StringTData(&values[i][r.next]), c))
			}
		}
	}
	return cells
}

func (e *engine) closeResult() {
	if r := e.result; r != nil {
		api.DestroyDataChunk(&r.chunk)
		api.DestroyResult(&r.stream)
		api.DestroyPrepare(&r.statement)
		e.result = nil
	}
}
