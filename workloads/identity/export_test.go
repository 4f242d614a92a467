package identity

import (
	"time"

	"github.com/widerow/widerow/internal/workload"
)

// Tuning replaces those of a graph's settings that are not zero.
type Tuning struct {
	Kept, WalkBytes, FoldRows int
	Now                       func() time.Time
}

// Apply tunes a workload, which is a graph.
func (t Tuning) Apply(w workload.Workload) {
	g := w.(*graph)
	for setting, value := range map[*int]int{&g.kept: t.Kept, &g.walkBytes: t.WalkBytes, &g.foldRows: t.FoldRows} {
		if value != 0 {
			*setting = value
		}
	}
	if t.Now != nil {
		g.now = t.Now
	}
}

// Nodes is the table of the edges.
var Nodes = nodes
