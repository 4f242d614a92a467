package cube

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/data/aggregate"
	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/storage/store"
)

// lookup is a dimension that a query reads from documents.
type lookup struct {
	dimension       *aggregate.Dimension
	documents       workload.Documents
	keyspace, field string
}

func (c *Cube) addLookup(definition workload.Definition, related workload.Kinds, declared v1alpha1.Lookup, path *field.Path) error {
	d := &aggregate.Dimension{Name: string(declared.Name), Of: c.spec.Dimension(string(declared.Dimension))}
	if c.spec.Dimension(d.Name) != nil || c.spec.Metric(d.Name) != nil {
		return field.Invalid(path.Child("name"), d.Name, "is the name of a dimension or a metric; choose another, and set field")
	}
	if !slices.Contains(c.spec.Dimensions, d.Of) {
		return field.Invalid(path.Child("dimension"), declared.Dimension, "is not in spec.dimensions; name the dimension that holds the documents' ids")
	}
	relative, err := definition.Documents(related, declared.DocumentStoreRef.Name)
	if err != nil {
		return err
	}
	d.MultiValue, d.PerTenant = d.Of.MultiValue, relative.Workload.Describe().PerTenant
	if d.PerTenant && !c.spec.PerTenant {
		return field.Invalid(path.Child("documentStoreRef"), declared.DocumentStoreRef.Name,
			"that store keeps tenants apart, and this cube does not; give them the same tenancy")
	}
	c.spec.Lookups = append(c.spec.Lookups, d)
	c.lookups = append(c.lookups, lookup{d, relative.Workload, relative.Definition.Keyspace(), cmp.Or(string(declared.Field), d.Name)})
	return nil
}

func (c *Cube) lookupKeyspaces() (keyspaces []string) {
	for _, l := range c.lookups {
		keyspaces = append(keyspaces, l.keyspace)
	}
	return keyspaces
}

func (c *Cube) openLookups(s store.Store) map[*aggregate.Dimension]query.Lookup {
	opened := map[*aggregate.Dimension]query.Lookup{}
	for _, l := range c.lookups {
		opened[l.dimension] = l.documents.Lookup(s.Keyspace(l.keyspace), l.field)
	}
	return opened
}
