package restate

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/engine/erasure"
	"github.com/widerow/widerow/internal/engine/integrity"
	"github.com/widerow/widerow/internal/engine/workload"
)

func (t Target) erasures() erasure.Scopes {
	return erasure.ScopesOf(t.Definition, t.Description.ErasureScopes)
}

// checkSubjects refuses to read ids in another way once any has been erased, since a marker names an id as it was spelled.
func (t Target) checkSubjects(ctx context.Context, previous Target) error {
	was, now := previous.Description.Subjects, t.Description.Subjects
	accept := fmt.Sprintf("ids-%x", xxh3.HashString(was+now))
	sameEvents := slices.ContainsFunc(previous.streams(), func(in workload.Input) bool { return t.reads(in.Topic) })
	if was == now || !sameEvents || t.Definition.Common.AcceptLoss == accept {
		return nil
	}
	if erased, err := previous.erasures().HaveMarkers(ctx, t.Backend.Store); err != nil || !erased {
		return err
	}
	return &integrity.Loss{
		Cause:  fmt.Sprintf("ids have been erased as they were read from %s, and reading them from %s could bring those people back under other ids; change it back", was, now),
		Accept: accept, Outcome: "and then erase them again under their new ids",
	}
}

// takeErasures gives a new keyspace the markers of the workloads that have read its ids. A keyspace that the namespace
// does not know may have markers from before it kept copies.
func (t Target) takeErasures(ctx context.Context) error {
	if len(t.Description.ErasureScopes) == 0 {
		return nil
	}
	known, err := t.history().Definition(ctx, t.Definition.String())
	if err != nil || known.Keyspace() == t.Definition.Keyspace() && known.Incarnation == t.Definition.Incarnation {
		return err
	}
	if known.Kind == "" {
		if err := t.erasures().Collect(ctx, t.Backend); err != nil {
			return err
		}
	}
	return t.erasures().CopyTo(ctx, t.Backend)
}
