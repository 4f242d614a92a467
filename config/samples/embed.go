// Package samples holds the example manifests.
package samples

import _ "embed"

// Publisher is publisher.yaml, which `widerow demo` runs.
//
//go:embed publisher.yaml
var Publisher []byte
