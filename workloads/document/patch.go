package document

import (
	"context"
	"slices"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/widerow/widerow/internal/base/problem"
	"github.com/widerow/widerow/internal/storage/store"
)

// With 16 sources and parts of a megabyte, these keep a document's partition below 64 MiB.
const (
	maxPatchedFields = 10_000
	maxPatchedBytes  = 2_500_000
	maxPatchDepth    = 32
	maxPathBytes     = 4096
)

// flatten appends a write for each field that a merge patch sets or removes, and for each of its empty objects.
func flatten(writes []write, at write, patch jsontext.Value) (_ []write, err error) {
	if len(at.path) > maxPatchDepth || len(at.clustering()[1].Text) > maxPathBytes {
		return nil, problem.Invalid.Errorf("the patch has a field more than %d levels deep, or with a path of more than %d bytes; "+
			"send the whole part with PUT", maxPatchDepth, maxPathBytes)
	}
	if len(writes) >= maxPatchedFields {
		return nil, problem.TooLarge.Errorf("the patch has more than %d fields; send the whole part with PUT", maxPatchedFields)
	}
	var members map[string]jsontext.Value
	switch patch.Kind() {
	case 'n':
		at.action = remove
	case '{':
		at.action = enter
		if err := json.Unmarshal(patch, &members); err != nil {
			return nil, err
		}
	default:
		at.action, at.value = set, patch
	}
	if len(members) == 0 {
		return append(writes, at), nil
	}
	for name, member := range members {
		inner := at
		inner.path = append(slices.Clip(at.path), name)
		if writes, err = flatten(writes, inner, member); err != nil {
			return nil, err
		}
	}
	return writes, nil
}

// checkRoom refuses a patch that would take its source past the limits, unless it takes no more room than before.
func checkRoom(ctx context.Context, keyspace store.Reader, r ref, patch []write) error {
	stored, err := readWrites(ctx, keyspace, r, store.Text(patch[0].source))
	if err != nil {
		return err
	}
	sizes, total := map[string]int{}, 0
	add := func(writes []write) {
		for _, w := range writes {
			if path := w.clustering()[1].Text; path != "" {
				size := len(path) + len(w.value) + store.RowOverhead
				sizes[path], total = size, total+size-sizes[path]
			}
		}
	}
	add(stored)
	fields, bytes := len(sizes), total
	if add(patch); len(sizes) > max(fields, maxPatchedFields) || total > max(bytes, maxPatchedBytes) {
		return problem.TooLarge.Errorf("the source %s would have patched more than %d different fields of this document, or %d bytes; "+
			"send whole parts with PUT, or delete the document and write it again", patch[0].source, maxPatchedFields, maxPatchedBytes)
	}
	return nil
}
