package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/engine/checkpoint"
	"github.com/widerow/widerow/internal/engine/workload"
)

// view is the files that hold the committed records within some spans. Each such record is in one of them.
type view struct {
	storage
	spans calendar.Spans
	root  *root
}

func openView(ctx context.Context, backend workload.Backend, spans calendar.Spans) (view, error) {
	r, err := loadRoot(ctx, backend.Keyspace)
	return view{storageOf(backend), spans, r}, err
}

// Read implements workload.Archive.
func (a *Archive) Read(ctx context.Context, backend workload.Backend, wanted workload.Selection, visit func(*workload.Archived) error) error {
	v, err := openView(ctx, backend, wanted.Spans)
	if err != nil {
		return err
	}
	return v.explain(ctx, v.scan(ctx, v.files, wanted, func(record *workload.Archived) error {
		record.Duplicate = record.Duplicate && record.Arrival >= a.idsSince
		return visit(record)
	}))
}

// files yields first those that a merge will soonest replace: the staged ones, and then the smallest.
func (v view) files(ctx context.Context, yield func(file) error) error {
	merged, err := v.merged(ctx)
	if err != nil {
		return err
	}
	if err := v.staged(ctx, yield); err != nil {
		return err
	}
	return listOf(merged)(ctx, yield)
}

// staged loads the checkpoints after the root, so they have all that it covers.
func (v view) staged(ctx context.Context, yield func(file) error) error {
	snapshot, err := checkpoint.Load(ctx, v.keyspace)
	if err != nil {
		return err
	}
	windows, err := uncoveredBy(v.root, snapshot)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(windows, parallelRequests) {
		staged, err := parallel.Map(ctx, parallelRequests, some, func(ctx context.Context, u uncovered) ([]file, error) {
			return u.read(ctx, v.keyspace, func(f file) bool { return f.overlaps(v.spans) })
		})
		if err != nil {
			return err
		}
		if err := listOf(slices.Concat(staged...))(ctx, yield); err != nil {
			return err
		}
	}
	return nil
}

func (v view) merged(ctx context.Context) ([]file, error) {
	pages := slices.DeleteFunc(slices.Clone(v.root.Pages), func(p page) bool { return !v.spans.Overlaps(p.span()) })
	listed, err := parallel.Map(ctx, parallelRequests, pages, func(ctx context.Context, p page) ([]file, error) {
		files, err := p.read(ctx, v.storage)
		return slices.DeleteFunc(files, func(f file) bool { return !f.overlaps(v.spans) }), err
	})
	files := slices.Concat(listed...)
	slices.SortFunc(files, bySize)
	return files, err
}

// bySize compares merged files.
func bySize(a, b file) int { return cmp.Compare(a.days[0].Bytes, b.days[0].Bytes) }

// explain gives a cause and a remedy to an errGone.
func (v view) explain(ctx context.Context, err error) error {
	if !errors.Is(err, errGone) {
		return err
	}
	current, loadErr := v.root.isCurrent(ctx, v.keyspace)
	if loadErr != nil {
		return loadErr
	}
	if current {
		return lost(err)
	}
	return problem.Unavailable.Errorf("%v, as the archive was merged while it was read; try again, or raise its spec.merge.gracePeriod", err)
}

// lost explains an errGone under a root that is still current.
func lost(err error) error {
	return fmt.Errorf("%w from the archive, and no merge has replaced it; restore it from a backup, or, if the Backend's spec.s3 "+
		"has changed, change it back or copy the objects over", err)
}
