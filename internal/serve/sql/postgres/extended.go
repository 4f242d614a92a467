package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql"
)

const (
	// A connection has up to maxStatements that are prepared, with maxPreparedBytes of text, and maxPortals.
	maxStatements, maxPreparedBytes, maxPortals = 10_000, 8 << 20, 16
	// flushBytes of rows go to the socket at once.
	flushBytes = 64 << 10
)

// prepared is a statement that has not been looked at until a client asks for its types, or runs it.
type prepared struct {
	text string
	// parameters has the OID of each, or zero.
	parameters []uint32
	described  bool
	columns    []datatype.Column
}

// portal is a statement with the values of its parameters.
type portal struct {
	*prepared
	values  []sql.Parameter
	formats []int16
	// The rest is set once it has started. Columns are those that the client expects.
	columns []datatype.Column
	result  *sql.Result
	cancel  context.CancelCauseFunc
}

func (c *connection) handle(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.parse(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return c.describeStatement(m.Name)
		}
		return c.withPortal(m.Name, func(p *portal) error { c.wire.Send(p.describe()); return nil })
	case *pgproto3.Execute:
		return c.withPortal(m.Portal, func(p *portal) error { return c.execute(p, int(m.MaxRows)) })
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			delete(c.statements, m.Name)
		} else {
			c.closePortal(m.Name)
		}
		c.wire.Send(&pgproto3.CloseComplete{})
		return nil
	}
	return errProtocol
}

func (c *connection) parse(m *pgproto3.Parse) error {
	statements := append(sql.Split(m.Query), "")
	if len(statements) > 2 {
		return &sql.Error{State: "42601", Message: "a prepared statement cannot hold several; send them one by one"}
	}
	delete(c.statements, m.Name)
	bytes := len(m.Query)
	for name, p := range c.statements {
		bytes += len(name) + len(p.text) + 4*len(p.parameters)
	}
	if len(c.statements) >= maxStatements || bytes > maxPreparedBytes {
		return &sql.Error{State: "54000", Message: fmt.Sprintf("a connection has up to %d prepared statements, of %d MiB in all; close some", maxStatements, maxPreparedBytes>>20)}
	}
	c.statements[m.Name] = &prepared{text: statements[0], parameters: slices.Clone(m.ParameterOIDs)}
	c.wire.Send(&pgproto3.ParseComplete{})
	return nil
}

func (c *connection) statement(name string) (*prepared, error) {
	if p := c.statements[name]; p != nil {
		return p, nil
	}
	return nil, &sql.Error{State: "26000", Message: fmt.Sprintf("there is no prepared statement %.80q; prepare it first", name)}
}

// infer finds the types of a statement's columns, and of the parameters that have none.
func (c *connection) infer(p *prepared) error {
	if p.described || p.text == "" || deallocation.MatchString(p.text) {
		return nil
	}
	var known []datatype.Column
	for _, oid := range p.parameters {
		known = append(known, columnOf(oid))
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	defer c.await(cancel)()
	columns, parameters, err := c.session.Describe(ctx, p.text, known)
	if err != nil {
		return err
	}
	p.columns, p.described = columns, true
	p.parameters = append(p.parameters, make([]uint32, len(parameters)-len(p.parameters))...)
	for i, oid := range p.parameters {
		if columnOf(oid).Type == datatype.Unknown {
			p.parameters[i] = oidOf(parameters[i])
		}
	}
	return nil
}

func (c *connection) describeStatement(name string) error {
	p, err := c.statement(name)
	if err == nil {
		err = c.infer(p)
	}
	if err != nil {
		return err
	}
	c.wire.Send(&pgproto3.ParameterDescription{ParameterOIDs: p.parameters})
	c.wire.Send((&portal{columns: p.columns}).describe())
	return nil
}

// formatOf reads a list that has none for text, one for all, or one for each.
func formatOf(formats []int16, i int) int16 {
	if len(formats) == 0 {
		return pgproto3.TextFormat
	}
	return formats[min(i, len(formats)-1)]
}

func (c *connection) bind(m *pgproto3.Bind) error {
	statement, err := c.statement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if c.closePortal(m.DestinationPortal); len(c.portals) >= maxPortals {
		return &sql.Error{State: "54000", Message: fmt.Sprintf("a connection has up to %d results open; close some, or end the transaction", maxPortals)}
	}
	p := &portal{prepared: statement, formats: slices.Clone(m.ResultFormatCodes)}
	for i, value := range m.Parameters {
		binary := formatOf(m.ParameterFormatCodes, i) == pgproto3.BinaryFormat
		oid := func() uint32 { return append(statement.parameters[min(i, len(statement.parameters)):], 0)[0] }
		if oid() == 0 && binary && value != nil {
			if err := c.infer(statement); err != nil {
				return err
			}
		}
		parameter, err := decodeParameter(oid(), binary, value)
		if err != nil {
			return &sql.Error{State: "22P02", Message: fmt.Sprintf("the parameter $%d cannot be read (%v); send it as text", i+1, err)}
		}
		p.values = append(p.values, parameter)
	}
	c.portals[m.DestinationPortal] = p
	c.wire.Send(&pgproto3.BindComplete{})
	return nil
}

func (c *connection) withPortal(name string, use func(*portal) error) error {
	p := c.portals[name]
	if p == nil {
		return &sql.Error{State: "34000", Message: fmt.Sprintf("there is no portal %.80q; to fetch in batches, do so inside a transaction", name)}
	}
	err := c.start(p)
	if err == nil {
		err = use(p)
	}
	if err != nil {
		c.closePortal(name)
	}
	return err
}

var deallocation = regexp.MustCompile(`(?is)^DEALLOCATE\s+(?:PREPARE\s+)?(.*)$`)

// start runs a portal's statement as far as its first rows, unless it has.
func (c *connection) start(p *portal) (err error) {
	if p.cancel != nil || p.text == "" || deallocation.MatchString(p.text) {
		return nil
	}
	var ctx context.Context
	ctx, p.cancel = context.WithCancelCause(c.ctx)
	defer c.await(p.cancel)()
	if p.result, err = c.session.Run(ctx, p.text, p.values...); err != nil {
		return err
	}
	if p.columns = p.result.Columns; p.described {
		if p.columns = p.prepared.columns; !slices.EqualFunc(p.columns, p.result.Columns, fits) {
			return &sql.Error{State: "0A000", Message: "cached plan must not change result type"} // as drivers know it
		}
	}
	for _, warning := range p.result.Warnings {
		notice := response("WARNING", &sql.Error{State: "01000", Message: warning.Message})
		notice.Detail = warning.Code
		c.wire.Send((*pgproto3.NoticeResponse)(notice))
	}
	return nil
}

// fits says whether a column's values can be sent as the type that a client was told.
func fits(told, found datatype.Column) bool {
	return told.Name == found.Name && (oidOf(told) == oidOf(found) || told.Type == datatype.Numeric && found.Type == datatype.Double)
}

func (p *portal) describe() pgproto3.BackendMessage {
	if len(p.columns) == 0 {
		return &pgproto3.NoData{}
	}
	description := &pgproto3.RowDescription{}
	for i, column := range p.columns {
		description.Fields = append(description.Fields, pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: oidOf(column), DataTypeSize: -1, TypeModifier: -1, Format: formatOf(p.formats, i),
		})
	}
	return description
}

// execute sends up to limit rows of a portal that has started, or all for zero.
func (c *connection) execute(p *portal, limit int) error {
	if p.result == nil || p.result.Tag != "" {
		c.complete(p)
		return nil
	}
	defer c.await(p.cancel)()
	encoder, message := newEncoder(p.columns, p.formats), &pgproto3.DataRow{}
	defer encoder.close()
	for rows := 0; limit == 0 || rows < limit; rows++ {
		row, err := p.result.Next()
		if errors.Is(err, io.EOF) {
			c.wire.Send(&pgproto3.CommandComplete{CommandTag: fmt.Append(nil, "SELECT ", rows)})
			return nil
		}
		if err == nil {
			message.Values, err = encoder.encode(row)
		}
		if err != nil {
			return err
		}
		c.wire.Send(message)
		if err := c.pass(); err != nil {
			return err
		}
	}
	c.wire.Send(&pgproto3.PortalSuspended{})
	return nil
}

// complete answers a statement that has no rows.
func (c *connection) complete(p *portal) {
	tag := "DEALLOCATE"
	switch match := deallocation.FindStringSubmatch(p.text); {
	case p.result != nil:
		tag = p.result.Tag
	case match == nil:
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
		return
	case strings.EqualFold(match[1], "ALL"):
		tag += " ALL"
	default:
		delete(c.statements, strings.Trim(match[1], `"`))
	}
	if strings.HasSuffix(tag, " ALL") {
		clear(c.statements)
	}
	c.wire.Send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

func (c *connection) closePortal(name string) {
	if p := c.portals[name]; p != nil && p.cancel != nil {
		if p.result != nil {
			p.result.Close()
		}
		p.cancel(nil)
	}
	delete(c.portals, name)
}

func (c *connection) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
