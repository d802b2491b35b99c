package testbed

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a program that a test started. It is killed, with its group, when the test ends.
type Process struct {
	tb             testing.TB
	command        *exec.Cmd
	stdout, stderr lockedBuffer
	ended          chan struct{}
}

// Result is how a Process ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Output is both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Start runs a program in dir, with more variables and none of the user's own for batchhub or Terraform.
func Start(tb testing.TB, dir string, environment []string, program string, args ...string) *Process {
	tb.Helper()
	p := &Process{tb: tb, command: exec.CommandContext(context.Background(), program, args...), ended: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BATCHHUB_") || strings.HasPrefix(variable, "TF_")
	})
	p.command.Dir = dir
	p.command.Env = slices.Concat(inherited, environment, []string{mark})
	p.command.Stdout, p.command.Stderr = &p.stdout, &p.stderr
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := sweeper()
	Must(tb, err)
	Must(tb, p.command.Start())
	go func() {
		_ = p.command.Wait() // Process.Wait reports the exit code.
		close(p.ended)
	}()
	tb.Cleanup(func() {
		if !p.Ended() {
			_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
			<-p.ended
		}
	})
	return p
}

// PID is the process's id, and its group's.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	Must(p.tb, p.command.Process.Signal(signal))
}

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Output is what it has printed so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Wait waits for the process to exit.
func (p *Process) Wait() Result {
	p.tb.Helper()
	select {
	case <-p.ended:
	case <-time.After(waitTimeout):
		p.tb.Fatalf("%s has not ended:\n%s", p.command, p.Output())
	}
	return Result{p.stdout.String(), p.stderr.String(), p.command.ProcessState.ExitCode()}
}

// WithoutTimeout waits for the process however long it takes, which Wait does not.
func (p *Process) WithoutTimeout() *Process {
	<-p.ended
	return p
}

// Succeeds waits for exit code 0, and gives the standard output.
func (p *Process) Succeeds() string {
	p.tb.Helper()
	result := p.Wait()
	if result.ExitCode != 0 {
		p.tb.Fatalf("%s exited with %d:\n%s", p.command, result.ExitCode, result.Output())
	}
	return result.Stdout
}

// Fails waits for any other exit code, and checks that the output has the phrases.
func (p *Process) Fails(phrases ...string) string {
	p.tb.Helper()
	result := p.Wait()
	if result.ExitCode == 0 {
		p.tb.Fatalf("%s should have failed:\n%s", p.command, result.Output())
	}
	Contains(p.tb, result.Output(), phrases...)
	return result.Output()
}

// PeakMiB waits for the process to exit, and gives the most memory that it, or a child that it waited for, had resident. It is for Linux.
func (p *Process) PeakMiB() float64 {
	p.tb.Helper()
	p.Wait()
	return float64(p.command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// ProcessorTime waits for the process to exit, and gives what it used, with the children that it waited for.
func (p *Process) ProcessorTime() time.Duration {
	p.tb.Helper()
	p.Wait()
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
