package cli

import (
	"fmt"

	"github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/widerow/widerow/internal/ingest"
	"github.com/widerow/widerow/internal/serve/client"
)

func tailCommand() *cobra.Command {
	var tail client.Tail
	cmd := &cobra.Command{
		Use:   "tail STREAM",
		Short: "Follow a stream's events, or its rejects",
		Long:  "Print a stream's latest events as JSON Lines, and then new ones as they arrive, until interrupted.",
		Example: `  widerow tail edits
  widerow tail pageviews --tenant acme --rejects --follow=false`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if tail.Stream = args[0]; tail.Latest < 0 || tail.Latest > ingest.MaxLimit {
				return fmt.Errorf("--limit is %d; give a number from 0 to %d", tail.Latest, ingest.MaxLimit)
			}
			c, err := connect(cmd, newStatusLine(cmd))
			if err != nil {
				return err
			}
			return c.Tail(cmd.Context(), tail, func(item json.RawMessage) error {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(string(item)))
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&tail.Rejects, "rejects", false, "show the rejected events, with their reasons")
	cmd.Flags().StringVar(&tail.Tenant, "tenant", "", "the `tenant`, for a stream that has a tenantField")
	cmd.Flags().IntVarP(&tail.Latest, "limit", "n", 10, "how many of the latest to start with")
	cmd.Flags().BoolVarP(&tail.Follow, "follow", "f", true, "keep printing new ones")
	return withServer(cmd)
}
