package retention_test

import (
	"testing"
	"time"

	"github.com/widerow/widerow/internal/data/retention"
)

func TestATTLOutlastsTheHorizon(t *testing.T) {
	now := time.Date(2024, 3, 9, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		policy    retention.Policy
		age, want time.Duration
		expired   bool
	}{
		{retention.Policy(time.Hour), 20 * time.Minute, 40*time.Minute + time.Second, false},
		{retention.Policy(time.Hour), 2 * time.Hour, time.Second, true}, // zero would be for ever
		{0, 200 * 365 * 24 * time.Hour, 0, false},
	} {
		of := now.Add(-c.age)
		if got, expired := c.policy.TTL(of, now), of.Before(c.policy.Horizon(now)); got != c.want || expired != c.expired {
			t.Errorf("%+v: the TTL is %v, and expired is %v", c, got, expired)
		}
	}
}
