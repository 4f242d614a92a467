package worker

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/cenkalti/backoff/v5"

	"github.com/widerow/widerow/internal/engine/workload"
)

func TestNoErrorEndsTheRetries(t *testing.T) {
	w, attempts := &worker{metrics: newMetrics(workload.Definition{Kind: "test", Name: t.Name()})}, 0
	w.retry(t.Context(), slog.New(slog.DiscardHandler), func() error {
		attempts++
		if attempts < 3 {
			return backoff.Permanent(errors.New("a callee's own retries are over"))
		}
		return nil
	})
	if attempts != 3 {
		t.Errorf("there were %d attempts, want 3", attempts)
	}
}
