package compaction

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Nodetool runs the nodetool on the PATH, which reaches a node over JMX.
type Nodetool struct {
	Port int
	// Nodetool reads the Password from a file. It takes the Username only as an argument.
	Username, Password string
}

// CheckLogin refuses what nodetool's password file cannot hold. The error quotes neither.
func CheckLogin(username, password string) error {
	if strings.ContainsFunc(username+password, unicode.IsSpace) {
		return errors.New("nodetool cannot take a user name or a password with white space in it; choose others")
	}
	return nil
}

func (n Nodetool) compact(ctx context.Context, node, keyspace string, tables []string) error {
	// Nodetool keeps a history of its arguments in its home, which must be writable.
	home, err := os.MkdirTemp("", "nodetool")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	login, err := n.login(home)
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"--host", node, "--port", strconv.Itoa(n.Port)}, login, []string{"compact", "--", keyspace}, tables)
	cmd := exec.CommandContext(ctx, "nodetool", args...)
	cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS="+os.Getenv("JAVA_TOOL_OPTIONS")+" -Duser.home="+home)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; name an image that has it in the Backend's cassandra.compaction.nodetool.image", err)
	} else if err != nil {
		return fmt.Errorf("%s (%w); check that the node takes remote JMX on port %d, and the Backend's login", n.complaint(string(output)), err, n.Port)
	}
	return nil
}

func (n Nodetool) login(folder string) (args []string, _ error) {
	if n.Username == "" {
		return nil, nil
	}
	if err := CheckLogin(n.Username, n.Password); err != nil {
		return nil, err
	}
	file := filepath.Join(folder, "password")
	return []string{"--username", n.Username, "--password-file", file}, os.WriteFile(file, []byte(n.Username+" "+n.Password+"\n"), 0o600)
}

// complaint is nodetool's output in one line, without the stack trace or the login, which servers quote.
func (n Nodetool) complaint(output string) string {
	output, _, _ = strings.Cut(output, "-- StackTrace --")
	var words []string
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "Picked up ") {
			words = append(words, strings.Fields(line)...)
		}
	}
	text := strings.Join(words, " ")
	secrets := []string{n.Username, n.Password}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may contain the other
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	const maxBytes = 300
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "?")
}
