package tracking

import (
	_ "embed"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
)

//go:embed tracker.js
var tracker string

// ServeTracker serves the script with the server's time in it, and so uncached. An assembler rejects fragments that are
// a minute behind the others, and many visitors' clocks are.
func ServeTracker(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
	_, _ = io.WriteString(w, strings.Replace(tracker, "SERVER_TIME", strconv.FormatInt(time.Now().UnixMilli(), 10), 1)) // the client may have gone
}

// Allows says whether a request's Origin is one of some.
func Allows(allowed []v1alpha1.Origin, origin string) bool {
	return origin != "" && slices.ContainsFunc(allowed, func(pattern v1alpha1.Origin) bool {
		before, after, wild := strings.Cut(string(pattern), "*")
		return wild && strings.HasPrefix(origin, before) && strings.HasSuffix(origin, after) || origin == string(pattern)
	})
}
