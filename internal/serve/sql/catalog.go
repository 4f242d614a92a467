package sql

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/data/query"
)

// catalogSource has the views and functions of pg_catalog and information_schema that clients use, each after those that it needs.
//
//go:embed catalog.sql
var catalogSource string

// definition is one of those.
type definition struct {
	name, source string
	isView       bool
	needs        []string
}

// The catalog's views rest on these, which hold only what the token may know.
const relationsTable, attributesTable, settingsMacro = "_relations", "_attributes", "_settings"

var definitions = sync.OnceValue(func() (all []definition) {
	head, word := regexp.MustCompile(`(?m)^CREATE TEMP (VIEW|MACRO) "?(\w+)`), regexp.MustCompile(`\w+`)
	known := []string{relationsTable, attributesTable, settingsMacro}
	for source := range strings.SplitSeq(catalogSource, ";\n") {
		if match := head.FindStringSubmatch(source); match != nil {
			needs := slices.DeleteFunc(word.FindAllString(source, -1), func(name string) bool { return !slices.Contains(known, name) })
			all, known = append(all, definition{match[2], source, match[1] == "VIEW", needs}), append(known, match[2])
		}
	}
	return all
})

// catalogView returns the name under which a table of the catalog is defined.
func catalogView(schema, name string) (string, bool) {
	if schema == "information_schema" {
		name = "information_schema_" + name
	} else if schema != "" && schema != "pg_catalog" || !strings.HasPrefix(name, "pg_") {
		return "", false
	}
	return name, slices.ContainsFunc(definitions(), func(d definition) bool { return d.isView && d.name == name })
}

// defineCatalog makes as much of the catalog as the statement names.
func (s *statement) defineCatalog(ctx context.Context) error {
	named := map[string]bool{}
	for n := range s.root.All() {
		if path := n.Path(); len(path) == 1 {
			named[path[0]] = true
		} else if names := n.Column(); len(names) == 1 { // such as current_user
			named[names[0]] = true
		}
	}
	var sources []string
	for _, d := range slices.Backward(definitions()) {
		if named[d.name] && !s.catalog[d.name] {
			sources, s.catalog[d.name] = append(sources, d.source), true
			for _, name := range d.needs {
				named[name] = true
			}
		}
	}
	if len(sources) == 0 {
		return nil
	}
	for name, supply := range map[string]func(context.Context) error{relationsTable: s.listRelations, attributesTable: s.listAttributes, settingsMacro: s.listSettings} {
		if named[name] && !s.catalog[name] {
			if err := supply(ctx); err != nil {
				return err
			}
			s.catalog[name] = true
		}
	}
	slices.Reverse(sources)
	return s.Execute(ctx, strings.Join(sources, ";\n"))
}

// oid stays the same for as long as the table's name does.
func (t Table) oid() string {
	const first = 1 << 20
	return fmt.Sprint(first + xxh3.HashString(t.String())%(1<<31-first))
}

func (s *statement) listRelations(ctx context.Context) error {
	var rows rowBuffer
	for _, t := range s.access.Tables {
		rows.addRow(t.oid(), t.Schema, t.Name)
	}
	return s.create(ctx, relationsTable, []datatype.Column{{Name: "oid", Type: datatype.BigInt}, {Name: "schema", Type: datatype.Text}, {Name: "name", Type: datatype.Text}}, &rows)
}

func (s *statement) listAttributes(ctx context.Context) error {
	var rows rowBuffer
	for _, t := range s.access.Tables {
		for i, c := range s.describeColumns(ctx, t) {
			var remark string
			if c.metric != nil {
				remark = fmt.Sprintf("A metric of the type %s. MEASURE(%s) gives it for a group.", c.metric.Type, c.Name)
			}
			rows.addRow(t.oid(), strconv.Itoa(i+1), c.Name, string(c.Type), remark)
		}
	}
	return s.create(ctx, attributesTable, []datatype.Column{
		{Name: "relation", Type: datatype.BigInt}, {Name: "number", Type: datatype.SmallInt}, {Name: "name", Type: datatype.Text},
		{Name: "type", Type: datatype.Text}, {Name: "remark", Type: datatype.Text},
	}, &rows)
}

// describeColumns lets one archive that cannot be read leave the rest of the catalog whole.
func (s *statement) describeColumns(ctx context.Context, t Table) (columns []reportColumn) {
	switch {
	case t.Relation.Report != nil:
		return reportColumns(t.Relation.Report)
	case t.Relation.Listing != nil:
		for _, c := range listingColumns(t.Relation.Listing) {
			columns = append(columns, reportColumn{Column: c})
		}
	case !s.describing:
		found, err := s.eventsColumns(ctx, t, s.tenantOf(t))
		if err != nil {
			s.warn(query.Warning{Code: "columnsLeftOut", Message: fmt.Sprintf("the fields of %s are not listed: %s", t, Explain(err).Message)})
		}
		for _, c := range found {
			columns = append(columns, reportColumn{Column: c.Column})
		}
	}
	return columns
}

func (s *statement) listSettings(ctx context.Context) error {
	return s.Execute(ctx, "CREATE TEMP MACRO "+settingsMacro+"() AS "+s.session.spellSettings())
}
