// Package transcode turns Avro and Protobuf values into the JSON events that they stand for.
package transcode

import (
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/data/event"
)

// maxDepth is that of an event.
const maxDepth = 128

// maxSchemaDepth leaves room for an event's depth, at four levels of a schema's JSON for each.
const maxSchemaDepth = 4 * maxDepth

var (
	// ErrLimit marks a value that is well formed, as far as it was read, and cannot be an event.
	ErrLimit = errors.New("it is past a limit")

	errTooLarge = fmt.Errorf("%w of %d bytes as JSON; split it or leave fields out", ErrLimit, event.MaxBytes)
	errTooDeep  = fmt.Errorf("%w of %d levels of nesting; flatten it", ErrLimit, maxDepth)

	errSchemaTooDeep = fmt.Errorf("it is nested more than %d levels deep", maxSchemaDepth)
)

// Format reads the values of one schema. It is safe for concurrent use.
type Format interface {
	// AppendJSON appends a value's JSON to an empty dst. Its work and memory are bounded by the limits of an event.
	AppendJSON(dst, value []byte) ([]byte, error)
}

// Import is a schema that another refers to by name.
type Import struct{ Name, Text string }

// JSON is the Format of any JSON Schema. Values are not checked against it.
type JSON struct{}

// AppendJSON implements Format.
func (JSON) AppendJSON(dst, value []byte) ([]byte, error) {
	if len(value) > event.MaxBytes {
		return dst, errTooLarge
	}
	return append(dst, value...), nil
}
