package client

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/v1"
)

// firstReceipt is format 1, which is named after a file's path, and has no fingerprints.
type firstReceipt struct {
	Version string `json:"version"`
	addition
}

// migrate replaces a file's receipt of format 1, if it has one, by filling in an empty receipt.
func (s *Sender) migrate(f regularFile, r receipt) error {
	path := filepath.Join(s.Receipts, digest(s.info.TopicID, f.path)+".json")
	content, err := os.ReadFile(path)
	if err != nil {
		return nil //nolint:nilerr // there is none
	}
	var first firstReceipt
	if err := json.Unmarshal(content, &first); err != nil {
		return damaged(path)
	}
	if first.Version != f.version() {
		s.notify("%s has another size or time than when an earlier release sent %d of its events, so all of it is sent as new", f.Name(), first.Accepted)
		return os.Remove(path)
	}
	r.addition, r.Began = first.addition, f.info.ModTime()
	b := batcher{emit: func(b *batch) error {
		defer spareBatches.Put(b)
		if b.number < r.Batches {
			r.acknowledge(b, nil)
		}
		if b.number < r.Batches+maxInFlight {
			return r.record(b)
		}
		return nil
	}}
	if err := b.run(f.fromStart(), false, f.options); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	return os.Remove(path)
}
