package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/internal/serve/protocol"
)

func funnelCommand() *cobra.Command {
	var request protocol.Analysis
	cmd := &cobra.Command{
		Use:     "funnel ARCHIVE --person FIELD --step CONDITION --step CONDITION --within DURATION",
		Short:   "Count the people who reach each of some steps, in order",
		Example: `  widerow funnel events --person visitor --step "type = 'view'" --step "type = 'buy'" --within 7d`,
	}
	cmd.Flags().StringArrayVar(&request.Steps, "step", nil, "a `condition` in SQL on the archive's columns; repeat it for each step")
	cmd.Flags().StringVar(&request.Within, "within", "", "how long after the first step the others may come: a `duration` such as 30m or 7d")
	return asAnalysis(cmd, protocol.FunnelsPath, &request)
}

func retentionCommand() *cobra.Command {
	var request protocol.Analysis
	cmd := &cobra.Command{
		Use:     "retention ARCHIVE --person FIELD",
		Short:   "Count the people of each cohort who come back in each period",
		Example: "  widerow retention events --person visitor --grain week --graph people",
	}
	cmd.Flags().StringVar(&request.Grain, "grain", "week", "the `period`: day, week or month")
	return asAnalysis(cmd, protocol.RetentionPath, &request)
}

func asAnalysis(cmd *cobra.Command, path string, request *protocol.Analysis) *cobra.Command {
	var output string
	flags := cmd.Flags()
	flags.StringVar(&request.Person, "person", "", "the `field` that tells people apart")
	flags.StringVar(&request.Graph, "graph", "", "the `name` of a graph that joins a person's ids")
	flags.StringVar(&request.Where, "where", "", "a `condition` in SQL on the events that count")
	flags.StringVar(&request.By, "by", "", "a `field` to break the people down by, as their first event has it")
	flags.StringVar(&request.From, "from", "", "the first `time`, such as 2024-03-09 or now-7d")
	flags.StringVar(&request.To, "to", "", "the `time` at which the range ends, which is excluded")
	flags.StringVar(&request.TimeZone, "time-zone", "", "the `zone` of dates and periods (default: the stream's)")
	flags.StringVar(&request.Tenant, "tenant", "", "the `tenant`, for an archive that keeps them apart")
	flags.StringVarP(&output, "output", "o", "table", "the `format`: table, json, csv or parquet, or sql for the statement")
	cobra.CheckErr(cmd.MarkFlagRequired("person"))
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return printRows(cmd, output, func(c *client.Client, format string, out io.Writer) error {
			request.Format = format
			return c.Analyze(cmd.Context(), path, strings.TrimPrefix(args[0], "archive/"), *request, out)
		}, "sql")
	}
	return withServer(cmd)
}
