package document

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/store"
)

// parallelReads also bounds the documents that are in memory at once.
const parallelReads = 32

// apply stores an update in three stages, since the last notice must bear a time after the parts were stored.
// Reads and lookups then see it.
func (u *update) apply(ctx context.Context, write func(context.Context, ...store.Mutation) error) error {
	began := time.Now()
	if err := write(ctx, u.before(began)...); err != nil {
		return err
	}
	if err := write(ctx, u.parts...); err != nil {
		return err
	}
	return write(ctx, u.notices(began.Add(max(time.Since(began), time.Microsecond)))...)
}

// readWrites returns a document's rows, or those of one source.
func readWrites(ctx context.Context, keyspace store.Reader, r ref, source ...store.Value) (writes []write, _ error) {
	err := keyspace.Read(ctx, store.Query{Table: parts, Partition: r.key(), Prefix: source}, func(row store.Row) error {
		w, err := decodeWrite(row)
		writes = append(writes, w)
		return err
	})
	return writes, err
}

func (d *Documents) read(ctx context.Context, keyspace store.Reader, r ref) (*document, error) {
	writes, err := readWrites(ctx, keyspace, r)
	if err != nil {
		return nil, err
	}
	return d.assemble(writes, unix.MicrosOf(d.now()))
}

// readEach calls take, from many goroutines, with the place and the document of each id.
func (d *Documents) readEach(ctx context.Context, keyspace store.Reader, tenant string, ids []string, take func(int, *document) error) error {
	return parallel.Range(ctx, parallelReads, len(ids), func(ctx context.Context, i int) error {
		found, err := d.read(ctx, keyspace, ref{tenant, ids[i]})
		if err != nil {
			return err
		}
		return take(i, found)
	})
}

// update gathers changes to documents, and orders their mutations.
type update struct {
	parts []store.Mutation
	ids   map[shardRef][]store.Row
}

type shardRef struct {
	tenant string
	shard  int64
}

// add takes a mutation of a document, and lists its id.
func (u *update) add(r ref, m store.Mutation) {
	if u.ids == nil {
		u.ids = map[shardRef][]store.Row{}
	}
	shard := shardRef{r.tenant, shardOf(r.id)}
	u.parts, u.ids[shard] = append(u.parts, m), append(u.ids[shard], store.Row{Clustering: store.Key{store.Text(r.id)}, Value: []byte{format}})
}

// before is what must be stored ahead of the parts: so no document is missing from the index, and lookups look
// again even if the writer dies half-way.
func (u *update) before(now time.Time) []store.Mutation {
	mutations := u.notices(now)
	for s, rows := range u.ids {
		mutations = append(mutations, store.Mutation{
			Table: index, Partition: store.Key{tenantValue(s.tenant), store.Int(s.shard)}, Timestamp: unix.MicrosOf(now), Rows: rows,
		})
	}
	return mutations
}

// notices tell lookups which shards have changed.
func (u *update) notices(now time.Time) (mutations []store.Mutation) {
	byTenant := map[string][]store.Row{}
	for s := range u.ids {
		value := binary.AppendUvarint([]byte{format}, uint64(unix.MicrosOf(now)))
		byTenant[s.tenant] = append(byTenant[s.tenant], store.Row{Clustering: store.Key{store.Int(s.shard)}, Value: value})
	}
	for tenant, rows := range byTenant {
		mutations = append(mutations, store.Mutation{Table: changes, Partition: store.Key{tenantValue(tenant)}, Timestamp: unix.MicrosOf(now), Rows: rows})
	}
	return mutations
}
