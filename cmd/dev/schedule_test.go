package dev

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/widerow/widerow/internal/engine/workload"
)

func TestJobsRunOnTheirScheduleAndAfterAFailure(t *testing.T) {
	s, err := Storage{InMemory: true}.openStore(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	p := &generation{process: &process{Config: Config{Logger: slog.New(slog.DiscardHandler)}, store: s}}
	synctest.Test(t, func(t *testing.T) { // whose clock starts at midnight
		ctx, cancel := context.WithTimeout(t.Context(), 17*time.Minute)
		defer cancel()
		var ran string
		err := p.schedule(ctx, workload.Definition{}, workload.Job{Schedule: "*/5 * * * *", Run: func(context.Context, workload.Backend) error {
			ran += time.Now().UTC().Format("15:04 ")
			return errors.New("an outage")
		}})
		if err != nil || ran != "00:05 00:10 00:15 " {
			t.Errorf("it ran at %q, and ended with %v", ran, err)
		}
	})
}
