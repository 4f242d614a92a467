// Package parallel works on the items of a list side by side.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls work with every item, from at most limit goroutines. The first error cancels the context of the others,
// and is returned once they have ended. Items that have not begun by then are left out. A panic goes on in the caller.
func Each[Item any](ctx context.Context, limit int, items []Item, work func(context.Context, Item) error) error {
	return Range(ctx, limit, len(items), func(ctx context.Context, i int) error { return work(ctx, items[i]) })
}

// Map is Each for work that has a result. It returns the results in the order of the items, or none after an error.
func Map[Item, Result any](ctx context.Context, limit int, items []Item, work func(context.Context, Item) (Result, error)) ([]Result, error) {
	results := make([]Result, len(items))
	err := Range(ctx, limit, len(items), func(ctx context.Context, i int) (err error) {
		results[i], err = work(ctx, items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Range is Each for the numbers below a count.
func Range(ctx context.Context, limit, count int, work func(context.Context, int) error) error {
	if count == 1 {
		return work(ctx, 0)
	}
	group, working := errgroup.WithContext(ctx)
	var taken atomic.Int64
	drain := func() error {
		for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
			if err := working.Err(); err != nil {
				return err
			}
			if err := work(working, i); err != nil {
				return err
			}
		}
		return nil
	}
	ends := make([]error, min(max(limit, 1), count)) // a goroutine for each item would have to grow its stack each time
	for i := range ends {
		group.Go(func() error {
			ends[i] = Catch(drain)
			return ends[i]
		})
	}
	first := group.Wait()
	for _, err := range ends {
		if errors.Is(err, ErrPanic) {
			panic(err)
		}
	}
	return first
}

// ErrPanic marks an error that Catch has made.
var ErrPanic = errors.New("panic")

// Catch turns a panic into an error that has its stack.
func Catch(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return run()
}
