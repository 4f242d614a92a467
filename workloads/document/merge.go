package document

import (
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
)

// memberwise is the rule of the objects on the way to a dotted field.
const memberwise v1alpha1.MergeRule = "memberwise"

// rules are by dotted path. A field that has none goes by priority.
type rules map[string]v1alpha1.MergeRule

func readRules(fields []v1alpha1.DocumentField, path *field.Path) (rules, error) {
	all := rules{}
	for _, f := range fields {
		for name := string(f.Name); strings.Contains(name, "."); all[name] = memberwise {
			name = name[:strings.LastIndex(name, ".")]
		}
	}
	for i, f := range fields {
		if all[string(f.Name)] == memberwise {
			return nil, field.Invalid(path.Index(i).Child("name"), f.Name, "a field inside it has a rule too; keep one of the two")
		}
		all[string(f.Name)] = f.Rule
	}
	return all, nil
}

// Origin says where a field's value is from.
type Origin struct {
	Source string    `json:"source"`
	Time   time.Time `json:"time"`
	// Sources are all that gave to a union. Source is the latest of them.
	Sources []string `json:"sources,omitempty"`
}

// merged is a document as readers see it.
type merged struct {
	root *node
	// provenance is by dotted path.
	provenance map[string]Origin
}

func (r rules) merge(doc *document) (m merged, err error) {
	m.provenance = map[string]Origin{}
	m.root, err = r.mergeObjects(slices.DeleteFunc(slices.Clone(doc.parts), func(p part) bool { return p.state != Present }), "", m.provenance)
	return m, err
}

// mergeObjects takes the objects that sources have at a path, in order of priority.
func (r rules) mergeObjects(objects []part, prefix string, provenance map[string]Origin) (_ *node, err error) {
	offers := map[string][]part{}
	for _, object := range objects {
		if err := object.open(); err != nil {
			return nil, err
		}
		for name, member := range object.members {
			offers[name] = append(offers[name], part{source: object.source, node: member})
		}
	}
	result := &node{members: make(map[string]*node, len(offers))}
	for name, offered := range offers {
		if result.members[name], err = r.mergeField(offered, prefix+name, provenance); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (r rules) mergeField(offered []part, path string, provenance map[string]Origin) (*node, error) {
	winner := offered[0]
	switch rule := r[path]; {
	case rule == memberwise && winner.isObject():
		return r.mergeObjects(slices.DeleteFunc(offered, func(p part) bool { return !p.isObject() }), path+".", provenance)
	case rule == v1alpha1.MergeUnion && slices.ContainsFunc(offered, isNotNull):
		offered = slices.DeleteFunc(offered, func(p part) bool { return !isNotNull(p) })
		from := Origin{Source: latest(offered).source, Time: latest(offered).time.Time()}
		for _, p := range offered {
			from.Sources = append(from.Sources, p.source)
		}
		provenance[path] = from
		return union(offered)
	case rule == v1alpha1.MergeLatest:
		winner = latest(offered)
	}
	provenance[path] = Origin{Source: winner.source, Time: winner.time.Time()}
	return winner.node, nil
}

func isNotNull(p part) bool { return p.raw.Kind() != 'n' }

// latest settles a tie by priority.
func latest(offered []part) part {
	winner := offered[0]
	for _, p := range offered {
		if p.time > winner.time {
			winner = p
		}
	}
	return winner
}

// union keeps the first of equal elements, and takes a value that is no array for one element.
func union(offered []part) (*node, error) {
	all, seen := []jsontext.Value{}, map[string]bool{}
	for _, p := range offered {
		elements := []jsontext.Value{p.appendJSON(nil)}
		if p.raw.Kind() == '[' {
			if err := json.Unmarshal(p.raw, &elements, lenient); err != nil {
				return nil, err
			}
		}
		for _, element := range elements {
			canonical := element.Clone()
			if err := canonical.Canonicalize(lenient, jsontext.CanonicalizeRawInts(false)); err != nil {
				return nil, err
			}
			if !seen[string(canonical)] {
				all, seen[string(canonical)] = append(all, element), true
			}
		}
	}
	raw, err := json.Marshal(all, lenient, jsontext.PreserveRawStrings(true))
	return &node{raw: raw}, err
}

// field finds a flat key of exactly that name, or else nested objects. It gives nil for one that is absent.
func (m merged) field(path string) (*node, error) {
	if flat := m.root.members[path]; flat != nil {
		return flat, nil
	}
	at := m.root
	for name := range strings.SplitSeq(path, ".") {
		if at == nil || !at.isObject() {
			return nil, nil
		}
		if err := at.open(); err != nil {
			return nil, err
		}
		at = at.members[name]
	}
	return at, nil
}
