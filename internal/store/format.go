package store

import "fmt"

// CheckFormat refuses stored data in a format that this release does not know.
func CheckFormat(what string, found, known int) error {
	if found == known {
		return nil
	}
	return fmt.Errorf("a stored %s has format %d, and this release reads format %d; run the release that wrote it, or a later one",
		what, found, known)
}
