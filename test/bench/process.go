package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const startTimeout = 2 * time.Minute

var (
	listening = regexp.MustCompile(`(?:"listen":"|listening on http://)(127\.0\.0\.1:\d+)\D`)
	peakLine  = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	// cpuFields are utime and stime, the 12th and 13th fields after the program's name in /proc/PID/stat.
	cpuFields = regexp.MustCompile(`^.*\) (?:\S+ ){11}(\d+) (\d+) `)
)

// process is a program that runs beside the benchmark, with its output in a file.
type process struct {
	cmd     *exec.Cmd
	logPath string
	// alive ends when the process does.
	alive context.Context
	// address is where a server listens.
	address string
	// in and out are the pipes of a peer, which answers each line with one.
	in  io.Writer
	out *bufio.Reader
}

func (b *bench) start(ctx context.Context, cmd *exec.Cmd) (*process, error) {
	logFile, err := os.CreateTemp(b.dir, "log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	if cmd.Stderr = logFile; cmd.Stdout == nil {
		cmd.Stdout = logFile
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	alive, ended := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		_ = cmd.Wait() // ProcessState tells how it went.
		ended()
	}()
	return &process{cmd: cmd, logPath: logFile.Name(), alive: alive}, nil
}

// serve starts a widerow command on a free port, and returns once it listens.
func (b *bench) serve(ctx context.Context, args ...string) (*process, error) {
	return b.listen(ctx, exec.CommandContext(ctx, b.binary, append(args, "--listen", "127.0.0.1:0")...), listening)
}

// listen starts a server, and returns once it has logged its address.
func (b *bench) listen(ctx context.Context, cmd *exec.Cmd, address *regexp.Regexp) (*process, error) {
	p, err := b.start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); p.alive.Err() == nil && time.Since(began) < startTimeout; time.Sleep(5 * time.Millisecond) {
		if match := address.FindStringSubmatch(p.output()); match != nil {
			p.address = match[1]
			return p, nil
		}
	}
	p.stop()
	return nil, p.blame(errors.New("it did not start"))
}

func (b *bench) startPeer(ctx context.Context, program string, args ...string) (*process, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	p, err := b.start(ctx, cmd)
	if err != nil {
		return nil, err
	}
	p.in, p.out = in, bufio.NewReader(out)
	return p, nil
}

func (p *process) ask(line string) ([]byte, error) {
	if _, err := fmt.Fprintln(p.in, line); err != nil {
		return nil, p.blame(err)
	}
	answer, err := p.out.ReadBytes('\n')
	return answer, p.blame(err)
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logPath) // Nothing is the best guess at a log that cannot be read.
	return string(text)
}

// whileAlive bounds a wait for the process's work: the context ends if the process does, or after drainTimeout.
func (p *process) whileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	context.AfterFunc(p.alive, cancel)
	return ctx, cancel
}

// blame adds the end of the process's output to an error.
func (p *process) blame(err error) error {
	if err == nil {
		return nil
	}
	output := p.output()
	return fmt.Errorf("%s: %w\n%s", strings.Join(p.cmd.Args[:2], " "), err, output[max(len(output)-2000, 0):])
}

// peakMiB is the most memory that the process has held. The figure in its rusage would include the benchmark's own.
func (p *process) peakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0, p.blame(errors.Join(errors.New("its peak memory is unknown, as it has ended or this is not Linux"), err))
	}
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes / 1024, err
}

// cpuSeconds is the CPU time that the running process has used so far.
func (p *process) cpuSeconds() (float64, error) {
	const ticksPerSecond = 100 // USER_HZ
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	match := cpuFields.FindSubmatch(stat)
	if match == nil {
		return 0, p.blame(errors.Join(errors.New("its CPU time is unknown, as it has ended or this is not Linux"), err))
	}
	return (number(string(match[1])) + number(string(match[2]))) / ticksPerSecond, nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	defer time.AfterFunc(30*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.alive.Done()
}

// measure runs a program to its end, and gives its CPU time and the last that was seen of its peak memory.
func (b *bench) measure(ctx context.Context, cmd *exec.Cmd) (result outcome, _ error) {
	p, err := b.start(ctx, cmd)
	if err != nil {
		return result, err
	}
	for tick := time.Tick(20 * time.Millisecond); p.alive.Err() == nil; {
		if peak, err := p.peakMiB(); err == nil { // It may have ended just now.
			result.peakMiB = peak
		}
		select {
		case <-tick:
		case <-p.alive.Done():
		}
	}
	if !cmd.ProcessState.Success() {
		return result, p.blame(errors.New(cmd.ProcessState.String()))
	}
	result.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return result, nil
}

// output runs a program to its end.
func output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, text)
	}
	return strings.TrimSpace(string(text)), nil
}
