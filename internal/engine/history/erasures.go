package history

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// The open page is read all the time, so it is closed at this size.
	erasurePageBytes = 16 << 10
	// MaxErasedIDs bounds the ids and tenants that a Backend has erased, whose hashes every worker holds.
	MaxErasedIDs = 1_000_000
)

// erasurePage is some requests, in order. The open one is under the Backend's name, and a closed one under its number too.
type erasurePage struct {
	Number int `json:"number,omitempty"`
	// Before counts the requests of the earlier pages, and IDs the ids of all up to its last.
	Before   int               `json:"before,omitempty"`
	IDs      int               `json:"ids,omitempty"`
	Requests []erasure.Request `json:"requests,omitempty"`
}

var erasurePageFormat = codec.JSON[erasurePage]{Name: "page of erasures", Format: 1}

// Erasures is the log of one Backend's requests, which only grows. It is safe for concurrent use, and remembers what it has read.
type Erasures struct {
	namespace Namespace
	name      string

	mutex sync.Mutex
	set   erasure.Set
}

// Erasures does no I/O.
func (n Namespace) Erasures(backend string) *Erasures {
	return &Erasures{namespace: n, name: "erasures/" + backend}
}

// ErasuresOf returns the log that a workload follows.
func ErasuresOf(s store.Store, definition workload.Definition) *Erasures {
	return Namespace{Store: s, Name: definition.Namespace}.Erasures(definition.Common.BackendRef.Name)
}

func (e *Erasures) closedKey(number int) store.Key {
	return store.Key{store.Text(fmt.Sprint(e.name, "/", number))}
}

func (e *Erasures) load(ctx context.Context, key store.Key) (erasurePage, error) {
	return loadResource(ctx, e.namespace.keyspace(), key, erasurePageFormat)
}

// Count returns the number of requests.
func (e *Erasures) Count(ctx context.Context) (int, error) {
	page, err := e.load(ctx, store.Key{store.Text(e.name)})
	return page.Before + len(page.Requests), err
}

// After returns the requests that follow the first so many.
func (e *Erasures) After(ctx context.Context, count int) ([]erasure.Request, error) {
	page, err := e.load(ctx, store.Key{store.Text(e.name)})
	pages := [][]erasure.Request{page.Requests}
	for err == nil && page.Before > count {
		if page, err = e.load(ctx, e.closedKey(page.Number-1)); err == nil && len(page.Requests) == 0 {
			err = fmt.Errorf("keyspace %s has lost a page of erasures; restore it from a backup", e.namespace.Keyspace())
		}
		pages = append(pages, page.Requests)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(pages)
	requests := slices.Concat(pages...)
	return requests[min(count-page.Before, len(requests)):], nil
}

// Append adds a request, and returns how many there then are.
func (e *Erasures) Append(ctx context.Context, request erasure.Request) (count int, _ error) {
	keyspace := e.namespace.keyspace()
	page, err := Update(ctx, keyspace, resources, store.Key{store.Text(e.name)}, erasurePageFormat, func(page *erasurePage) error {
		if page.IDs+len(request.People) >= MaxErasedIDs {
			return problem.Invalid.Errorf("this Backend has erased %d ids, and the limit is %d; move to another Backend", page.IDs, MaxErasedIDs)
		}
		encoded, err := erasurePageFormat.Encode(*page)
		if err == nil && len(encoded) >= erasurePageBytes { // whoever closes it first writes the same
			_, err = keyspace.Swap(ctx, resources, e.closedKey(page.Number), 0, store.Register{Version: 1, Value: encoded})
			page.Number, page.Before, page.Requests = page.Number+1, page.Before+len(page.Requests), nil
		}
		page.Requests, page.IDs = append(page.Requests, request), page.IDs+max(len(request.People), 1)
		return err
	})
	return page.Before + len(page.Requests), err
}

// Filter returns that of a stream, for every request so far.
func (e *Erasures) Filter(ctx context.Context, stream workload.Stream) (*erasure.Filter, error) {
	e.mutex.Lock()
	set := e.set
	e.mutex.Unlock()
	added, err := e.After(ctx, set.Count)
	if err != nil {
		return nil, err
	}
	if len(added) > 0 {
		set = set.With(added...)
		e.mutex.Lock()
		e.set = set
		e.mutex.Unlock()
	}
	return e.namespace.Filter(ctx, stream, set)
}

// Filter returns that of a stream for some requests, which are in the log already.
func (n Namespace) Filter(ctx context.Context, stream workload.Stream, set erasure.Set) (*erasure.Filter, error) {
	if set.Count == 0 {
		return nil, nil
	}
	ledger, err := n.Ledger(ctx, stream.Name)
	if err != nil {
		return nil, err
	}
	return erasure.NewFilter(set, stream.Spec, ledger.Subjects)
}
