package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func rollupCommand() *cobra.Command {
	return withServer(&cobra.Command{
		Use:   "rollup NAME",
		Short: "Run a cube's roll-up now",
		Long: `Run a cube's roll-up now, and return when it covers all that the workers have committed.

It also runs on the cube's schedule. Answers never depend on it; their speed does.`,
		Example: "  widerow rollup edits",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := connect(cmd, newStatusLine(cmd))
			if err != nil {
				return err
			}
			if err := c.Rollup(cmd.Context(), args[0]); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is rolled up\n", args[0])
			return err
		},
	})
}
