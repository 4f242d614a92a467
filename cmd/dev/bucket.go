package dev

import (
	"errors"
	"log/slog"
	"reflect"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/controllers/children"
	"github.com/widerow/widerow/internal/engine/manifest"
	"github.com/widerow/widerow/internal/storage/blob"
	"github.com/widerow/widerow/internal/storage/blob/s3"
)

// bucketOf returns the bucket that the Backends name, or nil.
func bucketOf(set *manifest.Set) (found *v1alpha1.S3, _ error) {
	for _, backend := range set.Backends {
		declared := backend.Spec.S3
		if declared == nil {
			continue
		}
		if found != nil && !reflect.DeepEqual(found, declared) {
			return nil, errors.New("the Backends have different buckets, and dev uses one; leave out all but one spec.s3")
		}
		found = declared
	}
	return found, nil
}

// openBucket returns nil where none is declared. It also does where the keys are in Secrets, so that a cluster's manifests run as they are.
func openBucket(declared *v1alpha1.S3, logger *slog.Logger) (blob.Bucket, error) {
	if declared == nil {
		return nil, nil
	}
	described, sources := children.ConnectS3(*declared)
	files, unreadable := inline(sources)
	if unreadable != "" {
		logger.Warn("archives stay in the store, as dev cannot read a Secret or a ConfigMap; to use the bucket, give the field a value", "field", "spec."+unreadable)
		return nil, nil
	}
	config, err := described.Config(files)
	if err != nil {
		return nil, err
	}
	return s3.Open(config)
}
