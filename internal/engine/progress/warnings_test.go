package progress_test

import (
	"testing"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/progress"
	"github.com/widerow/widerow/internal/engine/workload"
)

func TestOnlyRecentEventsDecideAWarning(t *testing.T) {
	schema, err := event.NewSchema(v1alpha1.EventStreamSpec{TimeField: "timestamp", TimeFormat: "auto", MaxClockSkew: "1h", DedupWindow: "1h"})
	if err != nil {
		t.Fatal(err)
	}
	schema.Field("total")
	snapshot, start := checkpoint.Snapshot{}, unix.MillisOf(time.Now())
	for _, step := range []struct {
		partition               int32
		hours, events, rejected int
		had                     bool
		want                    string
	}{
		{0, 0, 10, 0, false, "absentField"},
		{1, 1, 10, 0, true, ""},
		{1, 24, 10, 0, false, ""},
		{1, 26, 10, 0, false, "absentField"},
		{1, 27, 1_000_000, 0, true, ""},
		{1, 27, 600, 600, true, "mostlyRejected"},
		{1, 27, 200, 0, true, ""},
		{0, 28, 1_000_000, 900_000, true, "mostlyRejected"},
		{1, 53, 1, 0, true, ""},
	} {
		writer := checkpoint.WriterOf("events", step.partition)
		c := snapshot[writer]
		c.Recent = c.Recent.Add(start.Add(time.Duration(step.hours)*time.Hour), step.events, step.rejected, map[string]bool{"total": step.had})
		snapshot[writer] = c
		got := ""
		for _, warning := range progress.Warnings(snapshot, []workload.Input{{Name: "events", Schema: schema}}) {
			got += warning.Code
		}
		if got != step.want {
			t.Errorf("after %+v the warnings are %q", step, got)
		}
	}
}
