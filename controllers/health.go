package controllers

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/widerow/widerow/internal/base/names"
	"github.com/widerow/widerow/internal/engine/registry"
	"github.com/widerow/widerow/internal/storage/blob"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/store/cassandra"
	"github.com/widerow/widerow/internal/storage/stream"
)

// health is the result of the last probe of a server.
type health struct {
	last    atomic.Pointer[error]
	changed time.Time
}

func (h *health) err() error {
	if last := h.last.Load(); last != nil {
		return *last
	}
	return waiting(reasonConnecting, "Connecting to Cassandra and Kafka")
}

func (c *session) err() error { return mostSevere(c.cassandra.err(), c.kafka.err()) }

// registryErr is no part of err, since nothing that the operator does needs the registry.
func (c *session) registryErr() error {
	if c.Registry == nil {
		return nil
	}
	return c.registry.err()
}

// bucketErr is no part of err either, since only the jobs and readers of archives need the bucket.
func (c *session) bucketErr() error {
	if _, bucket := blob.Detach(c.Store); bucket == nil {
		return nil
	}
	return c.bucket.err()
}

func (c *session) aligner() cassandra.Aligner {
	bare, _ := blob.Detach(c.Store)
	return bare.(cassandra.Aligner)
}

// watch probes the servers until ctx ends, and then closes the connection.
func (c *session) watch(ctx context.Context, backend types.NamespacedName) {
	var probes sync.WaitGroup
	probes.Go(func() {
		c.cassandra.probe(ctx, reasonCassandraUnavailable, "Cassandra", func(ctx context.Context) error {
			datacenters, err := c.aligner().Datacenters(ctx)
			if err == nil {
				c.datacenters.Store(&datacenters)
			}
			return err
		})
	})
	probes.Go(func() {
		c.kafka.probe(ctx, reasonKafkaUnavailable, "Kafka", func(ctx context.Context) error {
			// ACLs that list topics one by one refuse this one, which is also an answer.
			_, err := c.Log.Describe(ctx, names.ProbeTopic(backend.Namespace))
			if errors.Is(err, stream.ErrMissing) || errors.Is(err, kerr.TopicAuthorizationFailed) {
				return nil
			}
			return err
		})
	})
	if c.Registry != nil {
		probes.Go(func() { c.registry.probe(ctx, reasonRegistryUnavailable, "The schema registry", c.Registry.Check) })
	}
	if _, bucket := blob.Detach(c.Store); bucket != nil {
		probes.Go(func() { c.bucket.probe(ctx, reasonBucketUnavailable, "The S3 bucket", bucket.Check) })
	}
	probes.Wait()
	if err := c.Close(); err != nil {
		log.FromContext(ctx).Error(err, "Could not close a connection", "backend", backend)
	}
}

func (h *health) probe(ctx context.Context, reason, server string, ask func(context.Context) error) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := ask(ctx)
		if errors.Is(err, store.ErrLogin) || errors.Is(err, stream.ErrLogin) || errors.Is(err, registry.ErrLogin) {
			err = waiting(reasonLoginRefused, "%s refuses the Backend's user name or password; correct them or their Secret, or make that user", server)
		} else if err != nil {
			err = waiting(reason, "%s does not answer; check it, and its addresses and credentials in the Backend: %v", server, err)
		}
		// An outage keeps its first message for a while, or each new port number in one would be a write of status.
		if last := h.last.Load(); last == nil || err == nil || *last == nil || time.Since(h.changed) > time.Minute {
			h.last.Store(&err)
			h.changed = time.Now()
		}
	}, probeInterval)
}
