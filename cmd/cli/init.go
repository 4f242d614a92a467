package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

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
		Short: "Print a stream, a cube and an archive that fit a file of events",
		Long: `Look at a file or a folder of events, in any format that send takes, and print a stream, a cube and an archive that work on it.
All are named after the file, and - is standard input. Comments tell what was left out, and why.`,
		Example: `  widerow init orders.csv > orders.yaml
  widerow init export.csv --name orders --time-field 'Order Date' --time-format 02/01/2006`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Format, options.Encoding, err = written.parse(); err != nil {
				return err
			}
			options.File = args[0]
			if options.Files, err = sampledFiles(cmd, options); err != nil {
				return err
			}
			defer context.AfterFunc(cmd.Context(), func() { os.Exit(1) })() // a read of standard input cannot be interrupted
			if len(options.Files) > 0 && options.Files[0] != options.File {
				options.File = folderOf(options.File)
			}
			manifests, err := suggest.Manifests(os.Stdin, options)
			if err != nil {
				return fmt.Errorf("%s: %w", options.File, err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), manifests)
			return err
		},
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "the `name` of the resources (default: the file's)")
	cmd.Flags().StringVar(&options.TimeField, "time-field", "", "the `field` that holds an event's time (default: the likeliest)")
	cmd.Flags().StringVar(&options.TimeFormat, "time-format", "", "the stream's timeFormat, such as unixMilli or the `layout` 02/01/2006")
	cmd.Flags().StringVar(&options.TimeZone, "time-zone", "", "the `zone` of times that name none, or whose abbreviation has several meanings (default UTC)")
	cmd.Flags().BoolVar(&options.ArrivalTime, "arrival-time", false, "date each event by when it is sent")
	cmd.MarkFlagsMutuallyExclusive("arrival-time", "time-field")
	cmd.Flags().StringVar(&options.DecimalSeparator, "decimal-separator", "", "the `character` before the decimals of numbers, . or , (default: what the numbers show)")
	written.addTo(cmd)
	return cmd
}

// sampledFiles returns the files that an argument stands for, and none for standard input.
func sampledFiles(cmd *cobra.Command, options suggest.Options) (names []string, _ error) {
	if options.File == "-" {
		return nil, nil
	}
	inputs, err := findFiles([]string{options.File})
	if err == nil {
		inputs, err = withoutStrays(inputs, files.Options{Format: options.Format, Encoding: options.Encoding}, newStatusLine(cmd))
	}
	for _, input := range inputs {
		names = append(names, input.name)
	}
	return names, err
}

// folderOf returns the folder that a pattern looks in, by a path that ends in its name.
func folderOf(pattern string) string {
	for strings.ContainsAny(pattern, "*?[") {
		pattern = filepath.Dir(pattern)
	}
	if absolute, err := filepath.Abs(pattern); err == nil && strings.Trim(filepath.Base(pattern), ".") == "" {
		return absolute
	}
	return filepath.Clean(pattern)
}
