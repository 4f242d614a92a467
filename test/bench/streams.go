package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// againstStreams gives Kafka Streams the part of the workload that takes it about a minute.
func (b *bench) againstStreams(ctx context.Context) error {
	java, javaErr := output(ctx, "hack/tool", "java")
	jars, jarsErr := output(ctx, "hack/tool", "kafka-streams")
	state, dirErr := b.newDir()
	if err := errors.Join(javaErr, jarsErr, dirErr); err != nil {
		return err
	}
	jvm, err := b.startPeer(ctx, java, "-Xmx2g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-classpath", jars+"/*",
		"test/bench/peers/Cube.java", b.kafka, state)
	if err != nil {
		return err
	}
	defer jvm.stop()
	if _, err := b.runStreams(ctx, jvm, b.publisher(0.1)); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return b.against(ctx, 15, side{"Kafka Streams", func() (outcome, error) { return b.runStreams(ctx, jvm, b.publisher(0.4)) }})
}

// runStreams times a new application from when it is running until its committed output accounts for every event.
func (b *bench) runStreams(ctx context.Context, jvm *process, d dataset) (result outcome, err error) {
	input, inputErr := b.topic(ctx, d, defaultPartitions)
	results, resultsErr := b.newTopic(ctx, 1)
	if err := errors.Join(inputErr, resultsErr); err != nil {
		return result, err
	}
	application := uniqueName()
	for _, topic := range []string{results, application + "-slices-repartition", application + "-slices-changelog"} {
		defer b.dropTopic(topic)
	}
	settle()
	if _, err := jvm.ask(application + " " + input + " " + results); err != nil {
		return result, err
	}
	began := time.Now()
	got, err := b.readStreamsOutput(ctx, jvm, results, d)
	if result = timed(began, d.events()); err != nil {
		return result, jvm.blame(err)
	}
	if _, err := jvm.ask("stop"); err != nil {
		return result, err
	}
	return result, b.oracle(d).check(got)
}

func (b *bench) readStreamsOutput(ctx context.Context, jvm *process, topic string, d dataset) (answers, error) {
	ctx, cancel := jvm.whileAlive(ctx)
	defer cancel()
	reader, err := b.log.Open(ctx, topic, 0, 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	got := answers{}
	for left := float64(d.events() * len(groupings)); left > 0; {
		batch, err := reader.Next(ctx, time.Second)
		if err != nil {
			return nil, err
		}
		for _, record := range batch.Records {
			key := strings.Split(string(record.Key), "|")
			value := func(i int) float64 { return math.Float64frombits(binary.BigEndian.Uint64(record.Value[8*i:])) }
			s := slice{key[0], int64(number(key[1])), key[2], key[3], key[4]}
			left -= value(0) - got[s].views
			got[s] = totals{value(0), value(1), value(2), value(3), math.NaN()}
		}
	}
	return got, nil
}
