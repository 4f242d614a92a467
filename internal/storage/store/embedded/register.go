package embedded

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/internal/storage/store"
)

func (k keyspace) Load(ctx context.Context, table *store.Table, key store.Key) (loaded store.Register, err error) {
	if err := table.CheckLoad(key); err != nil {
		return loaded, err
	}
	err = k.hold(ctx, table, key, func(_ []byte, current store.Register) error {
		loaded = current
		return nil
	})
	return loaded, err
}

func (k keyspace) Swap(ctx context.Context, table *store.Table, key store.Key, expected store.Revision, next store.Register) (applied bool, err error) {
	if err := table.CheckSwap(key, next); err != nil {
		return false, err
	}
	err = k.hold(ctx, table, key, func(location []byte, current store.Register) error {
		if applied = current.Version == expected; !applied {
			return nil
		}
		return k.db.Set(location, append(binary.BigEndian.AppendUint64(nil, uint64(next.Version)), next.Value...), pebble.Sync)
	})
	return applied && err == nil, err
}

// hold calls use with a register locked. Load takes the lock too, since Pebble shows a write before it is synced.
func (k keyspace) hold(ctx context.Context, table *store.Table, key store.Key, use func(location []byte, current store.Register) error) error {
	if err := k.enter(ctx); err != nil {
		return err
	}
	defer k.db.Leave()
	k.schema.RLock()
	defer k.schema.RUnlock()
	location, err := k.locate(table, key)
	if err != nil {
		return err
	}
	defer k.registers.lock(location).Unlock()
	var current store.Register
	err = k.db.View(location, func(value []byte) {
		current = store.Register{Version: store.Revision(binary.BigEndian.Uint64(value)), Value: bytes.Clone(value[8:])}
	})
	if err != nil {
		return err
	}
	return use(location, current)
}
