package identity

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/erasure"
	"github.com/widerow/widerow/internal/event"
	"github.com/widerow/widerow/internal/store"
	"github.com/widerow/widerow/internal/workload"
)

const (
	parallelFolds = 4
	// appendsAtOnce bounds the mutations in memory, which are several times the size of their halves.
	appendsAtOnce = 1024
	// tidyWeight is what a request to tidy counts as held, which bounds the folds of one flush.
	tidyWeight = 4 << 10
	// foldedRows is how many rows are worth folding even if they hold no repeat.
	foldedRows = 8
)

// owner is the second stage, and the only writer of its nodes. It remembers nothing from one flush to the next.
type owner struct {
	*graph
	keyspace store.Keyspace
	halves   []half
	// tidy holds the nodes that must be folded, each with the marker that its neighbours have been told of.
	tidy map[node]int64
	held int
}

func (o *owner) Apply(_ context.Context, ev *event.Event) error {
	return readMessages(ev.Raw,
		func(h half) { o.halves, o.held = append(o.halves, h), o.held+h.held() },
		func(n node, told int64) { o.tidy[n], o.held = max(o.tidy[n], told), o.held+tidyWeight })
}

func (o *owner) Held() int { return o.held }

func (o *owner) Flush(ctx context.Context, f *workload.Flush) error {
	if o.held == 0 {
		return nil
	}
	index, err := erasure.Load(ctx, o.keyspace)
	if err != nil {
		return err
	}
	w := &writing{owner: o, flush: f, index: index, began: o.now(), out: o.newPost()}
	if err := w.run(ctx); err != nil {
		return err
	}
	f.Stages, f.Emitted = append(f.Stages, w.appended), append(f.Emitted, w.out.records...)
	o.halves, o.tidy, o.held = nil, map[node]int64{}, 0
	return nil
}

// writing is one flush of an owner.
type writing struct {
	*owner
	flush *workload.Flush
	index *erasure.Index
	began time.Time

	// mu guards what follows while folds run.
	mu       sync.Mutex
	appended []store.Mutation
	out      *post
}

func (w *writing) run(ctx context.Context) error {
	fresh, err := w.sift(ctx)
	if err != nil {
		return err
	}
	folds := map[node][]half{}
	for n := range w.tidy {
		folds[n] = nil
	}
	for halves := range runs(fresh, func(a, b *half) bool { return a.node == b.node }) {
		appended, bytes := w.appendRows(w.appended, halves, w.flush.Version, w.began)
		if _, asked := folds[halves[0].node]; asked || w.drawsFold(len(appended)-len(w.appended), bytes) {
			folds[halves[0].node] = halves
		} else {
			w.appended = appended
		}
		if len(w.appended) >= appendsAtOnce {
			if err := w.keyspace.Write(ctx, w.appended...); err != nil {
				return err
			}
			w.appended = nil
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFolds)
	for n, halves := range folds {
		group.Go(func() error { return w.fold(ctx, n, halves) })
	}
	return group.Wait()
}

// sift merges the new halves that have neither expired nor been erased on their way here.
func (w *writing) sift(ctx context.Context) ([]half, error) {
	erased, err := findMarkers(ctx, w.index, w.halves)
	horizon := w.retention.horizon(w.began)
	return w.retention.merge(slices.DeleteFunc(w.halves, func(h half) bool {
		if erased.eraseNear(h) { // the other half may have been stored before the erasure
			w.out.tidy(h.far(), 0)
		}
		return erased.erase(h) || h.arrival < horizon
	})), err
}

// drawsFold decides by lot, in proportion to what is appended. That needs no memory of the node, so neither a restart
// nor any pattern in the data keeps a fold away: the odds of k times the average gap are below e^-k.
func (g *graph) drawsFold(rows, bytes int) bool {
	return rand.N(g.foldRows) < rows || rand.N(g.foldBytes) < bytes
}

// fold replaces a node's rows by their merger with the fresh halves, less what is erased, expired or past g.kept.
//
// The delete covers the versions before this one, all of which were read or are void. So an owner that has been
// replaced can only delete what it has just written again.
func (w *writing) fold(ctx context.Context, n node, fresh []half) error {
	halves, rows, err := readHalves(ctx, w.keyspace, n, w.retention.horizon(w.began))
	if err != nil {
		return err
	}
	erased, err := findMarkers(ctx, w.index, halves)
	if err != nil {
		return err
	}
	told, asked := w.tidy[n]
	if erased[n] > told && slices.ContainsFunc(halves, erased.eraseNear) {
		w.tell(n, erased, halves)
		w.append(fresh)
		return nil
	}
	unfolded := len(halves) + len(fresh)
	halves = w.retention.merge(append(slices.DeleteFunc(halves, erased.erase), fresh...))
	if !asked && rows < foldedRows && len(halves) == unfolded && unfolded <= w.kept {
		w.append(fresh)
		return nil
	}
	if folded, _ := w.appendRows(nil, halves, w.flush.Version, w.now()); len(folded) > 0 {
		if err := w.keyspace.Write(ctx, folded...); err != nil {
			return err
		}
	}
	return w.keyspace.Write(ctx, store.Mutation{Table: nodes, Partition: n.partition(), Timestamp: w.flush.Version - 1, Delete: true})
}

func (w *writing) append(fresh []half) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.appended, _ = w.appendRows(w.appended, fresh, w.flush.Version, w.began)
}

// tell has an erased node's neighbours tidied, and then the node. Its rows are the only list of those neighbours,
// so they stay until this is committed. A flush that has no room left passes the work on to the next.
func (w *writing) tell(n node, erased markers, halves []half) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out.bytes > w.flush.Share/2 {
		w.out.tidy(n, 0)
		return
	}
	told := map[string]bool{overflow: true}
	for _, h := range halves {
		if erased.eraseNear(h) && !told[h.neighbor] {
			told[h.neighbor] = true
			w.out.tidy(h.far(), 0)
		}
	}
	w.out.tidy(n, erased[n])
}
