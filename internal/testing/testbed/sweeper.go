package testbed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// A test's cleanups do not run if its process is interrupted, is killed or times out. So each test process has a sweeper: a copy of
// itself that waits for it to end, and then kills what it started and removes its folders. That needs /proc, and so Linux.
const (
	// sweeperVariable makes a test program the sweeper of the process whose mark is its value.
	sweeperVariable = "TESTBED_SWEEPS"
	markVariable    = "TESTBED_STARTED_BY"
)

// mark is in the environment of each program that this process has had Start run.
var mark = markVariable + "=" + rand.Text()

// leftover is a folder to sweep, if it still exists.
type leftover struct {
	Folder string
	// Stop, if it is set, runs first, for a server that leaves more than its folder behind when it is killed.
	Stop, Environment []string
	Account           *syscall.Credential
}

func init() {
	if swept := os.Getenv(sweeperVariable); swept != "" {
		signal.Ignore(syscall.SIGPIPE)
		if err := sweep(os.Stdin, swept); err != nil {
			fmt.Fprintln(os.Stderr, "cleaning up after the tests:", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// sweeper starts one, and gives the pipe to it. Whoever reads the test's output to its end has also waited for the sweeper.
var sweeper = sync.OnceValues(func() (io.Writer, error) {
	if runtime.GOOS != "linux" {
		return io.Discard, nil
	}
	command := exec.CommandContext(context.Background(), "/proc/self/exe")
	command.Dir, command.Env, command.Stdout, command.Stderr = "/", []string{sweeperVariable + "=" + mark}, os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	return pipe, command.Start()
})

func (l leftover) register(tb testing.TB) {
	tb.Helper()
	pipe, err := sweeper()
	Must(tb, err)
	Must(tb, json.NewEncoder(pipe).Encode(l))
}

// TempDir is tb.TempDir, which is removed even if the test's process is killed.
// So are all others of that test, and the engines and tasks that run from them.
func TempDir(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	leftover{Folder: filepath.Dir(dir)}.register(tb)
	return dir
}

// sweep waits for the end of registered. It then goes from the last folder to the first, as cleanups do.
func sweep(registered io.Reader, mark string) error {
	var all []leftover
	for decoder := json.NewDecoder(registered); ; {
		var next leftover
		if decoder.Decode(&next) != nil {
			break
		}
		all = append(all, next)
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	err := killTrees(ctx, func(p processInfo) bool { return slices.Contains(p.environment, mark) })
	for _, l := range slices.Backward(all) {
		if _, gone := os.Stat(l.Folder); gone == nil {
			err = errors.Join(err, l.remove(ctx))
		}
	}
	return err
}

func (l leftover) remove(ctx context.Context) error {
	if len(l.Stop) > 0 {
		stop := exec.CommandContext(ctx, l.Stop[0], l.Stop[1:]...)
		stop.Env, stop.SysProcAttr = l.Environment, &syscall.SysProcAttr{Credential: l.Account}
		_ = stop.Run() // The server may not be running.
	}
	if err := killTrees(ctx, func(p processInfo) bool { return p.belongsTo(l.Folder) }); err != nil {
		return err
	}
	unmountUnder(l.Folder)
	return os.RemoveAll(l.Folder)
}

// killTrees kills the processes that match, with their descendants, until there are none.
func killTrees(ctx context.Context, matches func(processInfo) bool) error {
	return client.Poll(ctx, func() (bool, error) {
		children, doomed := map[int][]int{}, []int(nil)
		for _, p := range listProcesses() {
			if matches(p) {
				doomed = append(doomed, p.pid)
			} else {
				children[p.parent] = append(children[p.parent], p.pid)
			}
		}
		for i := 0; i < len(doomed); i++ {
			_ = syscall.Kill(doomed[i], syscall.SIGKILL) // It may have ended since.
			doomed = append(doomed, children[doomed[i]]...)
		}
		return len(doomed) == 0, nil
	})
}
