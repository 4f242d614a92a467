package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/widerow/widerow/internal/storage/blob/s3"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func (u *user) backendWithBucket(s3 string) string {
	return u.write("backend.yaml", `
apiVersion: widerow.dev/v1alpha1
kind: Backend
metadata: {name: default}
spec: {cassandra: {hosts: [cassandra]}, kafka: {brokers: [kafka]}, s3: {`+s3+"}}\n")
}

// archiveSales starts dev on what init makes of some sales, and has them archived and merged.
func (u *user) archiveSales(backend string) *process {
	u.write("sales.yaml", u.run("init "+u.write("sales.jsonl", manySales(0, 1000))))
	server := u.dev("-f sales.yaml -f " + backend)
	u.run("send sales sales.jsonl --wait")
	for _, step := range [][3]string{{http.MethodPost, "merge", `"covered":true`}, {http.MethodGet, "days", `"day":"2024-03-09","records":1000,`}} {
		request, err := http.NewRequestWithContext(u.Context(), step[0], u.server+"/v1/archives/sales/"+step[1], nil)
		u.must(err)
		response, err := http.DefaultClient.Do(request)
		u.must(err)
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || !strings.Contains(string(body), step[2]) {
			u.Fatalf("%s: %s %v", step[1], body, err)
		}
	}
	return server
}

func TestDevArchivesInTheBackendsBucket(t *testing.T) {
	config, u := testbed.S3(t), newUser(t)
	u.archiveSales(u.backendWithBucket(fmt.Sprintf("endpoint: %q, bucket: %s, accessKeyID: {value: %s}, secretAccessKey: {value: %s}",
		config.Endpoint, config.Bucket, config.AccessKeyID, config.SecretAccessKey)))

	bucket, err := s3.Open(config)
	u.must(err)
	defer bucket.Close()
	type row struct {
		Shop   string `parquet:"text:shop,optional"`
		Amount string `parquet:"json:amount,optional"`
	}
	found := map[row]bool{}
	u.must(bucket.List(t.Context(), "", func(key string) error {
		file, err := bucket.Get(t.Context(), key, 1<<20)
		u.must(err)
		rows, err := parquet.Read[row](bytes.NewReader(file), int64(len(file)))
		for _, r := range rows {
			found[r] = true
		}
		return err
	}))
	if len(found) != 1000 || !found[row{"shop-5", "999"}] {
		t.Errorf("the bucket has %d sales", len(found))
	}
}

func TestDevDoesWithoutABucketWhoseKeysAreInASecret(t *testing.T) {
	u := newEmbeddedUser(t)
	server := u.archiveSales(u.backendWithBucket(
		`endpoint: "http://127.0.0.1:1", bucket: events, accessKeyID: {value: a}, secretAccessKey: {secretKeyRef: {name: s3, key: secret}}`))
	if logged := server.stderr.String(); !strings.Contains(logged, "archives stay in the store") || !strings.Contains(logged, "spec.s3.secretAccessKey") {
		t.Errorf("dev logged %q", logged)
	}
}
