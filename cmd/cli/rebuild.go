package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/internal/serve/protocol"
)

func rebuildCommand() *cobra.Command {
	var (
		from, to string
		waitOnly bool
	)
	cmd := &cobra.Command{
		Use:   "rebuild [KIND/]NAME",
		Short: "Work a workload's results out again from its events",
		Long: `Work a workload's results out again from its events, and then those of all that is downstream of it. It returns when that is done.
Queries give the earlier answers meanwhile. If the command is stopped, the rebuild goes on.
It exits with 1 if some of the range has to stay as it was, because its events are no longer to be had.`,
		Example: "  widerow rebuild session/visits\n  widerow rebuild orders --from 2024-03-01 --to 2024-04-01",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, status, began := cmd.Context(), newStatusLine(cmd), time.Now()
			c, err := connect(cmd, status)
			if err != nil {
				return err
			}
			name, err := c.FindWorkload(ctx, args[0])
			if err == nil && !waitOnly {
				err = c.Rebuild(ctx, name, from, to)
			}
			if err != nil {
				return err
			}
			if err := showSettling(ctx, c, status, func() (protocol.Settlement, error) { return c.SettleWorkload(ctx, name, began, 5*time.Minute) }); err != nil {
				return err
			}
			outcome := "is up to date"
			if state := c.States(ctx, "")[name]; state.Restatement != "" {
				outcome = "is done for now"
				for _, warning := range state.Warnings {
					status.say("warning: %s", warning)
				}
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), name, outcome)
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the first `time` to rebuild, such as 2024-03-09 or now-7d, in the stream's time zone")
	cmd.Flags().StringVar(&to, "to", "", "the `time` to stop before")
	cmd.Flags().BoolVar(&waitOnly, "wait-only", false, "ask for nothing, and wait for what is under way")
	cmd.MarkFlagsMutuallyExclusive("wait-only", "from")
	cmd.MarkFlagsMutuallyExclusive("wait-only", "to")
	return withServer(cmd)
}

// showSettling shows how far the workloads have come while settle waits for them, and then what it has to say.
func showSettling(ctx context.Context, c *client.Client, status *statusLine, settle func() (protocol.Settlement, error)) error {
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(2 * time.Second):
				status.progress("waiting for %s", describeWait(c.States(watching, "")))
			}
		}
	}()
	settled, err := settle()
	stop()
	<-stopped
	status.clear()
	for _, note := range settled.Notes {
		status.say("%s", note)
	}
	if err == nil && len(settled.Failures) > 0 {
		return errors.New(strings.Join(settled.Failures, "\n"))
	}
	return err
}

func describeWait(states map[string]protocol.State) string {
	var busy []string
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if state := states[name]; strings.HasPrefix(state.Restatement, "Running") {
			busy = append(busy, name+" to be restated: "+strings.TrimPrefix(state.Restatement, "Running, "))
		} else if state.LagEvents > 0 {
			busy = append(busy, name+": "+countOf(int(state.LagEvents), "event"))
		}
	}
	if len(busy) == 0 {
		return "the workloads"
	}
	return strings.Join(busy, "; ")
}
