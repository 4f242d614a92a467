package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/config/samples"
	"github.com/widerow/widerow/internal/client"
	"github.com/widerow/widerow/internal/demo"
	"github.com/widerow/widerow/internal/dev"
	"github.com/widerow/widerow/internal/manifest"
	"github.com/widerow/widerow/internal/workload"
)

// demoReports are titles, and the arguments of `widerow query` that give them.
var demoReports = [][2]string{
	{"Sections, by page views", "audience --by category --order -pageViews"},
	{"The five most read pages", "audience --by url --metrics reads,pageViews,visitors --order -reads --limit 5"},
	{"Phones, day by day in Stockholm", "audience --grain day --where device=phone --metrics pageViews,visitors,readRate"},
	{"Recipes over the last day, from the time series", "series/traffic --where category=recipes --grain 4h --from now-1d --fill null"},
}

const demoNextSteps = `
Nothing was left on disk. To keep exploring, run these from a checkout, in two terminals:

  go run . dev -f config/samples/publisher.yaml --demo
  go run . query audience --tenant acme --by author,device --from now-24h
`

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Run the publisher sample on made-up traffic, print reports and exit",
		Example: "  widerow demo",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := manifest.Parse("publisher.yaml", samples.Publisher)
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			return dev.Run(ctx, dev.Config{
				Manifests: set, Storage: dev.Storage{InMemory: true}, Listen: "127.0.0.1:0", Logger: warnings(cmd),
				Ready: func(ctx context.Context, address string, catalog workload.Catalog) error {
					defer stop()
					return showDemo(ctx, cmd, address, catalog)
				},
			})
		},
	}
}

func showDemo(ctx context.Context, cmd *cobra.Command, address string, catalog workload.Catalog) error {
	out := cmd.OutOrStdout()
	c, err := client.New(address, "")
	if err != nil {
		return err
	}
	streams, err := demo.New(catalog, 1)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Sending about %d made-up browser events, from %d sites over %d days, to config/samples/publisher.yaml.\n"+
		"It assembles them into page views, and counts those in a cube and a time series.\n",
		demo.HistoryEvents, len(demo.Tenants), demo.HistoryDays)
	for _, traffic := range streams {
		if err := traffic.SendHistory(ctx, c); err != nil {
			return err
		}
	}
	for _, each := range demoReports {
		name, flags, _ := strings.Cut(each[1], " ")
		flags = "--tenant " + demo.Tenants[0] + " " + flags
		fmt.Fprintf(out, "\n%s\n$ widerow query %s %s\n", each[0], name, flags)
		parameters, err := parametersOf(flags)
		if err != nil {
			return err
		}
		if err := (report{c, out, newStatusLine(cmd)}).print(ctx, name, parameters, "table"); err != nil {
			return err
		}
	}
	_, err = fmt.Fprint(out, demoNextSteps)
	return err
}

// parametersOf reads flags as `query` does, so that the command shown is the one that ran.
func parametersOf(flags string) (url.Values, error) {
	query := queryCommand()
	if err := query.ParseFlags(strings.Fields(flags)); err != nil {
		return nil, err
	}
	return queryParameters(query)
}
