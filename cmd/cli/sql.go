package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/widerow/widerow/internal/serve/adapter"
	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/internal/serve/protocol"
	"github.com/widerow/widerow/internal/serve/sql"
	"github.com/widerow/widerow/internal/serve/sql/duckdb"
)

// maxShownBytes bounds an answer that is held whole, to be aligned or made safe for a terminal.
const maxShownBytes = 32 << 20

func sqlCommand() *cobra.Command {
	var (
		request protocol.SQLRequest
		output  string
	)
	cmd := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Ask anything, in SQL",
		Long: `Run a SELECT over the tables cube.NAME, series.NAME, archive.NAME, graph.NAME and document.NAME. For -, read it from standard input.
MEASURE(metric) gives a cube's or a series' metric for each group. JSON, CSV and Parquet stream, so a result can have any size.`,
		Example: `  widerow sql 'SHOW TABLES'
  widerow sql 'SELECT page, MEASURE(edits) FROM cube.edits GROUP BY page ORDER BY 2 DESC LIMIT 10'
  widerow sql --tenant acme 'SELECT * FROM archive.purchases' -o parquet > purchases.parquet`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Query, err = statementOf(args[0], cmd.InOrStdin()); err != nil {
				return err
			}
			return printRows(cmd, output, func(c *client.Client, format string, out io.Writer) error {
				request.Format = format
				return c.SQL(cmd.Context(), request, out)
			})
		},
	}
	cmd.Flags().StringVar(&request.Tenant, "tenant", "", "the `tenant`, for the tables that keep them apart")
	cmd.Flags().StringVarP(&output, "output", "o", "table", "the `format`: table, json, csv or parquet")
	return withServer(cmd)
}

func statementOf(argument string, in io.Reader) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	text, err := io.ReadAll(io.LimitReader(in, 4*sql.MaxStatementBytes))
	if err == nil {
		text, err = adapter.AsText(text)
	}
	return string(text), err
}

// printRows prints what ask copies from the server. The output may also be one of some further formats.
func printRows(cmd *cobra.Command, output string, ask func(c *client.Client, format string, out io.Writer) error, further ...string) error {
	out, status, format := cmd.OutOrStdout(), newStatusLine(cmd), output
	switch known := append([]string{"table", "json", "csv", "parquet"}, further...); {
	case !slices.Contains(known, output):
		return fmt.Errorf("--output is %q; write one of %s", output, strings.Join(known, ", "))
	case output == "parquet" && isTerminal(out):
		return errors.New("a terminal cannot show Parquet; redirect the output to a file")
	case output == "table":
		format = "json"
	}
	c, err := connect(cmd, status)
	if err != nil {
		return err
	}
	if output != "table" && !isTerminal(out) {
		return ask(c, format, out)
	}
	var held boundedBuffer
	if err := ask(c, format, &held); err != nil {
		return err
	}
	if output != "table" {
		_, err := io.WriteString(out, printableLines(held.bytes.String()))
		return err
	}
	var answer result
	if err := json.Unmarshal(held.bytes.Bytes(), &answer); err != nil {
		return fmt.Errorf("the server's answer is not a result: %w", err)
	}
	return writeTable(out, answer)
}

// boundedBuffer does not embed its bytes, whose ReadFrom would let io.Copy pass the bound.
type boundedBuffer struct{ bytes bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.bytes.Len() > maxShownBytes {
		return 0, fmt.Errorf("the result has more than %d MiB; add a LIMIT, or redirect -o csv to a file", maxShownBytes>>20)
	}
	return b.bytes.Write(data)
}

const engineCommandName = "sql-engine"

func engineCommand() *cobra.Command {
	return &cobra.Command{
		Use: engineCommandName, Short: "Run DuckDB for the process that started it", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return duckdb.Serve(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
}

// sqlOptions returns those of an engine that runs this binary, and has flags set its limits.
func sqlOptions(flags *pflag.FlagSet) *sql.Options {
	options := &sql.Options{Limits: sql.DefaultLimits, Missing: duckdb.Missing}
	binary, err := os.Executable()
	if options.Command = []string{binary, engineCommandName}; err != nil {
		options.Missing = err
	}
	flags.DurationVar(&options.Timeout, "sql-timeout", options.Timeout, "how long a SQL statement may take")
	flags.IntVar(&options.Statements, "sql-statements", options.Statements, "how many SQL statements run at once")
	flags.Var((*byteCount)(&options.Memory), "sql-memory", "the memory of each SQL statement")
	flags.Var((*byteCount)(&options.Spill), "sql-spill", "what each SQL statement may spill to disk")
	flags.Var((*byteCount)(&options.Cache), "sql-cache", "the disk for the parts of archives that SQL has read")
	return options
}

// byteCount is a flag such as 512Mi.
type byteCount int64

func (b *byteCount) String() string {
	return resource.NewQuantity(int64(*b), resource.BinarySI).String()
}
func (b *byteCount) Type() string { return "bytes" }

func (b *byteCount) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return errors.New("write it like 512Mi or 8Gi")
	}
	*b = byteCount(quantity.Value())
	return nil
}
