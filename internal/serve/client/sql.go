package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/widerow/widerow/internal/serve/protocol"
)

// SQL copies the answer to a statement to out as it comes, and tells of its warnings.
func (c *Client) SQL(ctx context.Context, asked protocol.SQLRequest, out io.Writer) error {
	return copyRows(ctx, c, protocol.SQLPath, asked, out)
}

// Analyze is SQL for a funnel or retention, by its path in package protocol.
func (c *Client) Analyze(ctx context.Context, path, archive string, asked protocol.Analysis, out io.Writer) error {
	return copyRows(ctx, c, path+url.PathEscape(archive), asked, out)
}

func copyRows[T protocol.SQLRequest | protocol.Analysis](ctx context.Context, c *Client, path string, asked T, out io.Writer) error {
	body, err := json.Marshal(asked)
	if err != nil {
		return errors.New("the statement is not UTF-8; save it as UTF-8")
	}
	answer, err := c.open(ctx, request{method: http.MethodPost, path: path, body: body})
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	for _, warning := range answer.Header.Values("Widerow-Warning") {
		_, message, _ := strings.Cut(warning, ": ")
		c.notify("warning: %s", message)
	}
	received := &tailReader{Reader: answer.Body}
	if _, err := io.Copy(out, received); received.failure == nil {
		return err
	}
	if at := bytes.LastIndex(received.last, []byte(protocol.LateError)); at >= 0 {
		return fmt.Errorf("the result is incomplete: %s", received.last[at+len(protocol.LateError):])
	}
	return fmt.Errorf("the result is incomplete, as the connection ended (%w); ask again", received.failure)
}

// tailReader keeps the last bytes that it has read, and why it failed.
type tailReader struct {
	io.Reader
	last    []byte
	failure error
}

func (r *tailReader) Read(into []byte) (int, error) {
	const kept = 4 << 10
	n, err := r.Reader.Read(into)
	r.last = append(r.last[max(len(r.last)-kept, 0):], into[max(n-kept, 0):n]...)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}
