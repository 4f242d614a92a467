package archive_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/storage/blob"
	"github.com/widerow/widerow/internal/storage/blob/s3"
	"github.com/widerow/widerow/internal/storage/store"
	"github.com/widerow/widerow/internal/storage/stream"
	"github.com/widerow/widerow/internal/testutil/rig"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func openBucket(t *testing.T, config s3.Config) blob.Bucket {
	bucket, err := s3.Open(config)
	rig.Must(t, err)
	t.Cleanup(bucket.Close)
	return bucket
}

func keysIn(t *testing.T, bucket blob.Bucket, prefix string) (keys []string) {
	rig.Must(t, bucket.List(t.Context(), prefix, func(key string) error { keys = append(keys, key); return nil }))
	return keys
}

// use gives the trial's reads, merges and API a bucket, or none.
func (tr *trial) use(bucket blob.Bucket) {
	bare, _ := blob.Detach(tr.Store)
	tr.Store = blob.Attach(bare, bucket)
	rig.Must(tr.t, tr.WithRegistry(nil).Provision(manifests(noGrace)))
}

func (tr *trial) checkReadFails(saying string) {
	tr.t.Helper()
	if _, err := tr.read(tr.backend(), always); err == nil || !strings.Contains(err.Error(), saying) {
		tr.t.Errorf("a read should say %q: %v", saying, err)
	}
}

func TestInABucket(t *testing.T) {
	t.Parallel()
	testbed.Servers(t, func(t *testing.T, s store.Store, l stream.Log) {
		config := testbed.S3(t)
		for name, test := range map[string]func(*trial, s3.Config){"faults": bucketWithFaults, "life": bucketThroughItsLife} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				own := config
				own.Prefix = "widerow/" + name
				test(shrunk(t, s, l, 7), own)
			})
		}
	})
}

func bucketWithFaults(tr *trial, config s3.Config) {
	bucket := openBucket(tr.t, config)
	tr.use(bucket)
	tr.runWithFaults(7, 3)
	tr.checkSwept(func() int { return 0 })
	if objects := keysIn(tr.t, bucket, ""); len(objects) != tr.files() {
		tr.t.Errorf("%d files are in %d objects", tr.files(), len(objects))
	}
	tr.check(always)
}

func bucketThroughItsLife(tr *trial, config s3.Config) {
	t, ctx := tr.t, tr.t.Context()
	tr.Apply(manifests(noGrace))
	tr.send(20, epoch, 2*day)
	tr.checkSwept(tr.files)
	inStore := tr.files()

	// While the bucket cannot be reached, events are still archived and read.
	relay, relayed := testbed.NewRelay(t, strings.TrimPrefix(config.Endpoint, "http://")), config
	relayed.Endpoint = "http://" + relay.Address
	tr.use(openBucket(t, relayed))
	relay.Cut()
	tr.send(20, epoch.Add(5*day), day)
	if status, body := tr.Do(http.MethodPost, "/v1/archives/all/merge", ""); status != http.StatusServiceUnavailable || !strings.Contains(body, "s3://events/widerow/life/") {
		t.Errorf("a merge in an outage: %d %s", status, body)
	}
	tr.check(always)

	relay.Mend()
	tr.checkSwept(func() int { return inStore })
	tr.check(always)
	bucket, keyspace := openBucket(t, config), tr.Catalog.Workloads[0].Keyspace()
	objects := keysIn(t, bucket, "")
	if len(objects) != tr.files()-inStore || !regexp.MustCompile(`^`+keyspace+`-\w{8}/2024-03-14/\w+-\d+\.parquet$`).MatchString(objects[0]) {
		t.Errorf("the objects are %q", objects)
	}

	tr.use(nil)
	tr.checkReadFails("the Backend names none")
	for saying, change := range map[string]func(*s3.Config){
		"copy the objects over": func(c *s3.Config) { c.Prefix = "elsewhere" },
		"create the bucket":     func(c *s3.Config) { c.Bucket = "absent" },
		"check the keys":        func(c *s3.Config) { c.SecretAccessKey = "wrong" },
	} {
		changed := config
		change(&changed)
		tr.use(openBucket(t, changed))
		tr.checkReadFails(saying)
	}

	// A drop takes the keyspace's objects, and leaves those of a keyspace of that name in another store.
	tr.use(bucket)
	tr.Stop()
	others := keyspace + "-aaaaaaaa/2024-03-14/x-1.parquet"
	rig.Must(t, bucket.Put(ctx, others, []byte("PAR1")))
	dropped := tr.Store.Drop(ctx, keyspace)
	for tries := 0; tries < 5 && errors.Is(dropped, store.ErrUnavailable); tries++ { // as the operator does, since a busy node is slow to drop
		dropped = tr.Store.Drop(ctx, keyspace)
	}
	rig.Must(t, errors.Join(dropped, tr.Store.Drop(ctx, keyspace)))
	if left := keysIn(t, bucket, ""); len(left) != 1 || left[0] != others {
		t.Errorf("after the drop, the objects are %q", left)
	}
	if _, err := tr.read(tr.backend(), always); !errors.Is(err, store.ErrMissing) {
		t.Errorf("after the drop, a read gave %v", err)
	}
}
