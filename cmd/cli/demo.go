package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/cmd/demo"
	"github.com/widerow/widerow/cmd/dev"
	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/client"
)

// demoReports are titles, and the arguments of `widerow query` that give them.
var demoReports = [][2]string{
	{"One site's sections", "audience --tenant acme --by category --order -pageViews"},
	{"Revenue by advertiser, under two attribution models", "revenue --by advertiser,model --where model=last-ad --where model=decay"},
}

const demoWelcome = `Console: %s
%s
A publisher is running in this process, in memory: browser fragments become page views, which feed reports and attribution.
A week of made-up history is loading, and new traffic follows. Ctrl-C stops it.
`

func demoCommand() *cobra.Command {
	config := dev.Config{Storage: dev.Storage{InMemory: true}, Tenants: demo.Tenants}
	var limit time.Duration
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run a whole publisher on made-up traffic, with the console",
		Example: "  widerow demo\n  widerow demo --listen 127.0.0.1:8080 --for 5m",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Manifests, err = demo.Publisher(); err != nil {
				return err
			}
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			if limit > 0 {
				time.AfterFunc(limit, stop)
			}
			config.Logger = warnings(cmd)
			config.Ready = func(ctx context.Context, at dev.Addresses, catalog workload.Catalog) error {
				url := at.HTTP
				fmt.Fprintf(cmd.OutOrStdout(), demoWelcome, url, sqlLine(at))
				c, err := client.New(url, "")
				if err != nil {
					return err
				}
				return demo.Feed(ctx, c, catalog, 1, func(ctx context.Context) error { return showDemo(ctx, cmd, c, url) })
			}
			return dev.Run(ctx, config)
		},
	}
	cmd.Flags().StringVar(&config.Listen, "listen", "127.0.0.1:0", "the `address` to serve on; port 0 picks a free one")
	sqlFlags(cmd.Flags(), &config)
	cmd.Flags().DurationVar(&limit, "for", 0, "stop after this long (default: at Ctrl-C)")
	return cmd
}

// showDemo prints each report once it has rows. It reads the flags as `query` does, so the command shown is the one that ran.
func showDemo(ctx context.Context, cmd *cobra.Command, c *client.Client, url string) error {
	for _, each := range demoReports {
		words, query := strings.Fields(each[1]), queryCommand()
		if err := query.ParseFlags(words[1:]); err != nil {
			return err
		}
		parameters, err := queryParameters(query)
		var table strings.Builder
		for ; err == nil && strings.Count(table.String(), "\n") < 2; time.Sleep(200 * time.Millisecond) {
			table.Reset()
			err = report{c, &table, newStatusLine(cmd)}.print(ctx, words[0], parameters, "table")
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n$ widerow query %s --server %s\n%s", each[0], each[1], url, &table)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "\nThe rest is in the console: %s\n", url)
	return err
}
