package archive

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/workloads/archive/internal/columnar"
)

// A scan holds at most parallelFiles files in memory, and twice as many batches of their records.
const parallelFiles = 4

// fileSource yields files, and stops at yield's first error.
type fileSource func(ctx context.Context, yield func(file) error) error

func listOf(files []file) fileSource {
	return func(_ context.Context, yield func(file) error) error {
		for _, f := range files {
			if err := yield(f); err != nil {
				return err
			}
		}
		return nil
	}
}

// scanner fetches and decodes files ahead of the goroutine that visits their records.
type scanner struct {
	storage
	wanted workload.Selection
	// Each channel has room for every batch.
	free, filled chan *columnar.Batch
}

// scan visits, from the caller's goroutine, the selected records of some files.
func (s storage) scan(ctx context.Context, files fileSource, wanted workload.Selection, visit func(*workload.Archived) error) error {
	const batches = 2 * parallelFiles
	sc := scanner{s, wanted, make(chan *columnar.Batch, batches), make(chan *columnar.Batch, batches)}
	for range batches {
		sc.free <- &columnar.Batch{}
	}
	ctx, cancel := context.WithCancel(ctx)
	decoded := make(chan error, 1)
	go func() {
		defer close(sc.filled)
		decoded <- sc.decodeAll(ctx, files)
	}()
	defer func() {
		cancel()
		for range sc.filled { // until the decoders have ended
		}
	}()
	for batch := range sc.filled {
		for i := range batch.Records {
			if err := visit(&batch.Records[i]); err != nil {
				return err
			}
		}
		sc.free <- batch
	}
	return <-decoded
}

func (s scanner) decodeAll(ctx context.Context, files fileSource) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + parallelFiles)
	group.Go(func() error {
		return files(ctx, func(f file) error {
			group.Go(func() error { return s.decode(ctx, f) })
			return ctx.Err()
		})
	})
	return group.Wait()
}

func (s scanner) decode(ctx context.Context, f file) error {
	data, err := s.get(ctx, f.content)
	if err != nil {
		return err
	}
	decoder, err := columnar.Open(data, s.wanted)
	if err != nil {
		return fmt.Errorf("%s: %w", f.content, err)
	}
	defer decoder.Close()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch := <-s.free:
			if err := decoder.Fill(batch); err != nil {
				return fmt.Errorf("%s: %w", f.content, err)
			}
			if len(batch.Records) == 0 {
				s.free <- batch
				return nil
			}
			s.filled <- batch
		}
	}
}
