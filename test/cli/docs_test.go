package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testutil/testbed"
)

// fenced matches a block of code, and the block of its output if one follows at once.
var fenced = regexp.MustCompile("(?ms)^```(yaml|sh|bash)\n(.*?)^```\n(?:\n```(?:json)?\n(.*?)^```\n)?")

// prelude stands in for what a reader has: widerow on the PATH, and a free port.
const prelude = `set -eo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
curl() { command curl --silent --show-error --fail-with-body --retry 5 --retry-connrefused "$@"; }
`

const shim = `#!/bin/sh
[ "$1" = dev ] && set -- "$@" --listen "${WIDEROW_SERVER#http://}"
exec %q "$@"
`

// TestTheManual plans each page's manifests, and runs its sh blocks against them, or else against the publisher sample.
// A bash block needs a cluster or a checkout, so only its names of commands, flags and targets are checked.
func TestTheManual(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs(filepath.Join("..", ".."))
	newUser(t).must(err)
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	measured, _ := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	for _, page := range slices.Concat(pages, measured, []string{filepath.Join(root, "README.md"), filepath.Join(root, "CONTRIBUTING.md")}) {
		t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			text, err := os.ReadFile(page)
			u.must(err)
			u.must(os.Symlink(filepath.Join(root, "config"), filepath.Join(u.folder, "config")))
			u.checkLinks(page, string(text))
			var manifests, script string
			var outputs []string
			for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
				switch language, code := block[1], block[2]; {
				case language == "sh":
					script, outputs = script+code, append(outputs, block[3])
				case language == "bash":
					u.checkNames(root, code)
				case strings.Contains(code, "apiVersion: widerow.dev/"):
					manifests += "---\n" + code
				}
			}
			file := u.plan(manifests)
			if script != "" {
				t.Run("sh", func(t *testing.T) { (&user{T: t, folder: u.folder}).follow(file, script, outputs) })
			}
		})
	}
}

// plan checks a page's manifests, and returns the file that its script runs against.
func (u *user) plan(manifests string) string {
	if manifests == "" {
		return "config/samples/publisher.yaml"
	}
	file := "page.yaml"
	if named := regexp.MustCompile(`^---\n# (\S+\.yaml)\n`).FindStringSubmatch(manifests); named != nil {
		file = named[1]
	}
	u.run("plan -f " + u.write(file, manifests))
	return file
}

func (u *user) follow(file, script string, outputs []string) {
	bash := testbed.Program(u, "bash")
	testbed.Program(u, "curl")
	if strings.Contains(script, "widerow sql") || strings.Contains(script, "widerow funnel") {
		needSQL(u.T)
		script = strings.ReplaceAll(script, "127.0.0.1:5432", u.freeAddress())
	}
	if u.server = "http://" + u.freeAddress(); !strings.Contains(script, "widerow dev") {
		u.dev("-f " + file)
	}
	widerow := u.command()
	u.must(os.WriteFile(filepath.Join(u.folder, "widerow"), fmt.Appendf(nil, shim, widerow.Path), 0o700))
	script = regexp.MustCompile(`(localhost|127\.0\.0\.1):8080`).ReplaceAllString(script, strings.TrimPrefix(u.server, "http://"))
	cmd := exec.CommandContext(u.Context(), bash, "-c", prelude+script)
	cmd.Dir, cmd.Env = u.folder, append(widerow.Environ(), "PATH="+u.folder+":"+os.Getenv("PATH"))
	printed, err := cmd.CombinedOutput()
	squeezed := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, want := range outputs {
		if err != nil || !strings.Contains(squeezed(string(printed)), squeezed(want)) {
			u.Fatalf("%s\nended with %v, and printed:\n%s\nwant:\n%s", script, err, printed, want)
		}
	}
}

func (u *user) checkNames(root, code string) {
	for _, line := range regexp.MustCompile(`(?m)(?:^|\| )(?:bin/)?widerow ([^|#&>\n]*)`).FindAllStringSubmatch(code, -1) {
		u.expect(line[1]+" --help", "", 0, "Usage:\n  widerow "+strings.Fields(line[1])[0])
	}
	for _, target := range regexp.MustCompile(`(?m)^make ([a-z][-a-z0-9]*)`).FindAllStringSubmatch(code, -1) {
		cmd := exec.CommandContext(u.Context(), "make", "--question", "-C", root, target[1])
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() > 1 {
			u.Errorf("%s: %s", target[0], output)
		}
	}
}

func (u *user) checkLinks(page, text string) {
	for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
		target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
		if _, err := os.Stat(target); err != nil {
			u.Error(err)
		}
		content, _ := os.ReadFile(target)
		headings := strings.ReplaceAll(string(content), "'", "") // An anchor leaves out its heading's apostrophes.
		if link[2] != "" && !regexp.MustCompile(`(?mi)^#+ \W*`+strings.ReplaceAll(link[2], "-", `\W+`)+`\W*$`).MatchString(headings) {
			u.Errorf("%s has no heading for #%s", target, link[2])
		}
	}
}
