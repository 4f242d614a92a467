package document

import (
	"context"
	"encoding/base64"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/base/parallel"
	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// DefaultLimit and MaxLimit are for the documents of one Page.
	DefaultLimit, MaxLimit = 100, 10_000
	maxAnswerBytes         = 32 << 20
	// originBytes is about what an answer takes to say where a field is from.
	originBytes = 60
	// maxPassed bounds the ids without a document that one page passes over.
	maxPassed = 10_000
)

// Page is the answer of a listing, or of a fetch of many ids.
type Page struct {
	Documents []Document `json:"documents"`
	Missing   []string   `json:"missing,omitzero"`
	Cursor    string     `json:"cursor,omitempty"`
	Truncated bool       `json:"truncated"`

	bytes int
}

// add reads some documents into the page, in order, and says how many of the ids it has dealt with.
// It stops early only when the page is full.
func (a *Service) add(ctx context.Context, p *Page, tenant string, ids []string) (done int, _ error) {
	for wave := range slices.Chunk(ids, parallelReads) {
		found := make([]Document, len(wave))
		err := a.documents.readEach(ctx, a.keyspace, tenant, wave, func(i int, doc *document) (err error) {
			if doc.exists() {
				found[i], err = a.documents.show(wave[i], doc)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		for i, s := range found {
			if p.bytes >= maxAnswerBytes {
				return done, nil
			}
			if done++; s.ID == "" {
				p.Missing = append(p.Missing, wave[i])
				continue
			}
			p.Documents, p.bytes = append(p.Documents, s), p.bytes+len(s.Document)
			for path := range s.Provenance {
				p.bytes += len(path) + originBytes
			}
			for _, each := range s.Sources {
				p.bytes += len(each.Part)
			}
		}
	}
	return done, nil
}

// Fetch returns the documents that have some ids, and lists the other ids as missing.
func (a *Service) Fetch(ctx context.Context, tenant string, ids []string) (Page, error) {
	if len(ids) > MaxLimit {
		return Page{}, problem.Invalid.Errorf("there are too many ids; ask for at most %d at once", MaxLimit)
	}
	for _, id := range ids {
		if err := checkID(id); err != nil {
			return Page{}, err
		}
	}
	p := Page{Documents: []Document{}, Missing: []string{}}
	done, err := a.add(ctx, &p, tenant, ids)
	if err == nil && done < len(ids) {
		err = problem.TooExpensive.Errorf("the first %d of these documents already have %d MiB; ask for fewer at once", done, maxAnswerBytes>>20)
	}
	return p, err
}

// List returns up to limit documents, by id. Cursor is that of the page before, or empty for the first.
func (a *Service) List(ctx context.Context, tenant, cursor string, limit int) (Page, error) {
	if err := problem.CheckCount("limit", limit, MaxLimit); err != nil {
		return Page{}, err
	}
	after, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(after) > 0 && !storable(string(after)) {
		return Page{}, problem.Invalid.Errorf("cursor is %.80q; give that of the page before, or none for the first", cursor)
	}
	return a.listAfter(ctx, tenant, string(after), limit)
}

func (a *Service) listAfter(ctx context.Context, tenant, after string, limit int) (Page, error) {
	p, ids, more := Page{Documents: []Document{}}, []string(nil), true
	for len(p.Documents) < limit && p.bytes < maxAnswerBytes && len(p.Missing) < maxPassed && (more || len(ids) > 0) {
		var err error
		if len(ids) == 0 {
			if ids, more, err = a.idsAfter(ctx, tenant, after, limit-len(p.Documents)); err != nil {
				return p, err
			}
		}
		done, err := a.add(ctx, &p, tenant, ids[:min(len(ids), limit-len(p.Documents))])
		if err != nil {
			return p, err
		}
		if done > 0 {
			after, ids = ids[done-1], ids[done:]
		}
	}
	if p.Missing, p.Truncated = nil, more || len(ids) > 0; p.Truncated {
		p.Cursor = base64.RawURLEncoding.EncodeToString([]byte(after))
	}
	return p, nil
}

// idsAfter returns the next ids in order, most often as many as are wanted, and says whether there may be more.
func (a *Service) idsAfter(ctx context.Context, tenant, after string, wanted int) (ids []string, more bool, _ error) {
	var mutex sync.Mutex
	// horizon is the least id at which a shard's read was cut. Beyond it, that shard may have ids that were not read.
	horizon, each := "", 2*wanted/shards+8
	err := parallel.Range(ctx, shards, shards, func(ctx context.Context, shard int) error {
		var found []string
		query := store.Query{Table: index, Partition: store.Key{tenantValue(tenant), store.Int(shard)}, From: store.Text(after + "\x00"), Limit: each}
		err := a.keyspace.Read(ctx, query, func(row store.Row) error {
			found = append(found, row.Clustering[0].Text)
			return nil
		})
		mutex.Lock()
		defer mutex.Unlock()
		ids = append(ids, found...)
		if len(found) == each && (!more || found[each-1] < horizon) {
			horizon, more = found[each-1], true
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return more && id > horizon })
	slices.Sort(ids)
	return ids, more, nil
}

func (d *Documents) relation(backend workload.Backend) workload.Relation {
	columns := []datatype.Column{{Name: "id", Type: datatype.Text}, {Name: "document", Type: datatype.JSON}}
	return workload.Relation{Listing: &workload.Listing{Columns: columns, Scan: d.Open(backend).scan}}
}

func (a *Service) scan(ctx context.Context, tenant string, visit func(tenant string, values ...string) error) error {
	for cursor := ""; ; {
		page, err := a.List(ctx, tenant, cursor, MaxLimit)
		if err != nil {
			return err
		}
		for _, each := range page.Documents {
			if err := visit(tenant, each.ID, string(each.Document)); err != nil {
				return err
			}
		}
		if cursor = page.Cursor; !page.Truncated {
			return nil
		}
	}
}
