package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/storage/stream"
)

func (b *bench) againstStreams(ctx context.Context) error {
	jvm, err := b.startKafkaStreams(ctx)
	if err != nil {
		return err
	}
	defer jvm.stop()
	if _, err := b.runStreams(ctx, jvm, b.publisher(0.1)); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return b.against(ctx, side{"Kafka Streams", func() (outcome, error) { return b.runStreams(ctx, jvm, b.publisher(1)) }})
}

// runStreams times a new application from when it is running until its committed output accounts for every event.
func (b *bench) runStreams(ctx context.Context, jvm *process, d dataset) (result outcome, err error) {
	input, err := b.topic(ctx, d, defaultPartitions)
	if err != nil {
		return result, err
	}
	app, err := b.newApplication(ctx, jvm, "cube", input, 1)
	if err != nil {
		return result, err
	}
	defer app.remove()
	if _, err := app.start(); err != nil {
		return result, err
	}
	got, left, began := answers{}, float64(d.events()*len(groupings)), time.Now()
	err = b.followWhile(ctx, jvm, app.output, func(record stream.Record) (bool, error) {
		key := strings.Split(string(record.Key), "|")
		value := func(i int) float64 { return math.Float64frombits(binary.BigEndian.Uint64(record.Value[8*i:])) }
		s := slice{key[0], int64(number(key[1])), key[2], key[3], key[4]}
		left -= value(0) - got[s].views
		got[s] = totals{value(0), value(1), value(2), value(3), math.NaN()}
		return left <= 0, nil
	})
	if result = timed(began, d.events()); err != nil {
		return result, err
	}
	if err := app.stop(); err != nil {
		return result, err
	}
	return result, b.oracle(d).check(got)
}
