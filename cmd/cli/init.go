package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/cmd/suggest"
	"github.com/widerow/widerow/internal/ingest/files"
)

func initCommand() *cobra.Command {
	var (
		options suggest.Options
		written fileFlags
	)
	cmd := &cobra.Command{
		Use:   "init FILE",
		Short: "Print a stream and a cube that fit a file of events",
		Long: `Look at a file of events, in any format that send takes, and print a stream and a cube that work on it.
Both are named after the file, and - is standard input. Comments tell what was left out, and why.`,
		Example: `  widerow init orders.csv > orders.yaml
  widerow init export.csv --name orders --time-field 'Order Date' --time-format 02/01/2006`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Format, options.Encoding, err = written.parse(); err != nil {
				return err
			}
			options.File, options.Format = args[0], cmp.Or(options.Format, files.FormatOf(args[0]))
			source := os.Stdin
			if options.File != "-" {
				if source, err = os.Open(options.File); err != nil {
					return err
				}
				defer source.Close()
			}
			defer context.AfterFunc(cmd.Context(), func() { os.Exit(1) })() // a read of standard input cannot be interrupted
			manifests, err := suggest.Manifests(source, options)
			if err != nil {
				return fmt.Errorf("%s: %w", options.File, err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), manifests)
			return err
		},
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "the `name` of the stream and the cube (default: the file's)")
	cmd.Flags().StringVar(&options.TimeField, "time-field", "", "the `field` that holds an event's time (default: the likeliest)")
	cmd.Flags().StringVar(&options.TimeFormat, "time-format", "", "the stream's timeFormat, such as unixMilli or the `layout` 02/01/2006")
	cmd.Flags().StringVar(&options.TimeZone, "time-zone", "UTC", "the `zone` of times that name none, or whose abbreviation has several meanings")
	cmd.Flags().BoolVar(&options.ArrivalTime, "arrival-time", false, "date each event by when it is sent")
	cmd.MarkFlagsMutuallyExclusive("arrival-time", "time-field")
	cmd.Flags().StringVar(&options.DecimalSeparator, "decimal-separator", "", "the `character` before the decimals of numbers, . or , (default: what the numbers show)")
	written.addTo(cmd)
	return cmd
}
