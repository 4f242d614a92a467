package manifest_test

import (
	"strings"
	"testing"

	"github.com/widerow/widerow/workloads"

	"github.com/widerow/widerow/config/samples"
	"github.com/widerow/widerow/internal/engine/manifest"
)

// FuzzManifests reaches every kind's compiler, and so paths, durations, schedules and expressions.
func FuzzManifests(f *testing.F) {
	f.Add(samples.Publisher)
	f.Add([]byte("kind: List\nitems: [&a {apiVersion: widerow.dev/v1alpha1, kind: EventStream, metadata: {name: a}}, *a]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := manifest.Parse("fuzzed.yaml", text)
		if err == nil {
			_, err = set.Catalog(workloads.Kinds())
		}
		if err != nil && !strings.HasPrefix(err.Error(), "fuzzed.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
