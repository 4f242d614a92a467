package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/widerow/widerow/internal/serve/sql"
)

const maxMessageBytes = 4 * sql.MaxStatementBytes

var errProtocol = &sql.Error{State: "08P01", Message: "the client sent a message that does not belong here, or one of more than 4 MiB"}

// connection is one client's.
type connection struct {
	*server
	// ctx ends with the connection.
	ctx    context.Context
	end    context.CancelFunc
	socket net.Conn
	input  *input
	output *bufio.Writer
	wire   *pgproto3.Backend

	number uint32
	secret [4]byte
	// running cancels the statement that the client waits for.
	running atomic.Pointer[context.CancelCauseFunc]

	session    *sql.Session
	statements map[string]*prepared
	portals    map[string]*portal
	// reported has the settings as the client was last told them.
	reported map[string]string
	// failed says that messages are skipped until the next Sync.
	failed bool
}

func (c *connection) converse() error {
	for {
		message, err := c.wire.Receive()
		if errors.As(err, new(*pgproto3.ExceededMaxBodyLenErr)) {
			return errProtocol
		} else if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.Terminate:
			return nil
		case *pgproto3.Sync:
			err = c.ready()
		case *pgproto3.Flush:
			err = c.flush()
		case *pgproto3.Query:
			c.report(c.query(m.String))
			err = c.ready()
		default:
			if !c.failed {
				c.report(c.handle(message))
				err = c.pass()
			}
		}
		if err != nil || c.ctx.Err() != nil {
			return err
		}
	}
}

func (c *connection) report(err error) {
	if err == nil {
		return
	}
	explained := sql.Explain(err)
	if strings.HasPrefix(string(explained.State), "XX") && c.ctx.Err() == nil {
		c.Logger.Error("a SQL statement failed", "error", err)
	}
	c.failed = true
	c.wire.Send(response("ERROR", explained))
	_ = c.flush() // the next read fails too
}

func response(severity string, err *sql.Error) *pgproto3.ErrorResponse {
	message := strings.ReplaceAll(err.Message, "\x00", "") // which would end it
	return &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: string(err.State), Message: message, Position: int32(err.Position)}
}

// announced are the settings that drivers expect to be told of.
var announced = []string{
	"server_version", "server_encoding", "client_encoding", "DateStyle", "IntervalStyle", "TimeZone", "integer_datetimes",
	"standard_conforming_strings", "application_name", "session_authorization", "is_superuser",
}

func (c *connection) ready() error {
	for _, name := range announced {
		value := c.session.Setting(strings.ToLower(name))
		if told, found := c.reported[name]; !found || told != value {
			c.reported[name] = value
			c.wire.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
	status := byte('T')
	if c.failed = false; !c.session.InTransaction {
		status = 'I'
		c.closePortals()
	}
	c.wire.Send(&pgproto3.ReadyForQuery{TxStatus: status})
	return c.flush()
}

// pass moves what has been sent to a buffer of a fixed size, which goes to the socket when it is full.
func (c *connection) pass() error { return c.wire.Flush() }

func (c *connection) flush() error { return errors.Join(c.pass(), c.output.Flush()) }

// patientWriter ends the connection of a client that does not read.
type patientWriter struct{ *connection }

func (w patientWriter) Write(data []byte) (written int, err error) {
	if err = w.socket.SetWriteDeadline(time.Now().Add(sql.StallTimeout)); err == nil {
		written, err = w.socket.Write(data)
	}
	if err != nil {
		w.end()
	}
	return written, err
}

// query answers the simple protocol, and stops at the first statement that fails.
func (c *connection) query(text string) error {
	statements := sql.Split(text)
	if len(statements) == 0 {
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
	}
	for _, statement := range statements {
		c.closePortal("")
		p := &portal{prepared: &prepared{text: statement}}
		c.portals[""] = p
		if err := c.start(p); err != nil {
			return err
		}
		if len(p.columns) > 0 {
			c.wire.Send(p.describe())
		}
		if err := cmp.Or(c.execute(p, 0), c.pass()); err != nil {
			return err
		}
	}
	return nil
}

// await lets a request to cancel, or the client's going away, end what it waits for. It returns the call that stops that.
func (c *connection) await(cancel context.CancelCauseFunc) (done func()) {
	c.running.Store(&cancel)
	stop := c.input.watch(c.end)
	return func() { stop(); c.running.Store(nil) }
}

// input is a socket that can be watched for its end between reads.
type input struct {
	socket net.Conn
	ahead  []byte
}

func (in *input) Read(into []byte) (int, error) {
	if len(in.ahead) == 0 {
		return in.socket.Read(into)
	}
	n := copy(into, in.ahead)
	in.ahead = in.ahead[n:]
	return n, nil
}

// watch calls gone if the client closes the connection, from a moment on and until the returned call.
func (in *input) watch(gone func()) (stop func()) {
	const after, maxAhead = 100 * time.Millisecond, 64 << 10
	ended := make(chan struct{})
	timer := time.AfterFunc(after, func() {
		defer close(ended)
		more, err := io.ReadAll(io.LimitReader(in.socket, int64(maxAhead-len(in.ahead))))
		if in.ahead = append(in.ahead, more...); len(in.ahead) < maxAhead && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone()
		}
	})
	return func() {
		if !timer.Stop() {
			_ = in.socket.SetReadDeadline(time.Now()) // on a closed socket, the read has ended
			<-ended
			_ = in.socket.SetReadDeadline(time.Time{})
		}
	}
}
