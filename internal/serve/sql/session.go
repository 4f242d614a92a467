package sql

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql/process"
)

// MaxStatementBytes bounds a statement's text, and each of its parameters.
const MaxStatementBytes = 1 << 20

// Session is one client's settings. It is not safe for concurrent use.
type Session struct {
	engine *Engine
	// authorize is asked before each statement, so a token that is withdrawn stops working at once.
	authorize func() (Access, error)
	// The settings are those that the client started with, that it has set since, and that it has set for its transaction.
	initial, set, local map[string]string
	// InTransaction is only for the client's sake: each statement sees what is committed when it reads a table.
	InTransaction bool
	// running counts its statements that hold a slot.
	running int
}

// NewSession returns one with the default settings.
func (e *Engine) NewSession(authorize func() (Access, error)) *Session {
	return &Session{engine: e, authorize: authorize, initial: map[string]string{}, set: map[string]string{}, local: map[string]string{}}
}

// Parameter is the value of $1, $2 and so on, as PostgreSQL spells it. Nil is null.
type Parameter struct {
	datatype.Column
	Value []byte
}

// command is a statement that the session answers itself.
type command struct {
	pattern *regexp.Regexp
	// query, if set, returns a SELECT that stands for it.
	query func(s *Session, match []string) (string, error)
	// run returns its tag.
	run func(s *Session, match []string) (string, error)
}

func pattern(text string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(?:` + strings.ReplaceAll(text, " ", `\s+`) + `)$`)
}

func tagged(tag string) func(*Session, []string) (string, error) {
	return func(*Session, []string) (string, error) { return tag, nil }
}

func (s *Session) endTransaction(tag string) (string, error) {
	s.InTransaction = false
	clear(s.local)
	return tag, nil
}

var commands = []command{
	{pattern: pattern(`(?:BEGIN|START TRANSACTION)\b.*`), run: func(s *Session, _ []string) (string, error) { s.InTransaction = true; return "BEGIN", nil }},
	{pattern: pattern(`ROLLBACK (?:\w+ )?TO .*`), run: tagged("ROLLBACK")},
	{pattern: pattern(`(?:ROLLBACK|ABORT)\b.*`), run: func(s *Session, _ []string) (string, error) { return s.endTransaction("ROLLBACK") }},
	{pattern: pattern(`(?:COMMIT|END)\b.*`), run: func(s *Session, _ []string) (string, error) { return s.endTransaction("COMMIT") }},
	{pattern: pattern(`SAVEPOINT .*`), run: tagged("SAVEPOINT")},
	{pattern: pattern(`RELEASE .*`), run: tagged("RELEASE")},
	{pattern: pattern(`SET (?:SESSION CHARACTERISTICS AS )?TRANSACTION .*`), run: tagged("SET")},
	{pattern: pattern(`SET (?:(LOCAL) |SESSION )?(TIME ZONE|[\w.]+|"[\w.]+")(?:\s*=\s*| TO | )(.*)`), run: func(s *Session, m []string) (string, error) {
		return "SET", s.change(m[2], m[3], m[1] != "")
	}},
	{pattern: pattern(`RESET ALL`), run: func(s *Session, _ []string) (string, error) { clear(s.set); return "RESET", nil }},
	{pattern: pattern(`DISCARD ALL`), run: func(s *Session, _ []string) (string, error) { clear(s.set); return "DISCARD ALL", nil }},
	{pattern: pattern(`RESET (.*)`), run: func(s *Session, m []string) (string, error) { return "RESET", s.change(m[1], "DEFAULT", false) }},
	{pattern: pattern(`SHOW TABLES`), query: func(*Session, []string) (string, error) {
		return "SELECT table_schema AS schema, table_name AS name FROM information_schema.tables ORDER BY ALL", nil
	}},
	{pattern: pattern(`SHOW ALL`), query: func(*Session, []string) (string, error) {
		return "SELECT name, setting FROM pg_settings ORDER BY ALL", nil
	}},
	{pattern: pattern(`SHOW (.*)`), query: func(s *Session, m []string) (string, error) { return s.show(m[1]) }},
	{pattern: pattern(`(?:DECLARE|PREPARE|LISTEN) .*`), run: func(*Session, []string) (string, error) {
		return "", failure(unsupported, "there is no DECLARE, PREPARE or LISTEN; use your driver's parameters and fetch size")
	}},
}

var explainPattern = pattern(`EXPLAIN (.*)`)

// interpret returns the SELECT that a statement stands for, or else what runs it.
func (s *Session) interpret(text string) (query string, run func() (tag string, _ error), err error) {
	if len(text) > MaxStatementBytes {
		return "", nil, failure(limitExceeded, "the statement has more than %d bytes; shorten it", MaxStatementBytes)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", nil, failure("22021", "the statement is not UTF-8, or has a zero byte; send it as UTF-8")
	}
	for _, c := range commands {
		if match := c.pattern.FindStringSubmatch(text); match != nil && c.query != nil {
			query, err = c.query(s, match)
			return query, nil, err
		} else if match != nil {
			return "", func() (string, error) { return c.run(s, match) }, nil
		}
	}
	return text, nil, nil
}

var explainColumns = []datatype.Column{{Name: "QUERY PLAN", Type: datatype.Text}}

// Describe returns the columns of one statement, and the types of its parameters, of which some may be known already.
func (s *Session) Describe(ctx context.Context, text string, known []datatype.Column) (columns, parameters []datatype.Column, _ error) {
	query, run, err := s.interpret(text)
	if err != nil || run != nil {
		return nil, known, err
	}
	explained := explainPattern.FindStringSubmatch(query)
	if explained != nil {
		query = explained[1]
	}
	st, err := s.begin(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer st.end()
	if columns, parameters, err = st.describe(st.ctx, query, known); explained != nil {
		columns = explainColumns
	}
	return columns, parameters, s.engine.explain(st.ctx, err)
}

// Run starts one statement. Its result must be closed, and ends with ctx. Every error is an *Error.
func (s *Session) Run(ctx context.Context, text string, parameters ...Parameter) (*Result, error) {
	query, run, err := s.interpret(text)
	if err != nil {
		return nil, err
	}
	if run != nil {
		tag, err := run()
		return &Result{Tag: tag, rows: process.RowsOf(nil, nil)}, err
	}
	st, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{statement: st}
	if explained := explainPattern.FindStringSubmatch(query); explained != nil {
		result.rows, err = st.explain(st.ctx, explained[1], parameters)
	} else {
		result.rows, err = st.run(st.ctx, query, parameters)
	}
	if err != nil {
		defer st.end()
		return nil, s.engine.explain(st.ctx, err)
	}
	result.Columns, result.Warnings = result.rows.Columns, st.warnings
	result.await()
	return result, nil
}

// tenant is the one that the token or the session names, if either does.
func (s *Session) tenant(access Access) (string, error) {
	named := s.Setting(tenantSetting)
	if access.Tenant != "" && cmp.Or(named, access.Tenant) != access.Tenant {
		return "", failure(forbidden, "the token is only for tenant %q; name no other, or use another token", access.Tenant)
	}
	return cmp.Or(access.Tenant, named), nil
}
