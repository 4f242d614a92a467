package store

import (
	"encoding/json"
	"fmt"
)

// CheckFormat refuses stored data in a format that this release does not know.
func CheckFormat(what string, found, known int) error {
	if found == known {
		return nil
	}
	return fmt.Errorf("a stored %s has format %d, and this release reads format %d; run the release that wrote it, or a later one",
		what, found, known)
}

// DecodeJSON reads a stored object over into, unless value is empty. format points to the object's own field,
// and starts as the format that this release knows.
func DecodeJSON[T any](what string, value []byte, into *T, format *int) error {
	if len(value) == 0 {
		return nil
	}
	known := *format
	err := json.Unmarshal(value, into) // reads on past a field of another type, which another format may well have
	if err == nil || *format != known {
		return CheckFormat(what, *format, known)
	}
	return fmt.Errorf("a stored %s: %w", what, err)
}
