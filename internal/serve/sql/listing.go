package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/data/calendar"
	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/engine/workload"
)

// listingRead is a reference to a graph or to documents, which are copied whole.
type listingRead struct{ *reference }

func listingColumns(listing *workload.Listing) []datatype.Column {
	return slices.Concat([]datatype.Column{{Name: tenantColumn, Type: datatype.Text}}, listing.Columns)
}

func (r listingRead) supply(ctx context.Context, name string) error {
	listing, rows := r.relation.Listing, &rowBuffer{}
	columns, whose := listingColumns(listing), r.namedTenants
	if listing.AllTenants {
		whose = r.tenants
	}
	tenants, err := whose()
	if err != nil {
		return err
	}
	if err := r.create(ctx, name, columns, rows); err != nil || r.describing {
		return err
	}
	r.warnWithin(calendar.AllTime)
	for _, tenant := range tenants {
		err := listing.Scan(ctx, tenant, func(tenant string, values ...string) error {
			rows.addText(tenant)
			if rows.addRow(values...); len(rows.batches) == 0 {
				return nil
			}
			return r.drain(ctx, name, len(columns), rows)
		})
		if err != nil {
			return err
		}
	}
	r.reads = append(r.reads, fmt.Sprintf("%s: all %d rows", r.table, rows.rows))
	return r.drain(ctx, name, len(columns), rows)
}
