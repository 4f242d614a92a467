package sql

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/widerow/widerow/internal/data/query"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

// reference is one mention of a workload's table, in the FROM of a block: one SELECT, without those nested in it.
type reference struct {
	*statement
	node, block *syntax.Node
	table       Table
	relation    workload.Relation
	caveats     []query.Warning
	// alias is what the block calls it, in lower case.
	alias string
	placement
}

// placement is where a table stands in a FROM.
type placement struct {
	// joined says that the FROM has others too.
	joined bool
	// optional says that the block has rows where this table has none, so its WHERE is not a filter of the table.
	optional bool
	// opaque says that the block can use columns without naming them.
	opaque bool
}

// resolve finds the workloads' tables, and gives those of the catalog their own names.
func (s *statement) resolve(ctx context.Context) (references []*reference, err error) {
	if err := s.flatten(ctx); err != nil {
		return nil, err
	}
	placed := map[*syntax.Node]*reference{}
	for block := range s.root.All() {
		place(block.Get("from_table"), placement{}, func(n *syntax.Node, p placement) {
			placed[n] = &reference{statement: s, node: n, block: block, placement: p}
		})
	}
	for n := range s.root.All() {
		if n.Type() != "BASE_TABLE" {
			continue
		}
		schema, name := tableName(n)
		if s.definitions[n] != nil {
			continue
		}
		if view, found := catalogView(schema, name); found {
			n.Set("alias", syntax.String(cmp.Or(n.Text("alias"), name))).Rename(view)
			s.dropSchema(schema, name)
			continue
		}
		r := placed[n]
		if r == nil {
			return nil, errNotSelect
		}
		if r.table, err = s.access.find(schema, name, s.session.searchPath()); err != nil {
			return nil, err
		}
		if r.relation, r.caveats, err = r.table.Open(ctx); err != nil {
			return nil, err
		}
		r.alias, r.opaque = cmp.Or(n.Alias(), name), r.opaque || n.List("column_name_alias") != nil
		s.dropSchema(r.table.Schema, name)
		references = append(references, r)
	}
	return references, nil
}

func tableName(n *syntax.Node) (schema, name string) {
	path := append([]string{""}, n.Path()...)
	return path[len(path)-2], path[len(path)-1]
}

func place(n *syntax.Node, p placement, visit func(*syntax.Node, placement)) {
	switch n.Type() {
	case "BASE_TABLE", "SUBQUERY":
		visit(n, p)
	case "PIVOT":
		place(n.Get("source"), placement{true, true, true}, visit)
	case "JOIN":
		kind, manner := n.Text("join_type"), n.Text("ref_type")
		p.joined, p.opaque = true, p.opaque || manner == "NATURAL" || n.Alias() != ""
		matches := slices.Contains([]string{"REGULAR", "NATURAL", "CROSS"}, manner)
		left, right := p, p
		left.optional = p.optional || !slices.Contains([]string{"INNER", "LEFT", "SEMI", "ANTI"}, kind) || !matches && manner != "ASOF"
		right.optional = p.optional || kind != "INNER" && kind != "RIGHT" || !matches
		place(n.Get("left"), left, visit)
		place(n.Get("right"), right, visit)
	}
}

// dropSchema takes it out of the names of a table's columns, since the table that takes its place has none.
func (s *statement) dropSchema(schema, table string) {
	for n := range s.root.All() {
		names := n.Column()
		if at := slices.Index(names, schema); at >= 0 && at < 2 && at+2 < len(names) && names[at+1] == table {
			n.Set("column_names", syntax.Array(n.List("column_names")[at+1:]...))
		}
	}
}

// walkBlock visits the nodes of a block, and those of the queries that are nested in it, but for its common table expressions.
func walkBlock(block *syntax.Node, visit func(n *syntax.Node, nested bool) bool) {
	block.Walk(func(n *syntax.Node) bool {
		switch {
		case n == block:
			return true
		case n == block.Get("cte_map"):
			return false
		case n.IsQuery():
			n.Walk(func(inner *syntax.Node) bool { return visit(inner, true) })
			return false
		}
		return visit(n, false)
	})
}

// has says whether something holds for any node of the block itself.
func (r *reference) has(holds func(*syntax.Node) bool) (found bool) {
	walkBlock(r.block, func(n *syntax.Node, nested bool) bool {
		found = found || !nested && holds(n)
		return !nested && !found
	})
	return found
}

// columnName returns the name of this table's column that a node may refer to. In a nested query, only one with the table's name does.
func (r *reference) columnName(n *syntax.Node, nested bool) string {
	switch names := n.Column(); {
	case len(names) > 1 && names[0] == r.alias:
		return names[1]
	case len(names) == 1 && !nested:
		return names[0]
	}
	return ""
}

// is returns a test for a reference to one of the table's columns.
func (r *reference) is(column string) func(*syntax.Node) bool {
	return func(n *syntax.Node) bool { return r.columnName(n, false) == column && len(n.Column()) <= 2 }
}

func (s *statement) isAggregate(n *syntax.Node) bool {
	return n.Function() == measureFunction || s.aggregates[n.Function()]
}

// aggregated says whether the block's rows are groups.
func (r *reference) aggregated() bool {
	return r.block.List("group_sets") != nil || r.block.Text("aggregate_handling") == "FORCE_AGGREGATES" || r.block.Get("having") != nil || r.has(r.isAggregate)
}

// starred says whether the block takes the table's columns without naming them.
func (r *reference) starred() bool {
	return r.has(func(n *syntax.Node) bool {
		whole := slices.Equal(n.Column(), []string{r.alias}) && r.aliased(n) == nil
		return n.Class() == "STAR" && cmp.Or(syntax.Fold(n.Text("relation_name")), r.alias) == r.alias && r.inSelectList(n) || whole && !r.isColumn(r.alias)
	})
}

// inSelectList tells a star from the ALL of an ORDER BY.
func (r *reference) inSelectList(star *syntax.Node) bool {
	orders := r.block.Modifier("ORDER_MODIFIER").List("orders")
	return len(orders) != 1 || orders[0].Get("expression") != star || star.Get("expr") != nil
}

// isColumn is known only for a report.
func (r *reference) isColumn(name string) bool {
	report := r.relation.Report
	return report != nil && slices.ContainsFunc(reportColumns(report), func(c reportColumn) bool { return syntax.Fold(c.Name) == name })
}

// conjuncts returns the conditions that every row of the table must meet to matter.
func (r *reference) conjuncts() []*syntax.Node {
	if r.optional || r.node.List("column_name_alias") != nil || r.node.Get("sample") != nil || r.block.Get("sample") != nil {
		return nil
	}
	return r.block.Get("where_clause").Conjuncts()
}

// dependsOnly says whether an expression can be worked out from one column of one row alone. For "", it is a constant.
func (r *reference) dependsOnly(n *syntax.Node, column string) bool {
	return !n.Has(func(part *syntax.Node) bool {
		foreign := part.Column() != nil && (column == "" || !r.is(column)(part))
		return foreign || part.Type() == "BASE_TABLE" || part.Class() == "STAR" || part.Class() == "POSITIONAL_REFERENCE" || part.Class() == "WINDOW" ||
			r.isAggregate(part) || part.Function() == "random"
	})
}

// unnesting are the functions that make any number of rows of one.
var unnesting = []string{"unnest", "unlist", "regexp_split_to_table", "generate_subscripts", "_pg_expandarray"}

// rowLimit returns how many rows the block's LIMIT and OFFSET can reach, if its rows are those of its FROM or its groups, one for one.
func (r *reference) rowLimit() (int, bool) {
	modifier := r.block.Modifier("LIMIT_MODIFIER")
	reshapes := r.has(func(n *syntax.Node) bool {
		return n.Class() == "WINDOW" || slices.Contains(unnesting, n.Function())
	})
	if r.joined || reshapes || modifier.Get("limit") == nil || modifier.Text("limit_type") == "PERCENTAGE" || r.block.Get("qualify") != nil ||
		r.node.Get("sample") != nil || r.block.Get("sample") != nil {
		return 0, false
	}
	limit, known := wholeNumber(modifier.Get("limit"))
	if modifier.Get("offset") == nil {
		return limit, known
	}
	offset, offsetKnown := wholeNumber(modifier.Get("offset"))
	return limit + offset, known && offsetKnown
}

// wholeNumber reads a literal of up to 31 bits.
func wholeNumber(n *syntax.Node) (int, bool) {
	text, isLiteral := n.NumberLiteral()
	number, err := strconv.ParseUint(text, 10, 31)
	return int(number), isLiteral && err == nil
}

// selected returns the expression that a term of ORDER BY or GROUP BY stands for, by its position or its alias, or nil if that is unknown.
func (r *reference) selected(term *syntax.Node) *syntax.Node {
	list := r.block.List("select_list")
	if text, isPosition := term.Literal("INTEGER"); isPosition {
		position, _ := strconv.Atoi(text)
		if position < 1 || position > len(list) || r.starred() {
			return nil
		}
		return list[position-1]
	}
	return cmp.Or(r.aliased(term), term)
}

// aliased returns the item of the select list whose alias a node is, or nil.
func (r *reference) aliased(n *syntax.Node) *syntax.Node {
	if names := n.Column(); len(names) == 1 {
		for _, item := range slices.Backward(r.block.List("select_list")) {
			if item.Alias() == names[0] && item != n {
				return item
			}
		}
	}
	return nil
}
