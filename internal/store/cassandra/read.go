package cassandra

import (
	"cmp"
	"context"

	"github.com/gocql/gocql"

	"github.com/widerow/widerow/internal/store"
)

const defaultPageRows = 5000

// Read asks for each page itself, so that a failed one is retried without yielding any row twice.
func (k keyspace) Read(ctx context.Context, query store.Query, yield func(store.Row) error) error {
	if err := query.Check(); err != nil {
		return err
	}
	cql, args := selectRows(k.name, query)
	var state []byte
	for {
		var page *gocql.Iter
		err := k.retry(ctx, 0, k.routed(func(s *session) error {
			page = s.Query(cql, args...).PageSize(cmp.Or(query.PageRows, defaultPageRows)).PageState(state).WithContext(ctx).Iter()
			if page.NumRows() == 0 {
				return page.Close()
			}
			return nil
		}))
		if err != nil {
			return err
		}
		if err := yieldPage(page, query.Table.Clustering, yield); err != nil {
			return err
		}
		if state = page.PageState(); len(state) == 0 {
			return nil
		}
	}
}

func yieldPage(page *gocql.Iter, columns []store.Column, yield func(store.Row) error) error {
	targets := make([]any, len(columns)+1)
	var value []byte
	targets[len(columns)] = &value
	for range page.NumRows() {
		key := make(store.Key, len(columns))
		for i, column := range columns {
			if key[i].Type = column.Type; column.Type == store.IntType {
				targets[i] = &key[i].Int
			} else {
				targets[i] = &key[i].Text
			}
		}
		value = nil // The driver would reuse the buffer, which the caller may have kept.
		if !page.Scan(targets...) {
			break
		}
		if err := yield(store.Row{Clustering: key, Value: value}); err != nil {
			return err
		}
	}
	return page.Close()
}
