package client

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/ingest/files"
)

// A file can also change at its start: an export has its newest rows first, a log is trimmed, a first row is corrected.
// Its receipt is then found by the file's path, and the two are compared by samples.

const overlapSamples = 1024

func (s *Sender) latestPath(f regularFile) string {
	return filepath.Join(s.Receipts, digest(s.info.TopicID, f.path)+".latest")
}

// latest is what a path held when it was last sent.
type latest struct {
	Receipt string `json:"receipt"`
	// First are its first events, which show them in a file of another layout.
	First []fieldSet `json:"first"`
	// Hash is that of its first Size bytes. They show a file whose only event was cut short, and has been completed.
	Size int64  `json:"size"`
	Hash uint64 `json:"hash"`
}

func (f regularFile) hashOfStart(size int64) uint64 {
	hash := xxh3.New()
	_, _ = io.CopyN(hash, f.fromStart(), size) // a shorter file has another hash
	return hash.Sum64()
}

func (s *Sender) noteLatest(f regularFile, r *receipt) error {
	if r.path == "" {
		return nil
	}
	size := min(f.info.Size(), event.MaxBytes)
	content, err := json.Marshal(latest{r.path, s.firstEvents(f), size, f.hashOfStart(size)})
	if os.MkdirAll(s.Receipts, 0o700) == nil {
		_ = os.WriteFile(s.latestPath(f), content, 0o600) // a cache that cannot be written is reported with the receipt
	}
	return err
}

// overlapped returns the receipt of what a path held before, if the file still has some of those events.
func (s *Sender) overlapped(f regularFile) (*receipt, error) {
	var held latest
	content, _ := os.ReadFile(s.latestPath(f))
	_ = json.Unmarshal(content, &held)
	r, err := loadReceipt(held.Receipt)
	if err != nil {
		return nil, nil //nolint:nilerr // nothing was sent from this path, or its receipt was deleted on purpose
	}
	samples, length, err := r.samples()
	if err != nil || len(samples) == 0 {
		return nil, err
	}
	if r.Sent == 1 && f.hashOfStart(held.Size) == held.Hash {
		return r, nil
	}
	var run []byte
	var fields fieldSet
	found := false
	err = f.each(func(reader *files.Reader, item files.Item) bool {
		run = appendFingerprint(run, item)
		run = append(run[:0], run[max(len(run)-length, 0):]...)
		text, _ := reader.Event(item)
		fields = fields.of(text)
		if i := slices.IndexFunc(held.First, fields.isLike); i >= 0 {
			held.First = slices.Delete(held.First, i, i+1)
			found = len(held.First) == 0
		}
		found = found || samples[string(run)]
		return !found
	})
	if !found {
		return nil, err
	}
	return r, err
}

// samples returns runs of fingerprints from all over a receipt's events that may be stored. A run is two long, since one fingerprint
// could match by chance in a large file, unless the events are few.
func (r *receipt) samples() (samples map[string]bool, length int, _ error) {
	first, end, run := r.LeadingRejects, r.Sent, 2
	if r.Whole {
		end -= r.TrailingRejects
	}
	if end-first <= 2 {
		run = 1
	}
	file, err := os.Open(r.fingerprintsPath())
	if err != nil {
		return nil, 0, damaged(r.path)
	}
	defer file.Close()
	samples = map[string]bool{}
	sample := make([]byte, run*fingerprintBytes)
	for i := 0; i < overlapSamples && end > first; i++ {
		at := first + (end-run-first)*i/(overlapSamples-1)
		if _, err := file.ReadAt(sample, int64(at)*fingerprintBytes); err != nil {
			return nil, 0, damaged(r.path)
		}
		samples[string(sample)] = true
	}
	return samples, len(sample), nil
}
