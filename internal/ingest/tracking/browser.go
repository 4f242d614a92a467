package tracking

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/api/v1alpha1"
)

//go:embed tracker.js
var tracker string

// Script returns the tracker with the server's time in it, so it must not be cached. An assembler rejects fragments that are
// a minute behind the others, and many visitors' clocks are.
func Script(now time.Time) string {
	return strings.Replace(tracker, "SERVER_TIME", strconv.FormatInt(now.UnixMilli(), 10), 1)
}

// Allows says whether a request's Origin is one of some.
func Allows(allowed []v1alpha1.Origin, origin string) bool {
	return origin != "" && slices.ContainsFunc(allowed, func(pattern v1alpha1.Origin) bool {
		before, after, wild := strings.Cut(string(pattern), "*")
		return wild && strings.HasPrefix(origin, before) && strings.HasSuffix(origin, after) || origin == string(pattern)
	})
}
