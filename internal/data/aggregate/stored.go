package aggregate

import (
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/data/number"
)

// Shape is a grouping with the dimensions that it had when some slices were stored.
type Shape struct {
	Grouping   ID   `json:"grouping"`
	Dimensions []ID `json:"dimensions,omitempty"`
}

// Shape returns the grouping's present shape.
func (g *Grouping) Shape() Shape {
	shape := Shape{Grouping: g.ID}
	for _, d := range g.Dimensions {
		shape.Dimensions = append(shape.Dimensions, d.ID)
	}
	return shape
}

// Equal says whether slices of the two shapes can be merged.
func (s Shape) Equal(other Shape) bool {
	return s.Grouping == other.Grouping && slices.Equal(s.Dimensions, other.Dimensions)
}

// Column is a stored metric.
type Column struct {
	ID    ID    `json:"id"`
	State State `json:"state"`
}

// ColumnsOf returns the columns of some stored metrics.
func ColumnsOf(metrics []*Metric) []Column {
	columns := make([]Column, len(metrics))
	for i, m := range metrics {
		columns[i] = Column{m.ID, m.Type}
	}
	return columns
}

// NewTableOf returns an empty table with some columns.
func NewTableOf(columns []Column) (*Table, error) {
	t := newTable(nil)
	for _, c := range columns {
		if err := t.AddColumn(c.State); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// AddColumn adds a column of empty states.
func (t *Table) AddColumn(state State) error {
	c := newColumn(state)
	if c == nil {
		return unknownState(state)
	}
	t.states, t.columns = append(slices.Clip(t.states), state), append(t.columns, c)
	return nil
}

func unknownState(state State) error {
	return fmt.Errorf("a stored metric has the type %q, which this release lacks; run the release that wrote it, or a later one", state)
}

// Cells are one column of a table without its keys, for slots that need no names.
type Cells struct{ column column }

// NewCells returns n empty states.
func NewCells(state State, n int) (Cells, error) {
	c := newColumn(state)
	if c == nil {
		return Cells{}, unknownState(state)
	}
	c.grow(n)
	return Cells{c}, nil
}

// Reset leaves n empty states.
func (c Cells) Reset(n int) {
	c.column.reset()
	c.column.grow(n)
}

// Merge is as for a Table.
func (c Cells) Merge(encoded []byte, slots []uint32) error { return c.column.merge(encoded, slots) }

// Encode is as for a Table.
func (c Cells) Encode(dst []byte, slots []uint32) []byte { return c.column.encode(dst, slots) }

// Values is as for a Table.
func (c Cells) Values(quantile float64) func(slot uint32) number.Number {
	return c.column.values(quantile)
}
