package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrClockSkew marks a machine whose clock is far from the store's.
var ErrClockSkew = errors.New("synchronize them with NTP")

// maxClockSkew is small because clocks give write timestamps, and decide what has expired.
const maxClockSkew = time.Minute

// CheckClock fails with ErrClockSkew if this machine's clock is far from the store's.
func CheckClock(ctx context.Context, s Store) error {
	before := time.Now()
	stored, err := s.Now(ctx)
	if err != nil {
		return err
	}
	if skew := max(before.Sub(stored), time.Until(stored)); skew > maxClockSkew {
		return fmt.Errorf("this machine's clock is %v from the store's, and the limit is %v; %w", skew.Round(time.Second), maxClockSkew, ErrClockSkew)
	}
	return nil
}
