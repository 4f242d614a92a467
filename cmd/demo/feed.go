package demo

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/engine/workload"
	"github.com/widerow/widerow/internal/serve/client"
)

// What each stream is given, about. The live rate is low so that the present does not dwarf the past in a chart.
const (
	historyEvents     = 150_000
	historyDays       = 7
	liveEventsASecond = 5
)

// Feed sends made-up traffic until ctx ends: a week of history where there is none, and then more each second.
// It calls loaded, in a goroutine, once the workloads have committed the history.
func Feed(ctx context.Context, c *client.Client, catalog workload.Catalog, seed uint64, loaded func(context.Context) error) error {
	streams, err := newTraffic(catalog, seed)
	if err != nil {
		return err
	}
	// Conversions come last, so that their touches are there.
	streams = slices.Concat(slices.DeleteFunc(slices.Clone(streams), (*traffic).isRare), slices.DeleteFunc(streams, func(t *traffic) bool { return !t.isRare() }))
	group, feeding := errgroup.WithContext(ctx)
	group.Go(func() error { return feedStores(feeding, c, catalog, seed) })
	group.Go(func() error {
		for _, t := range streams {
			if err := t.sendHistory(feeding, c); err != nil {
				return err
			}
			group.Go(func() error { return t.sendLive(feeding, c) })
		}
		return loaded(feeding)
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (t *traffic) isRare() bool { return t.rare }

func (t *traffic) sendHistory(ctx context.Context, c *client.Client) error {
	tail, empty := client.Tail{Stream: t.Stream.Name, Latest: 1}, true
	if t.Stream.Spec.TenantField != "" {
		tail.Tenant = Tenants[0]
	}
	if err := c.Tail(ctx, tail, func(json.RawMessage) error { empty = false; return nil }); err != nil || !empty {
		return err
	}
	now := time.Now()
	if err := t.send(ctx, c, t.Append(nil, historyEvents, now.AddDate(0, 0, -historyDays), now)); err != nil {
		return err
	}
	return c.Wait(ctx, t.Stream.Name, time.Minute)
}

func (t *traffic) sendLive(ctx context.Context, c *client.Client) error {
	return everySecond(ctx, func(now time.Time) error {
		return t.send(ctx, c, t.Append(nil, liveEventsASecond, now.Add(-time.Second), now))
	})
}

func everySecond(ctx context.Context, send func(now time.Time) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case now := <-time.After(time.Second):
			if err := send(now); err != nil {
				return err
			}
		}
	}
}

func (t *traffic) send(ctx context.Context, c *client.Client, events []byte) error {
	if len(events) == 0 {
		return nil
	}
	var reason string
	sender, err := c.NewSender(ctx, client.SendOptions{
		Stream: t.Stream.Name, RetryFor: time.Hour, OnReject: func(_, why string) { reason = why },
	})
	if err != nil {
		return err
	}
	tally, err := sender.SendPipe(ctx, bytes.NewReader(events))
	if err == nil && tally.Rejected > 0 {
		return fmt.Errorf("the made-up events do not fit stream/%s: %s", t.Stream.Name, reason)
	}
	return err
}
