package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	sensorsPath     = "/v1/series/sensors"
	sensorsManifest = `
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: readings}
spec: {}
---
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata: {name: sensors}
spec:
  input: {streamRef: {name: readings}}
  dimensions: [%s]
  metrics: [{name: value, type: last}]
  resolutions: [{step: %.0fs}]
  workers: {%s}
`
	sensorsInPlant = 100
	// epochLength is the default of a resolution's.
	epochLength = 1000
)

// fleet is sensors that each give one reading in every step.
type fleet struct {
	sensors int
	step    time.Duration
	// byPlant makes the plant a dimension beside the sensor.
	byPlant bool
}

type reading struct {
	Time   time.Time
	Sensor string
	Value  float64
}

func sensorName(sensor int) string { return fmt.Sprintf("s%06d", sensor) }

func plantName(sensor int) string { return "plant-" + strconv.Itoa(sensor/sensorsInPlant) }

// timeOf counts steps from the start of an epoch, more than a year ago.
func (f fleet) timeOf(step int) time.Time {
	epoch := int64(f.step.Seconds()) * epochLength
	return time.Unix(firstHour.AddDate(-1, 0, 0).Unix()/epoch*epoch, 0).UTC().Add(time.Duration(step) * f.step)
}

// valueOf is a number from 0 to 99.99 that owes nothing to its neighbours.
func valueOf(sensor, step int) float64 {
	return float64(rand.NewPCG(uint64(sensor), uint64(step)).Uint64()%10_000) / 100
}

// messages yields the readings of some steps, in time order.
func (f fleet) messages(from, to int) messages {
	return func(yield func(key, value []byte) bool) {
		var value []byte
		for step := from; step < to; step++ {
			at := f.timeOf(step).Format(time.RFC3339)
			for sensor := range f.sensors {
				name := sensorName(sensor)
				value = fmt.Appendf(value[:0], `{"timestamp":"%s","plant":"%s","sensor":"%s","value":%g}`, at, plantName(sensor), name, valueOf(sensor, step))
				if !yield([]byte(name), value) {
					return
				}
			}
		}
	}
}

// check wants an answer to hold exactly the readings of the sensors from first up to end, by time and then by sensor.
func (f fleet) check(answer []byte, first, end, steps int) error {
	got, err := decodeRows[reading](answer)
	if err != nil {
		return err
	}
	if len(got) != (end-first)*steps {
		return fmt.Errorf("wrong answer: got %d points, want %d", len(got), (end-first)*steps)
	}
	for i, g := range got {
		sensor, step := first+i%(end-first), i/(end-first)
		want := reading{f.timeOf(step), sensorName(sensor), valueOf(sensor, step)}
		if g.Time = g.Time.UTC(); g != want {
			return fmt.Errorf("wrong answer: got %v, want %v", g, want)
		}
	}
	return nil
}

// query asks for each point of the sensors that have a dimension's values.
func (f fleet) query(dimension string, values filter) query {
	return query{By: []string{"sensor"}, Where: map[string]filter{dimension: values}, Grain: fmt.Sprintf("%.0fs", f.step.Seconds()), Limit: 1_000_000}
}

// sensorStore is a fleet's series.
type sensorStore struct {
	*deployed
	fleet fleet
}

func (b *bench) deploySensors(ctx context.Context, f fleet, workerSettings string) (sensorStore, error) {
	dimensions := "{name: sensor}"
	if f.byPlant {
		dimensions = "{name: plant}, " + dimensions
	}
	d, err := b.deploy(ctx, fmt.Sprintf(sensorsManifest, dimensions, f.step.Seconds(), workerSettings))
	if err != nil {
		return sensorStore{}, err
	}
	return sensorStore{d.workloads["sensors"], f}, nil
}

// loadSensors takes a backlog of so many steps into a new series, which the caller checks and removes.
func (b *bench) loadSensors(ctx context.Context, f fleet, steps int) (s sensorStore, result outcome, err error) {
	if s, err = b.deploySensors(ctx, f, ""); err != nil {
		return s, result, err
	}
	if err = b.fill(ctx, s.streams["readings"], f.messages(0, steps)); err == nil {
		result, err = s.drain(ctx, f.sensors*steps)
	}
	if err != nil {
		s.remove()
	}
	return s, result, err
}

// checkAll reads back every point, for a thousand sensors at a time.
func (s sensorStore) checkAll(ctx context.Context, steps int) error {
	for first := 0; first < s.fleet.sensors; first += 1000 {
		name := sensorName(first)
		answer, err := s.api.ask(ctx, sensorsPath, s.fleet.query("sensor", filter{Prefix: name[:len(name)-3]}))
		if err != nil {
			return err
		}
		if err := s.fleet.check(answer, first, min(first+1000, s.fleet.sensors), steps); err != nil {
			return err
		}
	}
	return nil
}

// querySide times a query until its answer has arrived, and checks that against the sensors from first up to end.
func (s sensorStore) querySide(ctx context.Context, name string, q query, first, end, steps int) side {
	return answerSide(name,
		func() ([]byte, error) { return s.api.ask(ctx, sensorsPath, q) },
		func(answer []byte) error { return s.fleet.check(answer, first, end, steps) })
}
