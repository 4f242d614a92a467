package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// dev is `widerow dev` on its embedded store and stream.
type dev struct {
	cubeAPI
	dir string
	// sender is the run of `widerow send` that loaded it.
	sender outcome
}

// sendToDev starts a new `widerow dev`, and times `widerow send --wait` into it. The caller removes it.
func (b *bench) sendToDev(ctx context.Context, d dataset, fileOf func(dataset) (string, error)) (_ *dev, result outcome, err error) {
	file, fileErr := fileOf(d)
	dir, dirErr := b.newDir()
	if err := errors.Join(fileErr, dirErr); err != nil {
		return nil, result, err
	}
	manifest, started := filepath.Join(dir, "cube.yaml"), &dev{dir: dir}
	if err := os.WriteFile(manifest, []byte(cubeManifest()), 0o600); err != nil {
		return nil, result, err
	}
	if started.server, err = b.serve(ctx, "dev", "-f", manifest, "--data", filepath.Join(dir, "data")); err != nil {
		return nil, result, err
	}
	send := exec.CommandContext(ctx, b.binary, "send", "views", file, "--wait", "--server", "http://"+started.server.address)
	send.Env = append(os.Environ(), "XDG_CACHE_HOME="+dir, "WIDEROW_TOKEN=") // That is where send records its progress.
	began := settle()
	started.sender, err = b.measure(ctx, send)
	if result = timed(began, d.events()); err == nil {
		result.peakMiB, err = started.server.peakMiB()
	}
	if err != nil {
		started.remove()
		return nil, result, err
	}
	return started, result, nil
}

func (d *dev) remove() {
	d.server.stop()
	tidy(os.RemoveAll(d.dir))
}

func (b *bench) devSide(ctx context.Context, d dataset) side {
	return side{"widerow send", func() (outcome, error) {
		started, result, err := b.sendToDev(ctx, d, b.file)
		if err != nil {
			return result, err
		}
		defer started.remove()
		return result, started.check(ctx, d, b.oracle(d))
	}}
}
