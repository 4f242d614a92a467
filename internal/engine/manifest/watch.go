package manifest

import (
	"context"
	"fmt"
	"os"
	"time"
)

const watchInterval = 250 * time.Millisecond

// Watcher notices when the files of some paths change. It polls, as editors and mounted volumes replace files
// in ways that notifications miss.
type Watcher struct {
	paths []string
	seen  string
}

// Watch takes the files as they are now. It returns nil if a path can be read only once, as a pipe can.
func Watch(paths []string) *Watcher {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || path == "-" || !info.IsDir() && !info.Mode().IsRegular() {
			return nil
		}
	}
	w := &Watcher{paths: paths}
	w.seen = w.look()
	return w
}

// Next loads the paths once they have changed and then kept still for a moment. It returns ctx's error if that ends first.
func (w *Watcher) Next(ctx context.Context) (*Set, error) {
	for last := w.seen; ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(watchInterval):
		}
		now := w.look()
		if now == last && now != w.seen {
			w.seen = now
			return Load(w.paths)
		}
		last = now
	}
}

func (w *Watcher) look() (state string) {
	for _, path := range w.paths {
		files, err := filesIn(path)
		if err != nil { // it is no folder
			files = []string{path}
		}
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				state += fmt.Sprintln(file, info.Size(), info.ModTime())
			}
		}
	}
	return state
}
