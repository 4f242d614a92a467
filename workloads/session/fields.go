package session

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/number"
	"github.com/widerow/widerow/internal/storage/codec"
)

const defaultIdleAfter = 30 * time.Second

// fieldSet is the fields of a session, or of a group's objects.
type fieldSet struct {
	list []*sessionField
	// labelBytes bounds the JSON of the fields, apart from the values that their accumulators report.
	labelBytes int
}

type sessionField struct {
	id   uint64
	kind v1alpha1.SessionFieldType
	// label is the JSON that comes before the value: a comma, the name and a colon.
	label []byte
	// source is nil for a count or an activeTime that takes every fragment.
	source, filter *event.Source
	idleAfter      time.Duration
	members        *fieldSet
}

type compiler struct {
	schema *event.Schema
	layout *storedLayout
}

// fields compiles the fields of a session, or of the group that parent describes.
func (c compiler) fields(parent string, specs []v1alpha1.SessionField, path *field.Path) (*fieldSet, error) {
	const longestNumber = 48
	set := &fieldSet{}
	for i, spec := range specs {
		f, err := c.field(parent, spec, path.Index(i))
		if err != nil {
			return nil, err
		}
		set.list, set.labelBytes = append(set.list, f), set.labelBytes+len(f.label)+longestNumber
	}
	return set, nil
}

func (c compiler) field(parent string, spec v1alpha1.SessionField, path *field.Path) (*sessionField, error) {
	f := &sessionField{kind: spec.Type, label: append(event.AppendQuoted([]byte{','}, []byte(spec.Name)), ':')}
	if needsInput := f.kind != v1alpha1.SessionCount && f.kind != v1alpha1.SessionActiveTime; needsInput && spec.Expression == "" {
		spec.Field = cmp.Or(spec.Field, v1alpha1.FieldPath(spec.Name))
	}
	expression, err := c.schema.Expression(spec.Expression, path.Child("expression"))
	if err != nil {
		return nil, err
	}
	f.source = cmp.Or(expression, c.schema.Field(spec.Field))
	if f.kind == v1alpha1.SessionMin || f.kind == v1alpha1.SessionMax || f.kind == v1alpha1.SessionSum {
		c.schema.ReadAsNumber(f.source)
	}
	if f.filter, err = c.schema.Filter(spec.Filter, path.Child("filter")); err != nil {
		return nil, err
	}
	if f.idleAfter, err = readSpan(spec.IdleAfter, path.Child("idleAfter")); err != nil {
		return nil, err
	}
	f.idleAfter = cmp.Or(f.idleAfter, defaultIdleAfter)
	description := fmt.Sprintf("%s%s: %s of field %q, expression %q, filter %q",
		parent, spec.Name, spec.Type, spec.Field, event.Canonical(spec.Expression), event.Canonical(spec.Filter))
	f.id = c.layout.id(description + event.Derivation(f.source, f.filter))
	members := make([]v1alpha1.SessionField, len(spec.Fields))
	for i, member := range spec.Fields {
		members[i].SessionValue = member
	}
	f.members, err = c.fields(fmt.Sprintf("in %d, ", f.id), members, path.Child("fields"))
	return f, err
}

// extract appends, for each field that a fragment feeds, its ID and the framed state of that fragment alone.
func (s *fieldSet) extract(dst []byte, ev *event.Event) ([]byte, error) {
	for _, f := range s.list {
		if f.filter != nil {
			holds, err := ev.Holds(f.filter)
			if err != nil {
				return nil, err
			}
			if !holds {
				continue
			}
		}
		before := len(dst)
		framed, start := openFrame(binary.AppendUvarint(dst, f.id))
		framed, err := f.extract(framed, ev)
		if err != nil {
			return nil, err
		}
		if dst = framed[:before]; len(framed) > start {
			dst = closeFrame(framed, start)
		}
	}
	return dst, nil
}

// extract appends what the field's accumulator would store for one fragment, or nothing if that has no input.
func (f *sessionField) extract(dst []byte, ev *event.Event) ([]byte, error) {
	switch f.kind {
	case v1alpha1.SessionFirst, v1alpha1.SessionLast, v1alpha1.SessionCollect:
		value, err := ev.JSON(f.source)
		return append(dst, value...), err
	case v1alpha1.SessionMin, v1alpha1.SessionMax, v1alpha1.SessionSum:
		return f.extractNumber(dst, ev)
	case v1alpha1.SessionGroup:
		return f.extractMember(dst, ev)
	default:
		return f.extractMatch(dst, ev)
	}
}

func (f *sessionField) extractNumber(dst []byte, ev *event.Event) ([]byte, error) {
	n, err := ev.Number(f.source)
	if err != nil || n.IsNone() {
		return dst, err
	}
	if f.kind != v1alpha1.SessionSum {
		return n.AppendStored(dst), nil
	}
	var sum number.Sum
	sum.Add(n)
	return sum.AppendStored(dst), nil
}

func (f *sessionField) extractMatch(dst []byte, ev *event.Event) ([]byte, error) {
	if f.source != nil {
		if has, err := ev.Has(f.source); !has {
			return dst, err
		}
	}
	if f.kind == v1alpha1.SessionCount {
		return (&counter{n: 1}).appendStored(dst, 0), nil
	}
	return (&activeTime{seen: true}).appendStored(dst, 0), nil
}

func (f *sessionField) extractMember(dst []byte, ev *event.Event) ([]byte, error) {
	key, present, err := ev.Text(f.source)
	if !present {
		return dst, err
	}
	dst, start := openFrame(dst)
	dst = closeFrame(event.AppendQuoted(dst, key), start)
	dst, start = openFrame(codec.AppendVarint(dst, 0))
	if dst, err = f.members.extract(dst, ev); err != nil {
		return nil, err
	}
	return closeFrame(dst, start), nil
}
