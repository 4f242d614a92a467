package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// How often progress is shown: in place on a terminal, and as a new line in a log.
const terminalRefresh, logRefresh = 100 * time.Millisecond, 5 * time.Second

// statusLine writes notices and progress to standard error. It is safe for concurrent use.
type statusLine struct {
	out        io.Writer
	isTerminal bool

	mutex    sync.Mutex
	shown    time.Time
	showing  bool
	lastSaid string
}

func newStatusLine(cmd *cobra.Command) *statusLine {
	return &statusLine{out: cmd.ErrOrStderr(), isTerminal: isTerminal(cmd.ErrOrStderr()), shown: time.Now()}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// say writes a line that stays. Requests that meet the same outage together tell of it once.
func (s *statusLine) say(format string, args ...any) {
	s.clear()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if line := printable(fmt.Sprintf(format, args...)); line != s.lastSaid {
		fmt.Fprintln(s.out, line)
		s.lastSaid = line
	}
}

// progress shows a line that the next one replaces.
func (s *statusLine) progress(format string, args ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	line := printable(fmt.Sprintf(format, args...))
	switch since := time.Since(s.shown); {
	case s.isTerminal && since >= terminalRefresh:
		fmt.Fprintf(s.out, "\r%.79s\x1b[K", line)
		s.shown, s.showing = time.Now(), true
	case since >= logRefresh:
		fmt.Fprintln(s.out, line)
		s.shown = time.Now()
	}
}

func (s *statusLine) clear() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.showing {
		fmt.Fprint(s.out, "\r\x1b[K")
		s.showing = false
	}
}
