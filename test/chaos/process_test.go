//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// groups hands out a group id to each process, by which the firewall knows its packets.
var groups atomic.Uint32

type process struct {
	*exec.Cmd
	group uint32
	log   string
	ended chan struct{}
	// signalled says that the test has asked it to end.
	signalled atomic.Bool
}

// start appends the output to the log of a name.
func start(t *testing.T, name string, env []string, command ...string) *process {
	p := &process{
		Cmd: exec.Command(command[0], command[1:]...), group: 5000 + groups.Add(1), ended: make(chan struct{}),
		log: filepath.Join(*logs, strings.ReplaceAll(t.Name()+"-"+name, "/", "-")+".log"),
	}
	output, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		defer output.Close()
		p.Env, p.Stdout, p.Stderr = append(os.Environ(), env...), output, output
		p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Gid: p.group, NoSetGroups: true}}
		err = p.Start()
	}
	if err != nil {
		panic(err) // this may not be the test's goroutine
	}
	go func() { _ = p.Wait(); close(p.ended) }()
	return p
}

func (p *process) signal(signal syscall.Signal) { _ = p.Process.Signal(signal) } // it may have ended

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) end(signal syscall.Signal) {
	p.signalled.Store(true)
	p.signal(signal)
	p.signal(syscall.SIGCONT)
	<-p.ended
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+)`)

func (p *process) peakMiB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)) // it may have ended
	if found := highWaterMark.FindSubmatch(status); found != nil {
		kibibytes, _ := strconv.Atoi(string(found[1]))
		return kibibytes >> 10
	}
	return 0
}

func run(command ...string) (string, error) {
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%q: %w: %s", command, err, output)
	}
	return string(output), nil
}

// sever drops the packets that match any of some nftables expressions, until heal is called.
func sever(matches ...string) (heal func() (dropped bool, _ error), _ error) {
	table := fmt.Sprint("inet cut", groups.Add(1))
	_, err := run("nft", fmt.Sprintf("table %s { chain out { type filter hook output priority 0; %s counter drop; }; }", table, strings.Join(matches, " counter drop; ")))
	return func() (bool, error) {
		listed, err := run("nft", "list table "+table)
		if err == nil {
			_, err = run("nft", "delete table "+table)
		}
		return regexp.MustCompile(`packets [1-9]`).MatchString(listed), err
	}, err
}
