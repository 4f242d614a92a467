package layout_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/data/layout"
)

type counted struct {
	Edits int `json:"edits"`
	layout.Fixed
}

func TestEvolveChangesAllButTheFixedSettings(t *testing.T) {
	evolve := func(stored, zone string) (string, error) {
		next, err := layout.Evolve([]byte(stored), layout.Fingerprint{"zone": zone}, func(l *counted) error { l.Edits++; return nil })
		return string(next), err
	}
	const first, second = `{"format":1,"edits":1,"fixed":{"zone":"UTC"}}`, `{"format":1,"edits":2,"fixed":{"zone":"UTC"}}`
	for stored, want := range map[string]string{"": first, first: second} {
		if got, err := evolve(stored, "UTC"); got != want {
			t.Errorf("%q became %s (%v), want %s", stored, got, err, want)
		}
	}
	_, err := evolve(first, "")
	if misfit, found := errors.AsType[*layout.Misfit](err); !found || *misfit != (layout.Misfit{What: "zone", Stored: "UTC", Now: "unset"}) {
		t.Errorf("another zone gave %v", err)
	}
	if _, err := evolve(`{"format":2,"edits":[]}`, "UTC"); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("a later format gave %v", err)
	}
}
