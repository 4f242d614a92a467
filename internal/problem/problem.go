// Package problem holds the errors that the HTTP API shows to people, as RFC 9457 problems.
package problem

import (
	"fmt"
	"net/http"
)

// Problem is an error with an HTTP status. Its detail names the cause and the remedy.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// New returns a problem with a status and a formatted detail.
func New(status int, format string, args ...any) error {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// BadRequest returns a problem with status 400.
func BadRequest(format string, args ...any) error {
	return New(http.StatusBadRequest, format, args...)
}
