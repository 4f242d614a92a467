package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/client"
)

// What each stream is given, about.
const (
	HistoryEvents = 100_000
	HistoryDays   = 7

	liveEventsASecond = 50
)

// SendHistory gives a stream HistoryDays of past events, unless it has events already, and waits for its workloads.
func (t *Traffic) SendHistory(ctx context.Context, c *client.Client) error {
	tail, empty := client.Tail{Stream: t.Stream.Name, Latest: 1}, true
	if t.Stream.Spec.TenantField != "" {
		tail.Tenant = Tenants[0]
	}
	if err := c.Tail(ctx, tail, func(json.RawMessage) error { empty = false; return nil }); err != nil || !empty {
		return err
	}
	now := time.Now()
	if err := t.send(ctx, c, t.Append(nil, HistoryEvents, now.AddDate(0, 0, -HistoryDays), now)); err != nil {
		return err
	}
	return c.Wait(ctx, t.Stream.Name, time.Minute)
}

// SendLive gives a stream new events every second, until ctx ends.
func (t *Traffic) SendLive(ctx context.Context, c *client.Client) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case now := <-time.After(time.Second):
			if err := t.send(ctx, c, t.Append(nil, liveEventsASecond, now.Add(-time.Second), now)); err != nil {
				return err
			}
		}
	}
}

func (t *Traffic) send(ctx context.Context, c *client.Client, events []byte) error {
	var reason string
	sender, err := c.NewSender(ctx, client.SendOptions{
		Stream: t.Stream.Name, Patience: time.Hour, OnReject: func(_ int, why string) { reason = why },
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
