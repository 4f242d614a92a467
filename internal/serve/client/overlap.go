package client

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/widerow/widerow/internal/base/unix"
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
}

func (s *Sender) noteLatest(f regularFile, r *receipt) error {
	if r.path == "" {
		return nil
	}
	first, err := s.firstEvents(f)
	if err != nil {
		return err
	}
	content, err := json.Marshal(latest{r.path, first})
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

// refuseOverlap lets a file be sent whole only if the workloads will know by their ids the events that they have.
func (s *Sender) refuseOverlap(f regularFile, earlier *receipt, cause string) error {
	retention, err := s.info.Spec.Retention.Parse()
	if err != nil {
		return err
	}
	if s.info.Spec.IDField != "" && time.Since(earlier.Began) < retention-retention/16 {
		if identified, err := s.hasIDs(f); identified || err != nil {
			s.notify("%s: %s; all of it is sent, and an event with the key, id and time of one that was counted is skipped. "+
				"So a corrected value has no effect, and an event whose key or time was corrected counts as another", f.Name(), cause)
			return err
		}
	}
	return fmt.Errorf("%s, so some events might count twice; put those that are new in a file of their own, or use --again to send all of it", cause)
}

// hasIDs says whether each event that the stream would accept has an id.
func (s *Sender) hasIDs(f regularFile) (all bool, _ error) {
	schema, err := event.NewSchema(s.info.Spec)
	if err != nil {
		return false, err
	}
	decoder, now := schema.NewDecoder(), unix.MillisOf(time.Now())
	err = f.each(func(reader *files.Reader, item files.Item) bool {
		text, _ := reader.Event(item)
		ev, rejected := decoder.Decode(text, now)
		all = rejected != nil || len(ev.ID) > 0 && ev.Time != now.Nanos() // one with no time of its own gets another at each arrival
		return all
	})
	return all, err
}
