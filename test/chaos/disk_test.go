//go:build chaos

package chaos

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAFullDiskUnderDev(t *testing.T) {
	const perRequest = 2000
	folder := inMemory(t, "12m")
	dev := func() *process {
		p := start(t, "dev", nil, *binary, "dev", "-f", "testdata/counter.yaml", "--data", folder, "--listen", apiAddress)
		t.Cleanup(func() { p.end(syscall.SIGKILL) })
		return p
	}
	batch := func(n int) []byte {
		var events bytes.Buffer
		for i := range perRequest {
			fmt.Fprintf(&events, `{"id": "%d-%d", "request": %[1]d, "noise": %[3]q}`+"\n", n, i, rand.Text())
		}
		return events.Bytes()
	}
	acknowledged := func(path string, body []byte) error {
		got, err := call(http.MethodPost, path, body)
		if err == nil && got.status != http.StatusOK {
			return fmt.Errorf("%d %s", got.status, got.body)
		}
		return err
	}

	full, sent := dev(), 0
	eventually(t, func() error { return acknowledged("/v1/streams/events/events", nil) })
	for ; acknowledged("/v1/streams/events/events", batch(sent)) == nil; sent++ {
	}
	awaitRefusal := func(p *process, from int) {
		select {
		case <-p.ended:
		case <-time.After(time.Minute):
			t.Fatalf("dev hangs; see %s", p.log)
		}
		said, err := os.ReadFile(p.log)
		must(t, err)
		if said := string(said[from:]); sent == 0 || p.ProcessState.ExitCode() != 1 || !strings.Contains(said, "free some space") || strings.Contains(said, "goroutine") {
			t.Errorf("after %d requests, dev ended with %v:\n%.2000s", sent, p.ProcessState, said)
		}
	}
	awaitRefusal(full, 0)
	if err := os.WriteFile(filepath.Join(folder, "ballast"), make([]byte, 12<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	before := logged(full)
	awaitRefusal(dev(), before)

	must(t, syscall.Mount("tmpfs", folder, "tmpfs", syscall.MS_REMOUNT, "size=500m"))
	dev()
	eventually(t, func() error { return acknowledged("/v1/streams/events/events?wait=true", batch(sent)) })
	counted, err := fetch[struct{ Rows []struct{ Events int } }](t, "/v1/cubes/events/query?by=request")
	must(t, err)
	if want := strings.Repeat(fmt.Sprintf("{%d} ", perRequest), sent+1); fmt.Sprint(counted.Rows) != "["+strings.TrimSpace(want)+"]" {
		t.Errorf("%d requests were counted as %v", sent+1, counted.Rows)
	}
}
