// Package s3 implements blob.Bucket on a server that has Amazon S3's API.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/widerow/widerow/internal/storage/blob"
	"github.com/widerow/widerow/internal/storage/store"
)

const (
	// A call ends after callTimeout, so that a stalled connection holds up no job for good.
	callTimeout = 5 * time.Minute
	maxTries    = 3
)

// Config says where a bucket is.
type Config struct {
	// Endpoint is the server's URL, without a path.
	Endpoint, Region, Bucket string
	// Prefix, if set, is the folder that holds all the objects.
	Prefix                       string
	AccessKeyID, SecretAccessKey string
	TLS                          *tls.Config
}

type bucket struct {
	client       minio.Core
	transport    *http.Transport
	name, prefix string
}

// Open does no I/O. Only the keys of the config are used, never any that the machine has.
func Open(config Config) (blob.Bucket, error) {
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("s3.endpoint must be a URL, such as https://s3.eu-north-1.amazonaws.com")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.TLSClientConfig = cmp.Or(config.TLS, transport.TLSClientConfig)
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(config.AccessKeyID, config.SecretAccessKey, ""), Secure: secure, Transport: transport, Region: config.Region, MaxRetries: maxTries,
	})
	if err != nil {
		return nil, fmt.Errorf("s3.endpoint: %w", err)
	}
	b := &bucket{client: minio.Core{Client: client}, transport: transport, name: config.Bucket}
	if folder := strings.Trim(config.Prefix, "/"); folder != "" {
		b.prefix = folder + "/"
	}
	return b, nil
}

func (b *bucket) Put(ctx context.Context, key string, content []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// A killed upload in parts would leave them behind, unseen and billed.
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true}
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(content), int64(len(content)), options)
	return b.explain(err, "write", key)
}

func (b *bucket) Get(ctx context.Context, key string, limit int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, object, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	if err != nil {
		return nil, b.explain(err, "read", key)
	}
	defer body.Close()
	if object.Size >= 0 {
		limit = min(limit, int(object.Size))
	}
	content := make([]byte, limit)
	if _, err = io.ReadFull(body, content); err != nil {
		return nil, b.explain(err, "read", key)
	}
	return content, nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := b.explain(b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}), "delete", key)
	if errors.Is(err, blob.ErrMissing) {
		return nil
	}
	return err
}

func (b *bucket) List(ctx context.Context, prefix string, yield func(key string) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}) {
		if object.Err != nil {
			return b.explain(object.Err, "list", prefix)
		}
		if err := yield(strings.TrimPrefix(object.Key, b.prefix)); err != nil {
			return err
		}
	}
	return ctx.Err() // which ends the listing without an error
}

// Check lists a folder that holds nothing, which takes only the rights that a Drop does.
func (b *bucket) Check(ctx context.Context) error {
	return b.List(ctx, "widerow-probe/", func(string) error { return nil })
}

func (b *bucket) Close() { b.transport.CloseIdleConnections() }

func (b *bucket) explain(err error, verb, key string) error {
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("cannot %s s3://%s/%s%s: %w", verb, b.name, b.prefix, key, err)
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		return fmt.Errorf("%w: %w", failure, blob.ErrMissing)
	case response.Code == minio.NoSuchBucket:
		return fmt.Errorf("%w; create the bucket, or correct the Backend's spec.s3.bucket", failure)
	case response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%w: %w; check the keys in the Backend's spec.s3, and their rights: %w", failure, store.ErrLogin, store.ErrUnavailable)
	case response.StatusCode == 0 || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %w", failure, store.ErrUnavailable)
	}
	return fmt.Errorf("%w; check the Backend's spec.s3", failure)
}
