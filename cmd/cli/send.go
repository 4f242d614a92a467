package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/widerow/widerow/internal/ingest/files"
	"github.com/widerow/widerow/internal/serve/client"
	"github.com/widerow/widerow/internal/serve/protocol"
)

// shownRejects bounds the rejected events that are named for each file.
const shownRejects = 20

type sendRun struct {
	client.SendOptions
	written fileFlags
	wait    bool
	// replace is an interval, and tenant the one that it is replaced for.
	replace, tenant string
	// doneBytes and allBytes are those of the files that have been sent, and of all.
	doneBytes, allBytes int64

	cmd    *cobra.Command
	status *statusLine
}

func sendCommand() *cobra.Command {
	var s sendRun
	cmd := &cobra.Command{
		Use:   "send STREAM FILE...",
		Short: "Load files of events into a stream",
		Long: `Load JSON Lines, JSON arrays, CSV, TSV, Parquet or access logs into a stream. Files may be compressed with gzip or zstd.
A folder stands for the files of events in it, and - is standard input.

If the command or the server is stopped, run it once more, without --again: it resumes, and counts nothing twice.
Of a file that has grown, it sends only the new events, and of a copy nothing.
It exits with 1 if any event was rejected. The others are stored all the same.

With --replace, the files become all that there was in an interval, in every report. If any event is rejected or
outside the interval, or the command is stopped, nothing changes.`,
		Example: `  widerow send edits edits.ndjson.gz --wait
  widerow send pageviews exports/*.csv
  widerow send orders day.csv --replace 2024-03-09/2024-03-10 --wait
  tail -f access.log.json | widerow send pageviews -`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			s.cmd, s.status, s.Stream = cmd, newStatusLine(cmd), strings.TrimPrefix(args[0], "stream/")
			defer s.status.clear()
			switch err := s.run(cmd.Context(), args[1:]); {
			case !errors.Is(err, context.Canceled):
				return err
			case s.replace != "":
				return errors.New("interrupted; the replacement was made whole or not at all, and the same command can be run again")
			case s.Again:
				return errors.New("interrupted; to resume a file, run the command without --again")
			default:
				return errors.New("interrupted; to resume a file, run the same command again")
			}
		},
	}
	cmd.Flags().BoolVar(&s.wait, "wait", false, "return once every report downstream is complete; exit with 1 if something could not be counted")
	cmd.Flags().StringVar(&s.replace, "replace", "", "make the files all that there was in the interval `FROM/TO`, in the stream's time zone")
	cmd.Flags().StringVar(&s.tenant, "tenant", "", "the tenant whose events --replace replaces")
	cmd.Flags().BoolVar(&s.Again, "again", false, "send each file whole, even if it was sent before")
	s.written.addTo(cmd)
	cmd.Flags().DurationVar(&s.RetryFor, "retry-for", 5*time.Minute, "how long to keep trying during an outage")
	return withServer(cmd)
}

// check finds mistakes in the command line before anything is sent.
func (s *sendRun) check(names []string) (_ []inputFile, err error) {
	if s.Format, s.Encoding, err = s.written.parse(); err != nil {
		return nil, err
	}
	if s.tenant != "" && s.replace == "" {
		return nil, errors.New("--tenant goes with --replace; other events name their own tenant, in the stream's tenantField")
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("name a stream and then its files, or - for standard input: `%s`", s.cmd.UseLine())
	}
	return findFiles(names)
}

func (s *sendRun) run(ctx context.Context, names []string) error {
	inputs, err := s.check(names)
	if err != nil {
		return err
	}
	c, err := connect(s.cmd, s.status)
	if err != nil {
		return err
	}
	if cache, err := os.UserCacheDir(); err == nil {
		s.Receipts = filepath.Join(cache, "widerow", "send")
	} else {
		s.status.say("progress cannot be recorded (%v), so a file that is sent again counts once only within the stream's dedupWindow", err)
	}
	sender, err := c.NewSender(ctx, s.SendOptions)
	if err != nil {
		return err
	}
	if inputs, err = s.sendable(sender, inputs); err != nil {
		return err
	}
	if s.replace != "" {
		if err := sender.BeginReplacement(ctx, s.replace, s.tenant); err != nil {
			return err
		}
	}
	began := time.Now()
	var before map[string]protocol.State
	if s.wait {
		before = c.States(ctx, s.Stream)
	}
	rejected := 0
	for _, input := range inputs {
		s.allBytes += input.size
	}
	for _, input := range inputs {
		tally, err := s.sendOne(ctx, sender, input.name)
		s.doneBytes += input.size
		if rejected += tally.Rejected; err != nil {
			return err
		}
	}
	if s.replace != "" {
		if err := s.commit(ctx, sender, rejected); err != nil {
			return err
		}
	}
	if s.wait {
		err = s.await(ctx, c, began, before)
	}
	if rejected > 0 {
		return errors.Join(fmt.Errorf("%s rejected; see `widerow tail %s --rejects`, and send the corrected ones in a new file", countOf(rejected, "event"), s.Stream), err)
	}
	return err
}

func (s *sendRun) commit(ctx context.Context, sender *client.Sender, rejected int) error {
	if rejected > 0 {
		return fmt.Errorf("%s rejected, so nothing was replaced; correct the file, and run the command again", countOf(rejected, "event"))
	}
	if err := sender.CommitReplacement(ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintf(s.cmd.OutOrStdout(), "%s is replaced\n", printable(s.replace))
	return err
}

// sendable leaves out stray files, and refuses all the others if one of them cannot be opened.
func (s *sendRun) sendable(sender *client.Sender, inputs []inputFile) ([]inputFile, error) {
	inputs, err := withoutStrays(inputs, files.Options{Format: s.Format, Encoding: s.Encoding, Columns: sender.Columns()}, s.status)
	if err != nil || len(inputs) == 1 {
		return inputs, err
	}
	for _, input := range inputs {
		if err := s.cmd.Context().Err(); err != nil {
			return nil, err
		} else if input.name == "-" {
			continue
		}
		if err := sender.Check(input.name); err != nil {
			return nil, fmt.Errorf("%s: %w. No file was sent; to send the others, move this one away", input.name, err)
		}
	}
	return inputs, nil
}

func (s *sendRun) sendOne(ctx context.Context, sender *client.Sender, name string) (tally client.Tally, err error) {
	label, shown := name, 0
	if name == "-" {
		label = client.StandardInput
	}
	sender.OnReject = func(place, reason string) {
		if shown++; shown <= shownRejects {
			s.status.say("%s: %s: %s", label, place, reason)
		}
	}
	sender.OnProgress = func(t client.Tally) {
		if t.Size == 0 {
			s.status.progress("%d events of %s", t.Accepted+t.Rejected, label)
		} else {
			s.status.progress("%d%%: %d events of %s", min(100, 100*(s.doneBytes+t.Read)/max(s.allBytes, 1)), t.Accepted+t.Rejected, label)
		}
	}
	if name == "-" {
		tally, err = sender.SendPipe(ctx, s.cmd.InOrStdin())
	} else {
		tally, err = sender.SendFile(ctx, name)
	}
	s.status.clear()
	summary := fmt.Sprintf("%d accepted, %d rejected", tally.Accepted, tally.Rejected)
	switch {
	case err != nil && tally.Accepted > 0:
		return tally, fmt.Errorf("%s: after %s: %w", label, summary, err)
	case err != nil:
		return tally, fmt.Errorf("%s: %w", label, err)
	case tally.AlreadySent:
		summary = "already sent; --again sends it once more"
	}
	_, err = fmt.Fprintf(s.cmd.OutOrStdout(), "%s: %s\n", printable(label), summary)
	return tally, err
}

// await also tells of what the workloads skipped or rejected meanwhile, which may be other senders' events.
func (s *sendRun) await(ctx context.Context, c *client.Client, began time.Time, before map[string]protocol.State) error {
	s.status.progress("waiting for the workloads")
	err := showSettling(ctx, c, s.status, func() (protocol.Settlement, error) { return c.SettleStream(ctx, s.Stream, began, s.RetryFor) })
	after := c.States(ctx, s.Stream)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if more := after[name].DuplicateEvents - before[name].DuplicateEvents; more > 0 {
			s.status.say("%s skipped %s meanwhile", name, countOf(int(more), "duplicate"))
		}
		if more := after[name].RejectedEvents - before[name].RejectedEvents; more > 0 {
			err = errors.Join(err, fmt.Errorf("%s rejected %s meanwhile; see `widerow tail %s --rejects`", name, countOf(int(more), "event"), s.Stream))
		}
		if more := after[name].LostEvents - before[name].LostEvents; more > 0 {
			err = errors.Join(err, fmt.Errorf("%s lost %s meanwhile: %s", name, countOf(int(more), "event"), after[name].LastLoss))
		}
		for _, warning := range after[name].Warnings {
			s.status.say("warning: %s: %s", name, warning)
		}
	}
	return err
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
