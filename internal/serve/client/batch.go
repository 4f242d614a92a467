package client

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/ingest/files"
)

// From any of its events on, a file is always cut into the same batches, which is what lets a second run resume.
// A change to these needs a new receiptFormat.
const (
	batchBytes  = 2 << 20
	batchEvents = 20_000
)

// linger is how long events from a pipe wait for others to share their batch.
const linger = 500 * time.Millisecond

// batch is the body of one request.
type batch struct {
	number int
	body   []byte
	// lines holds, for each line of the body, its line in the file.
	lines []int
	// first counts the file's events before the batch. Each of its own has a fingerprint, and the line of the
	// body where it starts, which is zero if it is unsendable.
	first        int
	starts       []int
	fingerprints []byte
	// unsendable are the events that were too large or cut short.
	unsendable []ingest.LineError
	// notes and progress are the reader's, at the batch's end.
	notes    []string
	progress float64
}

var spareBatches = sync.Pool{New: func() any { return &batch{body: make([]byte, 0, batchBytes+64<<10)} }}

// batcher cuts its input into batches, without parsing the events.
type batcher struct {
	emit func(*batch) error
	// skip is how many events to leave out at the start.
	skip   int
	header []byte
	reader *files.Reader
	// contentType and unit, which is what lines count, are set before the first batch is sent.
	contentType, unit string

	current *batch
	began   time.Time
	// number is that of the next batch, and read counts the events so far.
	number, read int
}

// run emits every batch of source. Where source is a pipe, a batch also ends after linger.
func (b *batcher) run(source io.Reader, isPipe bool, options files.Options) error {
	if isPipe {
		source = lingering{source, b}
	}
	reader, err := files.Open(source, options)
	if err != nil {
		return err
	}
	b.reader, b.header, b.unit, b.contentType = reader, reader.Header(), reader.Unit(), "application/x-ndjson"
	if b.header != nil {
		b.contentType = "text/csv; header=present"
		if options.Format == files.TSV {
			b.contentType = "text/tab-separated-values; header=present"
		}
	}
	for {
		item, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return b.flush()
		}
		if err != nil {
			return err
		}
		if b.read++; b.read <= b.skip {
			continue
		}
		if b.add(item); len(b.current.body) >= batchBytes || len(b.current.starts) >= batchEvents {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
}

func (b *batcher) add(item files.Item) {
	if b.current == nil {
		next := spareBatches.Get().(*batch)
		*next = batch{number: b.number, first: b.read - 1, body: next.body[:0], lines: next.lines[:0], starts: next.starts[:0], fingerprints: next.fingerprints[:0]}
		if b.current, b.began = next, time.Now(); b.header != nil {
			next.addRow(files.Item{Text: b.header})
		}
	}
	start := len(b.current.lines) + 1
	switch {
	case item.Err != nil:
		start = 0
		b.current.unsendable = append(b.current.unsendable, ingest.LineError{Line: item.Line, Reason: item.Err.Error()})
	case b.header != nil:
		b.current.addRow(item)
	default:
		b.current.addJSON(item)
	}
	b.current.starts, b.current.fingerprints = append(b.current.starts, start), appendFingerprint(b.current.fingerprints, item)
}

func (b *batch) addRow(item files.Item) {
	b.body = append(append(b.body, item.Text...), '\n')
	for i := range 1 + bytes.Count(item.Text, []byte{'\n'}) {
		b.lines = append(b.lines, item.Line+i)
	}
}

// addJSON puts an event on one line. A tab is valid exactly where a line break is, so a bad event stays bad.
func (b *batch) addJSON(item files.Item) {
	start := len(b.body)
	b.body = append(b.body, item.Text...)
	for text := b.body[start:]; ; {
		i := bytes.IndexByte(text, '\n')
		if i < 0 {
			break
		}
		text[i], text = '\t', text[i+1:]
	}
	b.body, b.lines = append(b.body, '\n'), append(b.lines, item.Line)
}

func (b *batcher) flush() error {
	if b.current == nil {
		return nil
	}
	b.current.notes, b.current.progress = b.reader.Notes(), b.reader.Progress()
	if err := b.emit(b.current); err != nil {
		return err
	}
	b.current = nil
	b.number++
	return nil
}

// lingering flushes a batcher while it waits for a pipe.
type lingering struct {
	pipe    io.Reader
	batcher *batcher
}

func (l lingering) Read(buffer []byte) (n int, err error) {
	if l.batcher.current == nil {
		return l.pipe.Read(buffer)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		n, err = l.pipe.Read(buffer)
	}()
	select {
	case <-done:
	case <-time.After(time.Until(l.batcher.began.Add(linger))):
		_ = l.batcher.flush() // it fails only when the transfer has ended, and then so does the next
		<-done
	}
	return n, err
}
