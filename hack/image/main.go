// Command image packs a static program into a container image archive, with no daemon and no base image.
// The same inputs give the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"flag"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	program := flag.String("program", "", "the static Linux program that the image runs")
	authorities := flag.String("ca-bundle", "", "PEM file of the public authorities, for servers that they sign (optional)")
	arch := flag.String("arch", runtime.GOARCH, "the program's architecture")
	tag := flag.String("tag", "", "the image's name")
	archive := flag.String("o", "", "the archive to write, which docker load, ctr import and kind load read")
	flag.Parse()
	if *program == "" || *tag == "" || *archive == "" {
		log.Fatal("give -program, -tag and -o")
	}
	entrypoint := filepath.Base(*program)
	files := map[string]string{entrypoint: *program}
	if *authorities != "" {
		files["etc/ssl/certs/ca-certificates.crt"] = *authorities
	}
	config := &v1.ConfigFile{
		OS: "linux", Architecture: *arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + entrypoint}, User: "65532:65532"},
	}
	if err := write(*archive, *tag, config, files); err != nil {
		log.Fatal(err)
	}
}

func write(archive, tag string, config *v1.ConfigFile, files map[string]string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	layer, err := layerOf(files)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, reference, image)
}

// layerOf takes the source of each path in the image.
func layerOf(files map[string]string) (v1.Layer, error) {
	var packed bytes.Buffer
	packer := tar.NewWriter(&packed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[path])
		if err != nil {
			return nil, err
		}
		if err := packer.WriteHeader(&tar.Header{Name: path, Mode: 0o555, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := packer.Write(content); err != nil {
			return nil, err
		}
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
