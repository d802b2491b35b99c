// Package testbed gives tests the real thing: the batchhub binary, an engine
// with its own data directory, and the Terraform CLI. Only tests import it.
package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// waitTimeout ends a wait that would otherwise hang the suite. No test measures time by it.
const waitTimeout = 2 * time.Minute

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// build shares one file between the test processes of all packages; go skips the work when it is up to date.
var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(Root(), ".build", "test", "terraform-provider-batchhub")
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Dir(binary) + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", binary, ".")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return binary, nil
})

// Binary is the path of batchhub, built from this source.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary, err := build()
	Must(tb, err)
	return binary
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if client.Poll(ctx, func() (bool, error) { return holds(), nil }) != nil {
		tb.Fatalf("gave up waiting until %s", what)
	}
}

// Contains checks a text for phrases, however Terraform has wrapped its lines.
func Contains(tb testing.TB, text string, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(Unwrap(text), Unwrap(phrase)) {
			tb.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

// Unwrap makes each run of white space one blank.
func Unwrap(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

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
	p.command.Env = slices.Concat(inherited, environment)
	p.command.Stdout, p.command.Stderr = &p.stdout, &p.stderr
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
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
