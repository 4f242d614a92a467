package identity

import "time"

// Neighbors are the edges of one node.
type Neighbors struct {
	Neighbors []Neighbor `json:"neighbors"`
	Truncated bool       `json:"truncated"`
	Hub       bool       `json:"hub"`
	Blocked   bool       `json:"blocked"`
}

// Cluster is all that a node is linked with, short of hubs.
type Cluster struct {
	Nodes     []Node `json:"nodes"`
	Edges     []Edge `json:"edges"`
	Hubs      []Node `json:"hubs"`
	Truncated bool   `json:"truncated"`
}

// Chain is a shortest way between two nodes.
type Chain struct {
	Linked    bool   `json:"linked"`
	Nodes     []Node `json:"nodes"`
	Edges     []Edge `json:"edges"`
	Truncated bool   `json:"truncated"`
}

// Node is an id on one of the graph's sides.
type Node struct {
	Side string `json:"side"`
	ID   string `json:"id"`
}

// Seen is the times of an edge's first and last event.
type Seen struct {
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
}

// Neighbor is the far end of an edge.
type Neighbor struct {
	Node
	Seen
}

// Edge joins two nodes.
type Edge struct {
	Left  Node `json:"left"`
	Right Node `json:"right"`
	Seen
}

func (g *Graph) showNode(n node) Node { return Node{g.sides[n.side].name, n.id} }

func (s sighting) show() Seen {
	return Seen{s.first.Time(), s.last.Time()}
}

func (g *Graph) showNeighbor(h adjacency) Neighbor {
	return Neighbor{g.showNode(h.far()), h.show()}
}

func (g *Graph) showEdge(h adjacency) Edge {
	var ends [2]Node
	ends[h.node.side], ends[h.far().side] = g.showNode(h.node), g.showNode(h.far())
	return Edge{ends[left], ends[right], h.show()}
}

// showAll never returns nil, which would be null in JSON.
func showAll[T, Shown any](all []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(all))
	for i, each := range all {
		shown[i] = show(each)
	}
	return shown
}
