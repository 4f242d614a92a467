package history

import (
	"context"

	"github.com/widerow/widerow/internal/storage/codec"
	"github.com/widerow/widerow/internal/storage/store"
)

// followers are the keyspaces that were in use at the latest request for erasure.
type followers struct {
	// Since counts, for each, the requests that came before it began to be in use at every one.
	Since map[string]int `json:"since,omitempty"`
}

var followersFormat = codec.JSON[followers]{Name: "followers of erasures", Format: 1}

func (e *Erasures) followersKey() store.Key { return store.Key{store.Text(e.name + "/followers")} }

// NoteFollowers comes before a request is appended, with the keyspaces that its caller will wait for.
func (e *Erasures) NoteFollowers(ctx context.Context, keyspaces []string) error {
	count, err := e.Count(ctx)
	if err != nil {
		return err
	}
	_, err = Update(ctx, e.namespace.keyspace(), resources, e.followersKey(), followersFormat, func(f *followers) error {
		since := map[string]int{}
		for _, keyspace := range keyspaces {
			since[keyspace] = f.since(keyspace, count)
		}
		f.Since = since
		return nil
	})
	return err
}

func (f followers) since(keyspace string, count int) int {
	if since, follows := f.Since[keyspace]; follows {
		return min(since, count)
	}
	return count
}

// Missed counts the requests up to the last that was made while a keyspace was not in use.
func (e *Erasures) Missed(ctx context.Context, keyspace string) (int, error) {
	count, err := e.Count(ctx) // first, so that the followers of each request that it counts are noted
	if err != nil || count == 0 {
		return 0, err
	}
	f, err := loadResource(ctx, e.namespace.keyspace(), e.followersKey(), followersFormat)
	return f.since(keyspace, count), err
}
