package adapter

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/widerow/widerow/internal/base/problem"
)

// Body reads a body that may be gzipped, and has at most so many bytes once it is not. It calls charge with the size
// of each piece, and stops at the first problem that this returns.
func Body(r *http.Request, limit int, charge func(bytes int) error) (body []byte, err error) {
	zipped, err := isGzipped(r)
	if err != nil {
		return nil, err
	}
	var content io.Reader = r.Body
	if zipped {
		content, err = gzip.NewReader(r.Body)
	}
	if err == nil {
		body, err = io.ReadAll(io.TeeReader(io.LimitReader(content, int64(limit)+1), charger(charge)))
	}
	if refusal, refused := errors.AsType[*problem.Error](err); refused {
		return nil, refusal
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || len(body) > limit {
		return nil, problem.TooLarge.Errorf("the body has more than %d bytes; send less at once", limit)
	}
	if err != nil {
		return nil, problem.Invalid.Errorf("the body could not be read (%v); check its Content-Encoding, and send it again", err)
	}
	return body, nil
}

// isGzipped reads a request's Content-Encoding, and refuses any other.
func isGzipped(r *http.Request) (bool, error) {
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	default:
		return false, problem.Unsupported.Errorf("Content-Encoding is %.40q; send the body plain, or with gzip", coding)
	}
}

type charger func(bytes int) error

func (c charger) Write(piece []byte) (int, error) { return len(piece), c(len(piece)) }

// Text is Body for text, which may start with a byte order mark.
func Text(r *http.Request, limit int) ([]byte, error) {
	body, err := Body(r, limit, func(int) error { return nil })
	if err != nil {
		return nil, err
	}
	return AsText(body)
}

// AsText gives a body in UTF-8, without its byte order mark.
func AsText(body []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return text, err
}
