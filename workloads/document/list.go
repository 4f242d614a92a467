package document

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/httpapi"
	"github.com/widerow/widerow/internal/problem"
	"github.com/widerow/widerow/internal/store"
)

const (
	defaultLimit, maxLimit = 100, 10_000
	maxAnswerBytes         = 32 << 20
	maxFetchBytes          = 16 << 20
	// originBytes is about what an answer takes to say where a field is from.
	originBytes = 60
	// maxPassed bounds the ids without a document that one page passes over.
	maxPassed = 10_000
)

// page is the answer of a listing, or of a fetch of many ids.
type page struct {
	Documents []shown  `json:"documents"`
	Missing   []string `json:"missing,omitzero"`
	Cursor    string   `json:"cursor,omitempty"`
	Truncated bool     `json:"truncated"`

	bytes int
}

// add reads some documents into the page, in order, and says how many of the ids it has dealt with.
// It stops early only when the page is full.
func (a api) add(ctx context.Context, p *page, tenant string, ids []string) (done int, _ error) {
	for wave := range slices.Chunk(ids, parallelReads) {
		found := make([]shown, len(wave))
		err := a.readEach(ctx, a.keyspace, tenant, wave, func(i int, doc *document) (err error) {
			if doc.exists() {
				found[i], err = a.show(wave[i], doc)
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

func (a api) fetchPosted(w http.ResponseWriter, r *http.Request, tenant string) error {
	if _, err := httpapi.Parameters(r); err != nil {
		return err
	}
	charge, release := a.intake.Reserve(r.Context())
	defer release()
	body, err := httpapi.Body(r, maxFetchBytes, charge)
	if err == nil {
		body, err = httpapi.AsText(body)
	}
	if err != nil {
		return err
	}
	ids, ok := readIDs(body)
	if !ok {
		return problem.BadRequest(`a POST here fetches documents, and its body is like {"ids":["a","b"]}; to write one, PUT to …/ID/sources/SOURCE`)
	}
	return a.fetch(r.Context(), w, tenant, ids)
}

// readIDs stops one past maxLimit, where a plain slice would first hold millions.
func readIDs(body []byte) (ids []string, ok bool) {
	var asked struct {
		IDs *[maxLimit + 1]json.RawMessage
	}
	if json.Unmarshal(body, &asked) != nil || asked.IDs == nil {
		return nil, false
	}
	for i := 0; i < len(asked.IDs) && asked.IDs[i] != nil; i++ {
		if ids = append(ids, ""); json.Unmarshal(asked.IDs[i], &ids[i]) != nil {
			return nil, false
		}
	}
	return ids, true
}

func (a api) fetch(ctx context.Context, w http.ResponseWriter, tenant string, ids []string) error {
	if len(ids) > maxLimit {
		return problem.BadRequest("there are too many ids; ask for at most %d at once", maxLimit)
	}
	for _, id := range ids {
		if err := checkID(id); err != nil {
			return err
		}
	}
	p := page{Documents: []shown{}, Missing: []string{}}
	done, err := a.add(ctx, &p, tenant, ids)
	if err != nil {
		return err
	}
	if done < len(ids) {
		return problem.New(http.StatusUnprocessableEntity, "the first %d of these documents already have %d MiB; ask for fewer at once", done, maxAnswerBytes>>20)
	}
	return httpapi.Answer(w, p)
}

func (a api) list(w http.ResponseWriter, r *http.Request, tenant string) error {
	query, err := httpapi.Parameters(r, "id", "limit", "cursor")
	if err != nil {
		return err
	}
	if query.Has("id") && (query.Has("limit") || query.Has("cursor")) {
		return problem.BadRequest("id= fetches just those documents; leave out limit and cursor, which are for listing")
	} else if query.Has("id") {
		return a.fetch(r.Context(), w, tenant, query["id"])
	}
	limit, err := httpapi.Count(query, "limit", defaultLimit, maxLimit)
	if err != nil {
		return err
	}
	after, err := base64.RawURLEncoding.DecodeString(query.Get("cursor"))
	if err != nil || len(after) > 0 && !storable(string(after)) {
		return problem.BadRequest("cursor is %.80q; give that of the page before, or none for the first", query.Get("cursor"))
	}
	p, err := a.listAfter(r.Context(), tenant, string(after), limit)
	if err != nil {
		return err
	}
	return httpapi.Answer(w, p)
}

func (a api) listAfter(ctx context.Context, tenant, after string, limit int) (page, error) {
	p, ids, more := page{Documents: []shown{}}, []string(nil), true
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
func (a api) idsAfter(ctx context.Context, tenant, after string, wanted int) (ids []string, more bool, _ error) {
	var mutex sync.Mutex
	// horizon is the least id at which a shard's read was cut. Beyond it, that shard may have ids that were not read.
	horizon, each := "", 2*wanted/shards+8
	group, ctx := errgroup.WithContext(ctx)
	for shard := range int64(shards) {
		group.Go(func() error {
			var found []string
			query := store.Query{Table: index, Partition: store.Key{tenantValue(tenant), store.Int(shard)}, From: store.Text(after + "\x00"), Limit: each}
			err := a.keyspace.Read(ctx, query, func(row store.Row) error {
				found = append(found, row.Clustering[0].Text)
				return nil
			})
			mutex.Lock()
			defer mutex.Unlock()
			if ids = append(ids, found...); len(found) == each && (!more || found[each-1] < horizon) {
				horizon, more = found[each-1], true
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return more && id > horizon })
	slices.Sort(ids)
	return ids, more, nil
}
