// Package cgroup has the kernel hold runs to their limits, in a subtree of cgroup v2 that is delegated to the agent.
//
// A cgroup that shares out controllers can hold no process itself, so the subtree is laid out like this:
//
//	agent/   the agent, its guard, and the runs that have no limit
//	runs/N/  one for each run that has a limit
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	mountPoint        = "/sys/fs/cgroup"
	agentDir, runsDir = "agent", "runs"
)

// Tree is a delegated subtree that this process manages.
type Tree struct {
	runs   string
	hasCPU bool
	// made numbers the groups. No name is used twice, since some kernels kill a process that starts in a group that was killed before.
	made atomic.Int64
}

// takeOver lays out the delegated cgroup that this process is in.
func takeOver(dir string) (*Tree, error) {
	available := strings.Fields(read(dir, "cgroup.controllers"))
	for _, controller := range []string{"memory", "pids"} {
		if !slices.Contains(available, controller) {
			return nil, fmt.Errorf("%s is delegated without the %s controller", dir, controller)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "cgroup.kill")); err != nil {
		return nil, errors.New("the kernel is older than Linux 5.14, and cannot kill a cgroup")
	}
	// The other process may be a service's main one, which systemd cannot start again in a cgroup that shares out controllers.
	self := strconv.Itoa(os.Getpid())
	if read(dir, "cgroup.procs") != self {
		return nil, fmt.Errorf("%s holds other processes than the agent", dir)
	}

	t := &Tree{runs: filepath.Join(dir, runsDir), hasCPU: slices.Contains(available, "cpu")}
	agent, controllers := filepath.Join(dir, agentDir), t.controllers()
	if err := errors.Join(os.MkdirAll(agent, 0o750), Remove(t.runs), os.Mkdir(t.runs, 0o750)); err != nil {
		return nil, err
	}
	if err := write(agent, "cgroup.procs", self); err != nil {
		return nil, err
	}
	if err := errors.Join(write(dir, "cgroup.subtree_control", controllers), write(t.runs, "cgroup.subtree_control", controllers)); err != nil {
		return nil, err
	}
	return t, nil
}

// Release undoes the claim, so that another program in this process can make its own.
func (t *Tree) Release() error {
	dir := filepath.Dir(t.runs)
	return errors.Join(
		Remove(t.runs), write(dir, "cgroup.subtree_control", strings.ReplaceAll(t.controllers(), "+", "-")),
		write(dir, "cgroup.procs", strconv.Itoa(os.Getpid())),
	)
}

func (t *Tree) controllers() string {
	if t.hasCPU {
		return "+memory +pids +cpu"
	}
	return "+memory +pids"
}

// Runs is the cgroup above every Group. To Remove it ends them all.
func (t *Tree) Runs() string { return t.runs }

// LimitsCores is false if the cpu controller is not delegated, as it is not to users before systemd 252.
func (t *Tree) LimitsCores() bool { return t.hasCPU }

// read gives an interface file's text, or none if the file is missing.
func read(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// counter picks a number from the lines of a file such as memory.events. A missing one is 0.
func counter(text, key string) int64 {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, key+" "); found {
			number, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return number
		}
	}
	return 0
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
