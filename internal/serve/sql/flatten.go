package sql

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

const maxTables = 200

// flatten puts a workload's table in the place of each subquery or common table expression that only passes its rows on,
// as tools write them, so that the SELECT around it can be pushed down. It drops the common table expressions that nothing names.
func (s *statement) flatten(ctx context.Context) error {
	for changed := true; changed; {
		s.definitions = map[*syntax.Node]*syntax.Node{}
		s.link(s.root, nil)
		tables := 0
		for n := range s.root.All() {
			if n.Type() == "BASE_TABLE" {
				tables++
			}
		}
		if tables > maxTables {
			return failure(tooComplex, "the statement names tables more than %d times; split it", maxTables)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		changed = s.dropUnnamed() || s.root.Has(func(block *syntax.Node) (inlined bool) {
			place(block.Get("from_table"), placement{}, func(table *syntax.Node, p placement) {
				inlined = s.inline(&reference{statement: s, node: table, block: block, placement: p}) || inlined
			})
			return inlined
		})
	}
	return nil
}

// link finds the tables that are common table expressions. Visible has the entries of those that a node can name.
func (s *statement) link(n *syntax.Node, visible []*syntax.Node) {
	n.Walk(func(each *syntax.Node) bool {
		if path := each.Path(); each.Type() == "BASE_TABLE" && len(path) == 1 {
			for _, entry := range visible {
				if syntax.Fold(entry.Text("key")) == path[0] {
					s.definitions[each] = entry.Get("value")
				}
			}
		}
		entries, inner := each.List("cte_map", "map"), slices.Clip(visible)
		for _, entry := range entries {
			if entry.Get("value", "query_node").Type() == "RECURSIVE_CTE_NODE" {
				s.link(entry.Get("value"), append(inner, entry))
			} else {
				s.link(entry.Get("value"), inner)
			}
			inner = append(inner, entry)
		}
		for _, item := range each.Items {
			if len(entries) > 0 && item != each.Get("cte_map") {
				s.link(item, inner)
			}
		}
		return len(entries) == 0
	})
}

func (s *statement) dropUnnamed() (dropped bool) {
	named := slices.Collect(maps.Values(s.definitions))
	for n := range s.root.All() {
		if entries := n.Get("cte_map", "map"); entries != nil {
			before := len(entries.Items)
			entries.Items = slices.DeleteFunc(entries.Items, func(entry *syntax.Node) bool { return !slices.Contains(named, entry.Get("value")) })
			dropped = dropped || len(entries.Items) < before
		}
	}
	return dropped
}

// queryOf returns that of a subquery or a common table expression in a FROM, and nil for any other table.
func (s *statement) queryOf(table *syntax.Node) *syntax.Node {
	return cmp.Or(s.definitions[table].Get("query_node"), table.Get("subquery", "node"))
}

// inline does so for one of a block's tables, and moves the inner WHERE to the block's.
func (s *statement) inline(outer *reference) bool {
	query := s.queryOf(outer.node)
	inner, where := query.Get("from_table"), query.Get("where_clause").Clone()
	renames := outer.node.List("column_name_alias") != nil || inner.List("column_name_alias") != nil || s.definitions[outer.node].List("aliases") != nil
	samples := cmp.Or(outer.node.Get("sample"), outer.block.Get("sample"), query.Get("sample"), inner.Get("sample")) != nil
	if inner.Type() != "BASE_TABLE" || s.definitions[inner] != nil || renames || samples || query.List("modifiers") != nil || query.Get("qualify") != nil ||
		(&reference{statement: s, block: query}).aggregated() || where != nil && (outer.optional || outer.opaque || where.Has(hasScope)) {
		return false
	}
	schema, name := tableName(inner)
	table, err := s.access.find(schema, name, s.session.searchPath())
	if _, isCatalog := catalogView(schema, name); err != nil || isCatalog {
		return false
	}
	own, list := cmp.Or(inner.Alias(), name), query.List("select_list")
	// An aggregate does not mind columns that it does not name.
	named := table.Relation.Report != nil && outer.aggregated() && !outer.joined && !slices.ContainsFunc(list, func(item *syntax.Node) bool {
		return item.Column() == nil || item.Alias() != "" && item.Alias() != syntax.Fold(nameOf(item))
	})
	if !named && (len(list) != 1 || !list[0].IsPlainStar()) {
		return false
	}
	alias := cmp.Or(outer.node.Alias(), strings.Join(outer.node.Path(), ""), s.newTable())
	for n := range where.All() {
		if names := n.Column(); names != nil {
			written := n.List("column_names")
			if at := slices.Index(names, own); at >= 0 && at < len(names)-1 && (at == 0 || names[0] == table.Schema) {
				written = written[at+1:]
			}
			n.Set("column_names", syntax.Array(append([]*syntax.Node{syntax.String(alias)}, written...)...))
		}
	}
	outer.node.Set("alias", syntax.String(alias)).Replace(syntax.Table(table.Name, alias).InSchema(table.Schema))
	outer.block.Set("where_clause", syntax.And(append(where.Conjuncts(), outer.block.Get("where_clause").Conjuncts()...)...))
	return true
}

// hasScope says that names below a node may be its own.
func hasScope(n *syntax.Node) bool {
	return n.Class() == "SUBQUERY" || n.Class() == "STAR" || n.Class() == "LAMBDA" || n.Class() == "POSITIONAL_REFERENCE"
}
