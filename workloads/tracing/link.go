package tracing

import (
	"cmp"
	"slices"
)

// edge is a call from one service to another.
type edge struct{ parent, child string }

type tally struct{ calls, errors int64 }

type calls map[edge]tally

func (c calls) add(e edge, t tally, sign int64) {
	sum := tally{c[e].calls + sign*t.calls, c[e].errors + sign*t.errors}
	if c[e] = sum; sum == (tally{}) {
		delete(c, e)
	}
}

func (c calls) note(parent, child string, failed bool) {
	one := tally{calls: 1}
	if failed {
		one.errors = 1
	}
	if parent != "" && child != "" {
		c.add(edge{parent, child}, one, 1)
	}
}

// node is a span as its reports together describe it. The two sides of a call may share an id, and are then two nodes.
type node struct {
	id, parentID   spanID
	kind           kind
	local          endpoint
	remote         string
	shared, failed bool
	children       []*node
}

// link counts the calls in a trace as Zipkin does. The order of the spans makes no difference.
func link(spans []span) calls {
	if len(spans) == 0 {
		return nil
	}
	type visit struct{ at, above *node } // above is the nearest ancestor that has a kind
	found := calls{}
	for queue := []visit{{at: plant(gather(spans))}}; len(queue) > 0; queue = queue[1:] {
		at, above := queue[0].at, queue[0].above
		if at.count(found, above); at.kind != 0 {
			above = at
		}
		for _, child := range at.children {
			queue = append(queue, visit{child, above})
		}
	}
	return found
}

func (n *node) count(found calls, above *node) {
	here, role := n.local.Service, n.kind
	if role == 0 && here != "" && n.remote != "" {
		role = client
	}
	var caller string
	failed := n.failed
	if above != nil && above.local.Service != "" {
		caller = above.local.Service
		failed = failed || above.failed && above.kind == client && above.id == n.parentID
	}
	switch {
	case role == producer:
		found.note(here, n.remote, n.failed)
	case role == consumer:
		found.note(n.remote, here, n.failed)
	case role == server:
		found.note(cmp.Or(caller, n.remote), here, failed)
	case role == client && (n.kind == 0 || len(n.children) == 0): // else the server counts the call, and knows its own name better
		if caller != here {
			found.note(caller, here, false)
		}
		found.note(cmp.Or(here, caller), n.remote, failed)
	}
}

// gather joins the reports of each span, and sorts the nodes by id, a client's before its servers'.
func gather(spans []span) []node {
	nodes := make([]node, len(spans))
	for i := range spans {
		s := &spans[i]
		_, failed := s.Tags.find(errorTag)
		nodes[i] = node{id: s.ID, parentID: s.ParentID, kind: s.Kind, local: s.Local, remote: s.Remote.Service, shared: s.Shared, failed: failed}
	}
	nodes = joinServers(nodes)
	slices.SortFunc(nodes, compareNodes)
	joined := nodes[:1]
	for _, next := range nodes[1:] {
		last := &joined[len(joined)-1]
		if last.id == next.id && last.shared == next.shared && last.merge(next) {
			continue
		}
		if last.id == next.id {
			if next.shared = next.shared || last.kind == client && next.kind == server; next.shared {
				next.parentID = cmp.Or(next.parentID, last.parentID)
			}
		}
		joined = append(joined, next)
	}
	return joined
}

// joinServers joins the reports of each server's span. It may share its id with a client's, and only some reports may say so.
// One that has no kind either is the server's if it names a service that only serves the call.
func joinServers(nodes []node) []node {
	type side struct {
		id      spanID
		service string
	}
	serves := map[side]bool{}
	for _, n := range nodes {
		at := side{n.id, n.local.Service}
		if only, seen := serves[at]; at.service != "" && (n.shared || n.kind != 0) {
			serves[at] = n.isServer() && (only || !seen)
		}
	}
	var servers []node
	others := nodes[:0]
	for _, n := range nodes {
		if n.isServer() || n.kind == 0 && serves[side{n.id, n.local.Service}] {
			servers = append(servers, n)
		} else {
			others = append(others, n)
		}
	}
	slices.SortFunc(servers, func(a, b node) int {
		if a.id != b.id {
			return slices.Compare(a.id[:], b.id[:])
		}
		return compareReports(a, b)
	})
	joined := servers[:0]
	for _, next := range servers {
		if last := len(joined) - 1; last < 0 || joined[last].id != next.id || !joined[last].merge(next) {
			joined = append(joined, next)
		}
	}
	return append(others, joined...)
}

func (n *node) isServer() bool { return n.shared || n.kind == server }

func compareNodes(a, b node) int {
	if order := slices.Compare(a.id[:], b.id[:]); order != 0 {
		return order
	}
	rank := func(n node) int {
		switch {
		case n.shared:
			return 2
		case n.kind == client:
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), compareReports(a, b))
}

// compareReports orders the reports of one id, so that those of one endpoint are neighbours.
func compareReports(a, b node) int {
	return cmp.Or(cmp.Compare(a.local.Service, b.local.Service), cmp.Compare(a.local.IPv4, b.local.IPv4),
		cmp.Compare(a.local.IPv6, b.local.IPv6), cmp.Compare(a.local.Port, b.local.Port),
		cmp.Compare(a.kind, b.kind), cmp.Compare(a.remote, b.remote), slices.Compare(a.parentID[:], b.parentID[:]))
}

// merge joins another report to n, unless their endpoints disagree.
func (n *node) merge(other node) bool {
	a, b := n.local, other.local
	if differ(a.Service, b.Service) || differ(a.IPv4, b.IPv4) || differ(a.IPv6, b.IPv6) || differ(a.Port, b.Port) {
		return false
	}
	n.local = endpoint{cmp.Or(a.Service, b.Service), cmp.Or(a.IPv4, b.IPv4), cmp.Or(a.IPv6, b.IPv6), cmp.Or(a.Port, b.Port)}
	n.parentID, n.kind, n.remote = cmp.Or(n.parentID, other.parentID), cmp.Or(n.kind, other.kind), cmp.Or(n.remote, other.remote)
	n.shared, n.failed = n.shared || other.shared, n.failed || other.failed
	return true
}

func differ[T comparable](a, b T) bool {
	var unknown T
	return a != b && a != unknown && b != unknown
}

// plant makes a tree of the nodes. One whose parent is missing hangs from the root, which may itself be missing.
func plant(nodes []node) *node {
	type name struct {
		id     spanID
		shared bool
		local  endpoint // only of one that is shared, as a retry may reach several servers
	}
	var root *node
	named := make(map[name]*node, len(nodes))
	for i := range nodes {
		n := &nodes[i]
		if n.shared {
			named[name{n.id, true, n.local}] = n
		} else if named[name{id: n.id}] = n; root == nil && n.parentID == (spanID{}) {
			root = n
		}
	}
	root = cmp.Or(root, &node{})
	for i := range nodes {
		n, parent := &nodes[i], named[name{id: nodes[i].id}]
		if !n.shared {
			parent = cmp.Or(named[name{n.parentID, true, n.local}], named[name{id: n.parentID}])
		}
		if parent = cmp.Or(parent, root); n != root {
			parent.children = append(parent.children, n)
		}
	}
	return root
}
