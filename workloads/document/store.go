package document

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/store"
)

// parallelReads also bounds the documents that are in memory at once.
const parallelReads = 32

// apply stores an update, which reads and lookups then see.
func (u *update) apply(ctx context.Context, keyspace store.Keyspace) error {
	began := time.Now()
	if err := keyspace.Write(ctx, u.before(began)...); err != nil {
		return err
	}
	if err := keyspace.Write(ctx, u.parts...); err != nil {
		return err
	}
	return keyspace.Write(ctx, u.notices(began.Add(max(time.Since(began), time.Microsecond)))...)
}

// readWrites returns a document's rows, or those of one source.
func readWrites(ctx context.Context, keyspace store.Keyspace, r ref, source ...store.Value) (writes []write, _ error) {
	err := keyspace.Read(ctx, store.Query{Table: parts, Partition: r.key(), Prefix: source}, func(row store.Row) error {
		w, err := decodeWrite(row)
		writes = append(writes, w)
		return err
	})
	return writes, err
}

func (d *documents) read(ctx context.Context, keyspace store.Keyspace, r ref) (*document, error) {
	writes, err := readWrites(ctx, keyspace, r)
	if err != nil {
		return nil, err
	}
	return d.assemble(writes, d.now().UnixMicro())
}

// readEach calls take, from many goroutines, with the place and the document of each id.
func (d *documents) readEach(ctx context.Context, keyspace store.Keyspace, tenant string, ids []string, take func(int, *document) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, id := range ids {
		group.Go(func() error {
			found, err := d.read(ctx, keyspace, ref{tenant, id})
			if err != nil {
				return err
			}
			return take(i, found)
		})
	}
	return group.Wait()
}
