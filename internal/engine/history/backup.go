package history

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/engine/journal"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// Backup is how a Backend's latest backup stands. Writers read it before each flush.
type Backup struct {
	// ID is empty until there has been one. It runs for as long as Until has not passed.
	ID    string      `json:"id,omitempty"`
	Until unix.Millis `json:"until,omitempty"`
	// Copying names the keyspace whose tables it is copying, and Ended says that it has copied them all.
	Copying string `json:"copying,omitempty"`
	Ended   bool   `json:"ended,omitempty"`
	// Folders are all that backups have gone to, or come from. The empty name stands for the Backend's bucket.
	Folders []string `json:"folders,omitempty"`
}

// AddFolder keeps each once.
func (b *Backup) AddFolder(folder string) {
	if !slices.Contains(b.Folders, folder) {
		b.Folders = append(b.Folders, folder)
	}
}

var backupFormat = codec.JSON[Backup]{Name: "state of a backup", Format: 1}

// Running says that restatements must wait.
func (b Backup) Running() bool { return b.Until > unix.MillisOf(time.Now()) }

// Backups is the backups of one Backend, as its store knows of them.
type Backups struct {
	Namespace
	Backend string
}

// BackupsOf returns those that have a workload.
func BackupsOf(s store.Store, definition workload.Definition) Backups {
	return Backups{Namespace{Store: s, Name: definition.Namespace}, definition.Common.BackendRef.Name}
}

func (b Backups) key() store.Key { return store.Key{store.Text("backup/" + b.Backend)} }

// Latest is zero where the keyspace has yet to be made.
func (b Backups) Latest(ctx context.Context) (Backup, error) {
	return loadResource(ctx, b.keyspace(), b.key(), backupFormat)
}

// Change updates what Latest returns. Its argument may be called again.
func (b Backups) Change(ctx context.Context, change func(*Backup) error) error {
	_, err := Update(ctx, b.keyspace(), resources, b.key(), backupFormat, change)
	return err
}

// Journal returns that of a workload's keyspace, for a backup.
func (b Backups) Journal(id, keyspace string) journal.Journal {
	return journal.Of(b.keyspace(), id, keyspace)
}

// StillWhileCopied returns a workload's keyspace for a job, whose compare-and-sets wait while a backup copies it.
func StillWhileCopied(backend workload.Backend, definition workload.Definition) store.Keyspace {
	return still{backend.Keyspace, BackupsOf(backend.Store, definition), definition.Keyspace()}
}

type still struct {
	store.Keyspace
	backups Backups
	name    string
}

func (s still) Swap(ctx context.Context, table *store.Table, key store.Key, expected store.Revision, next store.Register) (bool, error) {
	for {
		switch latest, err := s.backups.Latest(ctx); {
		case err != nil:
			return false, err
		case !latest.Running() || latest.Copying != s.name:
			return s.Keyspace.Swap(ctx, table, key, expected, next)
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}
