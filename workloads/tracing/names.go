package tracing

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/store"
)

const (
	// A longer name can be searched for, and is not listed.
	maxListedBytes = 1024
	// maxRemembered bounds the names that a writer knows to be listed.
	maxRemembered = 200_000
)

// newNames are the names that a flush has seen, by list.
type newNames map[digest]map[string]struct{}

func (n newNames) note(tenant string, spans []span, indexed []string) {
	add := func(c class, of, name string) {
		if name == "" || len(name) > maxListedBytes || !utf8.ValidString(name) {
			return
		}
		list := digestOf(tenant, c, of, "")
		if n[list] == nil {
			n[list] = map[string]struct{}{}
		}
		if _, found := n[list][name]; !found {
			n[list][strings.Clone(name)] = struct{}{} // a span's texts share their memory
		}
	}
	for i := range spans {
		s := &spans[i]
		if s.Local.Service != "" {
			add(service, "", s.Local.Service)
			add(spanName, s.Local.Service, s.Name)
			add(remoteService, s.Local.Service, s.Remote.Service)
		}
		for _, key := range indexed {
			value, _ := s.Tags.find(key)
			add(tagValue, key, value)
		}
	}
}

// lists is what a writer knows of the lists of names. It writes a name once in each period, which renews its TTL.
type lists struct {
	period int64
	known  map[digest]*list
	names  int
}

type list struct {
	// renewed has the hash of each name in the list, and says whether it was written in this period. A full list has none.
	renewed map[uint64]bool
}

// add returns the mutations for names that arrived in a period. Each writer stops adding to a list when it knows of so many names in it.
func (l *lists) add(ctx context.Context, keyspace store.Keyspace, seen newNames, period int64, most int, m store.Mutation) (mutations []store.Mutation, _ error) {
	if l.period != period || l.names > maxRemembered {
		*l = lists{period: period, known: map[digest]*list{}}
	}
	if err := l.load(ctx, keyspace, seen, most); err != nil {
		return nil, err
	}
	for key, names := range seen {
		known := l.known[key]
		m.Table, m.Partition, m.Rows = namesTable, store.Key{key.value()}, nil
		for name := range names {
			hash := xxh3.HashString(name)
			if renewed, listed := known.renewed[hash]; known.renewed != nil && !renewed && (listed || len(known.renewed) < most) {
				known.renewed[hash], l.names = true, l.names+1
				m.Rows = append(m.Rows, store.Row{Clustering: store.Key{store.Text(name)}, Value: []byte{format}})
			}
		}
		if len(m.Rows) > 0 {
			mutations = append(mutations, m)
		}
	}
	return mutations, nil
}

func (l *lists) load(ctx context.Context, keyspace store.Keyspace, seen newNames, most int) error {
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(seen)), func(key digest) bool { return l.known[key] != nil })
	loaded := make([]list, len(unknown))
	err := inParallel(ctx, len(unknown), func(ctx context.Context, i int) error {
		names, err := readList(ctx, keyspace, unknown[i], most)
		if len(names) < most {
			loaded[i].renewed = make(map[uint64]bool, len(names))
			for _, name := range names {
				loaded[i].renewed[xxh3.HashString(name)] = false
			}
		}
		return err
	})
	for i, key := range unknown {
		l.known[key], l.names = &loaded[i], l.names+1+len(loaded[i].renewed)
	}
	return err
}

func readList(ctx context.Context, keyspace store.Keyspace, key digest, most int) ([]string, error) {
	names := []string{}
	err := keyspace.Read(ctx, store.Query{Table: namesTable, Partition: store.Key{key.value()}, Limit: most}, func(row store.Row) error {
		names = append(names, row.Clustering[0].Text)
		return nil
	})
	return names, err
}
