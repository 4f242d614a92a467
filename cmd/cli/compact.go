package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/cmd/pod"
	"github.com/widerow/widerow/internal/engine/connection"
	"github.com/widerow/widerow/internal/storage/compaction"
)

func compactCommand() *cobra.Command {
	var (
		w          pod.Workload
		management compaction.ManagementAPI
		jmxPort    int
		login      string
	)
	cmd := &cobra.Command{
		Use:     "compact --connection FILE --definition FILE (--nodetool PORT [--login FOLDER] | --management-api PORT)",
		Example: "  widerow compact --connection connection.json --definition session.json --nodetool 7199",
		Short:   "Run a major compaction of a workload's tables, node by node (a CronJob starts it)",
		Args:    cobra.NoArgs,
		RunE: asPod(func(ctx context.Context, logger *slog.Logger, _ []string) error {
			if w.Logger = logger; management.Port != 0 {
				return w.RunCompaction(ctx, management)
			}
			nodetool, err := connection.Nodetool(jmxPort, login)
			if err != nil {
				return err
			}
			return w.RunCompaction(ctx, nodetool)
		}),
	}
	podWorkloadFlags(cmd, &w)
	cmd.Flags().IntVar(&jmxPort, "nodetool", 0, "run the nodetool on the PATH against this JMX `port` of each node")
	cmd.Flags().StringVar(&login, "login", "", "`folder` with the files username and password, for JMX")
	cmd.Flags().IntVar(&management.Port, "management-api", 0, "call K8ssandra's management API on this `port` of each node")
	cmd.MarkFlagsOneRequired("nodetool", "management-api")
	cmd.MarkFlagsMutuallyExclusive("nodetool", "management-api")
	cmd.MarkFlagsMutuallyExclusive("login", "management-api")
	cmd.AddCommand(&cobra.Command{
		Use:    "install FILE",
		Short:  "Copy this program to where the container that has nodetool can run it",
		Args:   cobra.ExactArgs(1),
		Hidden: true,
		RunE:   func(_ *cobra.Command, args []string) error { return pod.CopyProgram(args[0]) },
	})
	return cmd
}
