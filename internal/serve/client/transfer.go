package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/ingest"
)

const (
	maxInFlight = 4
	// placeAge bounds how much of the stream the server searches for a batch that is in doubt.
	placeAge = 5 * time.Second
	// sendTimeout allows for that search.
	sendTimeout = 5 * time.Minute
)

// flight is a batch on its way.
type flight struct {
	*batch
	key, contentType string
	// since is from before the batch was first sent, and inDoubt says that it may be stored already.
	since   position
	inDoubt bool

	done   chan struct{}
	result ingest.Result
	err    error
}

// transfer is the pipeline of one upload. Batches are acknowledged in order, and the receipt is saved before
// another leaves, so that a kill leaves at most maxInFlight of them in doubt.
type transfer struct {
	*Sender
	*upload
	batcher *batcher
	flights []*flight
	noted   []string
	// doubtful is the first batch that no earlier run can have sent, and doubtfulSince is from before the others.
	doubtful      int
	doubtfulSince position
}

func (s *Sender) transfer(ctx context.Context, u *upload) (Tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(chan *batch, 1)
	t := &transfer{Sender: s, upload: u, batcher: &batcher{skip: u.receipt.Acknowledged, number: u.receipt.Batches}}
	t.batcher.emit = func(b *batch) error {
		select {
		case batches <- b:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if u.receipt.Since.Cursor != "" {
		t.doubtful, t.doubtfulSince = u.receipt.Batches+maxInFlight, u.receipt.Since
	}
	var readErr error
	go func() {
		defer close(batches)
		readErr = t.batcher.run(u.input(), u.isPipe, u.options)
	}()
	if err := t.pump(ctx, batches); err != nil {
		return u.tally(), err
	}
	if readErr == nil {
		u.receipt.Whole = true
		t.save(nil)
	}
	return u.tally(), readErr
}

func (t *transfer) pump(ctx context.Context, batches <-chan *batch) error {
	limit := maxInFlight
	if t.info.Spec.KeyField != "" { // a key's events keep their order
		limit = 1
	}
	for batches != nil || len(t.flights) > 0 {
		next, oldest := batches, (chan struct{})(nil)
		if len(t.flights) == limit {
			next = nil
		}
		if len(t.flights) > 0 {
			oldest = t.flights[0].done
		}
		select {
		case b, more := <-next:
			if more {
				t.launch(ctx, b)
			} else {
				batches = nil
			}
		case <-oldest:
			if err := t.land(); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t *transfer) launch(ctx context.Context, b *batch) {
	if time.Since(t.latest.Time) > placeAge {
		if info, err := t.describe(ctx, t.Stream); err == nil && info.TopicID == t.info.TopicID { // else the older place is still right
			t.latest = position{Cursor: info.Cursor, Time: time.Now()}
		}
	}
	f := &flight{
		batch: b, key: t.receipt.Key + "-" + strconv.Itoa(b.number), contentType: t.batcher.contentType,
		since: t.latest, done: make(chan struct{}),
	}
	if b.number < t.doubtful {
		f.since, f.inDoubt = t.doubtfulSince, true
	}
	if t.receipt.Since.Cursor == "" {
		t.receipt.Since = f.since
	}
	for _, note := range b.notes {
		t.note(note)
	}
	t.save(t.receipt.record(b))
	t.flights = append(t.flights, f)
	go func() {
		defer close(f.done)
		f.err = t.post(ctx, f)
	}()
}

// post sends a batch until it is acknowledged. Within the stream's dedupWindow its Idempotency-Key makes a duplicate count once.
// The server is asked to look for the earlier try near the window's end, and if that was another run's, whose batch may have been shorter.
func (s *Sender) post(ctx context.Context, f *flight) error {
	r := request{
		method: http.MethodPost, path: streamPath(s.Stream) + "/events", query: s.batch, body: f.body, timeout: sendTimeout,
		header: http.Header{"Content-Type": {f.contentType}, "Idempotency-Key": {f.key}},
	}
	resumed := f.inDoubt
	return s.retry(ctx, s.RetryFor, func() (err error) {
		if f.inDoubt {
			if err := s.checkTopic(ctx); err != nil {
				return err
			}
			if s.batch == nil && (resumed || time.Since(f.since.Time) > s.dedupWindow/2) {
				r.query = url.Values{"since": {f.since.Cursor}}
			}
		}
		f.inDoubt = true
		f.result, err = fetch[ingest.Result](ctx, s.Client, r)
		return err
	})
}

func (s *Sender) checkTopic(ctx context.Context) error {
	info, err := s.describe(ctx, s.Stream)
	if err == nil && info.TopicID != s.info.TopicID {
		return fmt.Errorf("stream/%s now has a new topic, without the events sent so far; run the command again to send them all", info.Name)
	}
	return err
}

// land accounts for the oldest flight, which is done.
func (t *transfer) land() error {
	f := t.flights[0]
	if f.err != nil {
		return f.err
	}
	t.flights, t.progress = t.flights[1:], f.progress
	t.receipt.Batches, t.receipt.Since = f.number+1, f.since
	t.receipt.Accepted += f.result.Accepted
	t.receipt.Rejected += f.result.Rejected + len(f.unsendable)
	t.receipt.acknowledge(f.batch, f.result.Errors)
	t.save(nil)

	for _, warning := range f.result.Warnings {
		t.note(warning.Message)
	}
	rejected := f.unsendable
	for _, mistake := range f.result.Errors {
		mistake.Line = f.lines[min(max(mistake.Line, 1), len(f.lines))-1]
		rejected = append(rejected, mistake)
	}
	slices.SortStableFunc(rejected, func(a, b ingest.LineError) int { return cmp.Compare(a.Line, b.Line) })
	for _, mistake := range rejected {
		if t.OnReject != nil {
			t.OnReject(t.batcher.unit+" "+strconv.Itoa(mistake.Line), mistake.Reason)
		}
	}
	if t.OnProgress != nil {
		t.OnProgress(t.tally())
	}
	spareBatches.Put(f.batch)
	return nil
}

// note tells once what every batch would tell.
func (t *transfer) note(text string) {
	if !slices.Contains(t.noted, text) {
		t.noted = append(t.noted, text)
		t.notify("%s: %s", t.name, text)
	}
}

// save goes on without a receipt that cannot be written, as in a container with no home. Err is from writing its fingerprints.
func (t *transfer) save(err error) {
	if err == nil {
		err = t.receipt.save()
	}
	if err != nil {
		t.notify("progress cannot be recorded (%v), so sending this file again counts once only within the stream's dedupWindow; "+
			"set XDG_CACHE_HOME to a folder that can be written", err)
		_ = os.Remove(t.receipt.path) // an outdated receipt would mislead
		t.receipt.path = ""
	}
}
