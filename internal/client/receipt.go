package client

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const receiptFormat = 1

// receipt is how much of a file a topic has acknowledged.
type receipt struct {
	Format int `json:"format"`
	// File is for people who look in the cache. Version is its size and time of change.
	File    string `json:"file"`
	Version string `json:"version"`
	// Key starts the Idempotency-Keys of its batches.
	Key string `json:"key"`
	// Batches counts those acknowledged from the start. Up to maxInFlight more may be stored, all after Since.
	Batches  int   `json:"batches"`
	Since    place `json:"since"`
	Accepted int   `json:"accepted"`
	Rejected int   `json:"rejected"`
	Whole    bool  `json:"whole"`

	// path is empty for a receipt that is not kept.
	path string
}

// place is a stream's cursor at a time.
type place struct {
	Cursor string    `json:"cursor"`
	Time   time.Time `json:"time"`
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// pipeReceipt is for input that cannot be read twice, so is always new.
func pipeReceipt() *receipt { return &receipt{Key: rand.Text()} }

// fileReceipt returns the receipt of a file that was never sent. Its Key follows from the file, so that two runs
// at once, or one with no cache, still count once within the stream's dedupWindow.
func fileReceipt(folder, topicID, name string, info fs.FileInfo) (*receipt, error) {
	file, err := filepath.Abs(name)
	if err == nil {
		file, err = filepath.EvalSymlinks(file)
	}
	version := fmt.Sprintf("%d bytes, %s", info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano))
	r := &receipt{Format: receiptFormat, File: file, Version: version, Key: digest(topicID, file, version)}
	if folder != "" {
		r.path = filepath.Join(folder, digest(topicID, file)+".json")
	}
	return r, err
}

// earlier returns what a run before this one left for the same file and topic, or nil.
func (r *receipt) earlier() (*receipt, error) {
	content, err := os.ReadFile(r.path)
	if err != nil {
		return nil, nil //nolint:nilerr // a cache that cannot be read is reported when it is written
	}
	found := &receipt{path: r.path}
	if err := json.Unmarshal(content, found); err != nil || found.Format != receiptFormat {
		return nil, fmt.Errorf("%s, which says how much of this file was sent, is damaged or from another release; "+
			"use --again to send the whole file", r.path)
	}
	return found, nil
}

func (r *receipt) save() error {
	if r.path == "" {
		return nil
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", r.path, os.Getpid())
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return os.Rename(draft, r.path)
}
