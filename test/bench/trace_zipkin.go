package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"time"
)

var zipkinListening = regexp.MustCompile(`Serving HTTP at .* - http://(127\.0\.0\.1:\d+)/`)

// zipkin is a Zipkin server on the benchmark's Cassandra.
type zipkin struct {
	api
	remove func()
}

func (b *bench) startZipkin(ctx context.Context) (zipkin, error) {
	if _, err := output(ctx, "hack/tool", "zipkin"); err != nil {
		return zipkin{}, err
	}
	cmd, keyspace := exec.CommandContext(ctx, "hack/zipkin", "0"), uniqueName()
	cmd.Env = append(os.Environ(), "HEAP=2g", "STORAGE_TYPE=cassandra3", "CASSANDRA_CONTACT_POINTS="+b.cassandra, "CASSANDRA_KEYSPACE="+keyspace,
		"CASSANDRA_MAX_CONNECTIONS=32", "STORAGE_THROTTLE_ENABLED=true")
	p, err := b.listen(ctx, cmd, zipkinListening)
	if err != nil {
		return zipkin{}, err
	}
	z := zipkin{api{server: p}, func() { p.stop(); tidy(b.store.Drop(context.Background(), keyspace)) }}
	for began := time.Now(); ; time.Sleep(time.Second) { // the first request has it make its tables
		if _, err = z.call(ctx, http.MethodGet, "/api/v2/services", nil); err == nil {
			return z, nil
		}
		if time.Since(began) > startTimeout {
			z.remove()
			return z, err
		}
	}
}

// dropped counts the spans that Zipkin has acknowledged and then lost, once that has stood still for longer than its writes may take.
func (z zipkin) dropped(ctx context.Context) (float64, error) {
	for before := -1.0; ; time.Sleep(4 * time.Second) {
		var counters map[string]float64
		body, err := z.call(ctx, http.MethodGet, "/metrics", nil)
		if err == nil {
			err = json.Unmarshal(body, &counters)
		}
		now, found := counters["counter.zipkin_collector.spans_dropped.http"]
		if err == nil && !found {
			err = errors.New("there is no count of dropped spans in Zipkin's metrics")
		}
		if err != nil || now == before {
			return now, err
		}
		before = now
	}
}

const firstZipkinRate, zipkinRise = 1000.0, 1.25

// highestRate raises the rate by a quarter at a time until Zipkin drops spans twice running, or cannot take them so fast.
// It returns the last rate at which it did neither. It always starts low, since a Zipkin that was just overloaded drops spans
// at rates that it otherwise keeps.
func (z zipkin) highestRate(ctx context.Context, sender *spanSender, step time.Duration) (highest float64, _ error) {
	lost, err := z.dropped(ctx)
	for rate, failures := firstZipkinRate, 0; err == nil && failures < 2; {
		began, before := time.Now(), lost
		if err = sender.send(ctx, z.api, "", int(rate*step.Seconds()), rate); err != nil {
			break
		}
		late := time.Since(began) > step*11/10
		lost, err = z.dropped(ctx)
		log.Printf("    Zipkin at %.0f spans/s: %.0f dropped, behind: %v", rate, lost-before, late)
		if failures++; lost == before && !late {
			highest, rate, failures = rate, rate*zipkinRise, 0
		}
	}
	if err == nil && highest == 0 {
		err = errors.New("even at the lowest rate, Zipkin dropped spans")
	}
	return highest, err
}
