// Package embedded implements the store on one Pebble database, for a single machine.
//
// It keeps Cassandra's rules by applying them when it writes: a row is stored only if it is no older than the one
// that it replaces and newer than its partition's deletion, so a read has nothing to check but expiry.
package embedded

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/storage/pebbledb"
	"github.com/widerow/widerow/internal/storage/store"
)

const format = 1

var errClosed = fmt.Errorf("%w: it is closed", store.ErrUnavailable)

type database struct {
	db  *pebbledb.DB
	now func() time.Time

	// schema guards keyspaces. Writers share it, so that nothing lands in a table after its drop.
	schema    sync.RWMutex
	keyspaces map[string]catalog

	partitions, registers locks
	garbage               garbage
}

// catalog holds a keyspace's tables by name.
type catalog map[string]entry

type entry struct {
	// ID starts the table's keys. It is random, so a table that is made again starts empty.
	ID    uint64 `json:"id"`
	Shape string `json:"shape"`
}

type locks [256]sync.Mutex

func (l *locks) lock(key []byte) *sync.Mutex {
	mutex := &l[xxh3.Hash(key)%uint64(len(l))]
	mutex.Lock()
	return mutex
}

// Open opens or creates a store in a folder, which only one process can use at a time.
func Open(dir string) (store.Store, error) { return OpenFS(dir, vfs.Default) }

// OpenFS is Open on another file system.
func OpenFS(dir string, fs vfs.FS) (store.Store, error) {
	d, err := open(dir, fs, time.Now)
	if err != nil {
		return nil, err
	}
	d.db.Every(sweepInterval, d.sweep)
	return d, nil
}

func open(dir string, fs vfs.FS, now func() time.Time) (*database, error) {
	options := &pebble.Options{
		FS: fs, CacheSize: 64 << 20, MemTableSize: 16 << 20,
		L0CompactionThreshold: 8, L0StopWritesThreshold: 64,
	}
	// Every write first looks for the row that it would replace, which is seldom there.
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebbledb.Open(dir, format, options)
	if err != nil {
		return nil, err
	}
	d := &database{db: db, now: now, keyspaces: map[string]catalog{}}
	err = db.Scan([]byte{catalogTag}, []byte{catalogTag + 1}, func(key, value []byte) error {
		tables := catalog{}
		d.keyspaces[string(key[1:])] = tables
		return json.Unmarshal(value, &tables)
	})
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("reading the tables in %s: %w", dir, err)
	}
	return d, nil
}

// enter begins an operation, which must end with db.Leave.
func (d *database) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !d.db.Enter() {
		return errClosed
	}
	return nil
}

func (d *database) Ensure(ctx context.Context, keyspace string, tables []*store.Table) error {
	if err := d.enter(ctx); err != nil {
		return err
	}
	defer d.db.Leave()
	d.schema.Lock()
	defer d.schema.Unlock()
	next := catalog{}
	maps.Copy(next, d.keyspaces[keyspace])
	for _, table := range tables {
		if found, ok := next[table.Name]; !ok {
			next[table.Name] = entry{ID: rand.Uint64(), Shape: shape(table)}
		} else if found.Shape != shape(table) {
			return fmt.Errorf("table %s.%s %w; choose another storageName", keyspace, table.Name, store.ErrOtherColumns)
		}
	}
	if len(next) == len(d.keyspaces[keyspace]) {
		return nil
	}
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := d.db.Set(catalogKey(keyspace), encoded, pebble.Sync); err != nil {
		return err
	}
	d.keyspaces[keyspace] = next
	return nil
}

func shape(table *store.Table) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%t %d", table.Register, len(table.Partition))
	for _, column := range slices.Concat(table.Partition, table.Clustering) {
		fmt.Fprintf(&text, " %s:%d", column.Name, column.Type)
	}
	return text.String()
}

func (d *database) Drop(ctx context.Context, keyspace string) error {
	if err := d.enter(ctx); err != nil {
		return err
	}
	defer d.db.Leave()
	d.schema.Lock()
	defer d.schema.Unlock()
	batch := d.db.NewBatch()
	defer batch.Close()
	for _, table := range d.keyspaces[keyspace] {
		prefix := tablePrefix(table.ID)
		if err := batch.DeleteRange(prefix, pebbledb.After(prefix), nil); err != nil {
			return err
		}
	}
	if err := batch.Delete(catalogKey(keyspace), nil); err != nil {
		return err
	}
	if err := batch.Commit(pebble.Sync); err != nil {
		return err
	}
	for _, table := range d.keyspaces[keyspace] {
		d.garbage.add(tablePrefix(table.ID), wholeTable)
	}
	delete(d.keyspaces, keyspace)
	return nil
}

func (d *database) Keyspace(name string) store.Keyspace { return keyspace{d, name} }

func (d *database) Now(context.Context) (time.Time, error) { return d.now(), nil }

func (d *database) Datacenter(context.Context) (string, error) { return "", nil }

func (d *database) Close() error { return d.db.Close() }

type keyspace struct {
	*database
	name string
}

// locate returns the prefix of a partition's keys. The caller holds schema.
func (k keyspace) locate(table *store.Table, partition store.Key) ([]byte, error) {
	found, ok := k.keyspaces[k.name][table.Name]
	if !ok {
		return nil, fmt.Errorf("%s.%s: %w", k.name, table.Name, store.ErrMissing)
	}
	return slices.Clip(appendKey(tablePrefix(found.ID), partition...)), nil
}
