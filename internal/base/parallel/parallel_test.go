package parallel_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/base/parallel"
)

func TestMapKeepsTheOrderAndTheLimit(t *testing.T) {
	var running atomic.Int64
	got, err := parallel.Map(t.Context(), 2, []int{1, 2, 3, 4, 5}, func(_ context.Context, n int) (int, error) {
		defer running.Add(-1)
		if running.Add(1) > 2 {
			return 0, errors.New("too many at once")
		}
		time.Sleep(time.Millisecond)
		return n * n, nil
	})
	if err != nil || !slices.Equal(got, []int{1, 4, 9, 16, 25}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWorkThatIsLeftOutIsAnError(t *testing.T) {
	failure := errors.New("a failure")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for want, work := range map[error]func() error{failure: func() error { return failure }, context.Canceled: func() error { cancel(); return nil }} {
		parent, begun := t.Context(), 0
		if errors.Is(want, context.Canceled) {
			parent = ctx
		}
		err := parallel.Range(parent, 1, 100, func(context.Context, int) error { begun++; return work() })
		if !errors.Is(err, want) || begun > 2 {
			t.Errorf("got %v after %d items, want %v", err, begun, want)
		}
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	err := parallel.Catch(func() error {
		_ = parallel.Range(t.Context(), 2, 4, func(context.Context, int) error { panic("a bug") })
		return nil
	})
	if !errors.Is(err, parallel.ErrPanic) || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
}

func TestAPanicIsNotHiddenByAnEarlierError(t *testing.T) {
	begun := make(chan struct{})
	err := parallel.Catch(func() error {
		return parallel.Range(t.Context(), 2, 2, func(ctx context.Context, i int) error {
			if i == 0 {
				<-begun
				return errors.New("a failure")
			}
			close(begun)
			<-ctx.Done()
			panic("a bug")
		})
	})
	if !errors.Is(err, parallel.ErrPanic) {
		t.Errorf("got %v", err)
	}
}
