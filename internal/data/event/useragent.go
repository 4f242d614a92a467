package event

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/ua-parser/uap-go/uaparser"
)

// A process remembers the latest cachedAgents, and reads maxAgentBytes of each. A new one takes some thousand regular expressions.
const cachedAgents, maxAgentBytes = 8192, 512

var agents = sync.OnceValues(func() (*uaparser.Parser, error) { return uaparser.New(uaparser.WithCacheSize(cachedAgents)) })

func userAgent(text string) ref.Val {
	parser, err := agents()
	if err != nil {
		return types.WrapErr(err)
	}
	if text = strings.TrimSpace(text); text == "" || text == "-" {
		return types.NullValue
	}
	text = strings.Clone(text[:min(len(text), maxAgentBytes)])
	browser, system, bot := parser.ParseUserAgent(text), parser.ParseOs(text).Family, parser.ParseDevice(text).Family == "Spider"
	known := func(family string) string {
		if family == "Other" {
			return ""
		}
		return family
	}
	members := objectOf(map[string]string{"browser": known(browser.Family), "version": browser.Major, "os": known(system), "device": deviceOf(text, system, bot)})
	members[types.String("bot")] = types.Bool(bot)
	return newObject(members)
}

// deviceOf goes by the browser makers' convention that only a phone says "Mobi".
func deviceOf(text, system string, bot bool) string {
	switch {
	case bot:
		return "bot"
	case strings.Contains(text, "iPad") || strings.Contains(text, "Tablet;"):
		return "tablet"
	case strings.Contains(text, "Mobi") || strings.Contains(text, "iPhone"):
		return "mobile"
	case system == "Android" && strings.HasPrefix(text, "Mozilla"):
		return "tablet"
	case slices.Contains([]string{"Windows", "Mac OS X", "Chrome OS"}, system) || strings.Contains(text, "X11"):
		return "desktop"
	}
	return ""
}
