package controllers_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/widerow/widerow/internal/storage/blob/s3"
	"github.com/widerow/widerow/internal/testutil/testbed"
)

func archiveInABucket(s *shop) {
	config := testbed.S3(s.t)
	behind, err := url.Parse(config.Endpoint)
	must(s.t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(behind))
	s.t.Cleanup(front.Close)
	bucket, err := s3.Open(config)
	must(s.t, err)
	s.t.Cleanup(bucket.Close)
	objects := func() (count int) {
		must(s.t, bucket.List(s.t.Context(), "shop/", func(string) error { count++; return nil }))
		return count
	}

	s.putSecret("authority", "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	s.putSecret("bucket", "secret", "wrong")
	s.create("Backend", "default", s.backendSpec("")+fmt.Sprintf(`, s3: {endpoint: %q, bucket: %s, prefix: shop, accessKeyID: {value: %s},
 secretAccessKey: {secretKeyRef: {name: bucket, key: secret}}, tls: {ca: {secretKeyRef: {name: authority, key: ca.crt}}}}`, front.URL, config.Bucket, config.AccessKeyID))
	s.mentions(s.await(s.backend, reconciling, "LoginRefused"), "S3 bucket")
	s.putSecret("bucket", "secret", config.SecretAccessKey)
	s.await(s.backend, reconciling, "WaitingForAPI")

	s.create("EventStream", "orders", streamSpec)
	archive := s.createWorkload("EventArchive", "all", fromOrders+", deletionPolicy: Delete, workers: {flushInterval: 100ms}")
	served := s.startAPI()
	s.await(archive, ready, "Ready")
	s.await(s.orders, ready, "Ready")
	stop := s.startWorkerOf("all-archive")
	served.expect(served.admin, ordersPath+"?wait=true", `{"total": 7}`, http.StatusOK, `"accepted":1`)
	served.expect(served.admin, "/v1/archives/all/merge", "{}", http.StatusOK, `"covered":true`)
	stop()
	if objects() != 1 {
		s.t.Errorf("the bucket has %d objects", objects())
	}
	s.remove(archive)
	if objects() != 0 {
		s.t.Errorf("the deleted archive left %d objects", objects())
	}
}
