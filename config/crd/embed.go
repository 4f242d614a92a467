// Package crd carries the generated CustomResourceDefinitions, so that manifests can be checked without a cluster.
package crd

import "embed"

// Files holds bases/*.yaml, one definition a file.
//
//go:embed bases/*.yaml
var Files embed.FS
