package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/sandbox"
)

// ErrNotFound says that a program is not where it was looked for.
var ErrNotFound = errors.New("program not found")

// freezeTimeout bounds the wait for a program to obey SIGSTOP, which it cannot while it waits for a disk.
const freezeTimeout = time.Second

// Spec is a program to run.
type Spec struct {
	Args []string
	// Environment is all that the program gets, beside its mark.
	Environment           map[string]string
	Mark                  string
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	// OutputOpen reports whether any process has Stdout or Stderr open. Without it, Drain misses a helper in another group.
	OutputOpen func() bool
	// OwnSession makes it the leader of a session too. With Linux's autogroups, all its processes then share one turn at the processor.
	OwnSession bool
	// Cgroup, if set, is the directory of the cgroup that it starts in.
	Cgroup *os.File
	// Delegate, if set, does the work, and the program is only the client that has it started.
	Delegate *Delegate
	// Confine, if set, takes the place of os.StartProcess. The process that it claims gets a tag, which all that it starts inherit.
	Confine func(program string, args []string, attributes *os.ProcAttr, claim sandbox.Claim) (*os.Process, error)
	// Tagged gives a program that is not confined a tag too, as soon as it has started.
	Tagged bool
}

// Group is a running program, the leader of its own process group.
type Group struct {
	leader *os.Process
	mark   string
	// init is set if the leader only waits for a namespace. It is the first process there, and leads the program's session.
	init   *Delegate
	initID int
	// tag is 0 unless the program is confined or tagged.
	tag   uint64
	began time.Time
	// delegate is nil unless the leader is a client.
	delegate   *Delegate
	outputOpen func() bool
	// Rusage is set once Wait has returned.
	Rusage Rusage
	// Signal then names the signal that ended the leader, if one did.
	Signal string
}

// Rusage is the resources that a program used, with the children that it waited for.
type Rusage struct {
	User, Kernel, Wall time.Duration
	// These count the blocks, of BlockSize bytes, that came from a disk or went to one.
	BlocksRead, BlocksWritten int64
	// MaxResident is the peak memory of the largest single process, in bytes. It is 0 if it may be inherited from this process.
	MaxResident int64
}

// BlockSize is the unit in which the system counts what a program reads and writes.
const BlockSize = 512

// Start looks a bare name up in the PATH of the spec, not of this process.
// The caller closes Stdout and Stderr before Drain, which takes an open one for a process that still writes.
func Start(spec Spec) (*Group, error) {
	program, err := lookPath(spec.Args[0], spec.Environment["PATH"], spec.Dir)
	if err != nil {
		return nil, err
	}
	environment := append(make([]string, 0, len(spec.Environment)+1), MarkVariable+"="+spec.Mark)
	for name, value := range spec.Environment {
		if name != MarkVariable {
			environment = append(environment, name+"="+value)
		}
	}
	started := make(chan struct{})
	starting.Store(started, nil)
	defer starting.Delete(started)
	defer close(started)
	attributes := &os.ProcAttr{Dir: spec.Dir, Env: environment, Files: []*os.File{spec.Stdin, spec.Stdout, spec.Stderr}, Sys: inNewGroup()}
	if spec.OwnSession {
		attributes.Sys = background.InNewSession()
	}
	if spec.Cgroup != nil {
		startInCgroup(attributes.Sys, spec.Cgroup)
	}
	group := &Group{mark: spec.Mark, delegate: spec.Delegate, outputOpen: spec.OutputOpen}
	err = background.WhenNotBusy(func() (err error) {
		if spec.Confine == nil {
			group.leader, err = os.StartProcess(program, spec.Args, attributes)
		} else {
			group.leader, err = spec.Confine(program, spec.Args, attributes, group.claim)
		}
		return err
	})
	if err != nil {
		markByTag.Delete(group.tag)
		return nil, err
	}
	if spec.Tagged && spec.Confine == nil {
		_ = group.claim(group.ID(), false) // Its mark and its group still lead to nearly all that it starts.
	}
	group.began = time.Now()
	return group, nil
}

func (g *Group) claim(pid int, isInit bool) error {
	if isInit {
		g.initID, g.init = pid, &Delegate{root: pid}
	}
	g.tag = newTag(g.mark)
	return setTag(pid, g.tag)
}

// VolunteerForOOM has the kernel kill the program before this process, when memory runs out. What it starts from now on inherits that.
func (g *Group) VolunteerForOOM() {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", g.ID()), []byte("1000"), 0) // It may have ended, or there may be no /proc.
}

// starting is a set of channels, one for each Start that is under way. Each closes when its Start returns.
var starting sync.Map

// awaitStarts waits, up to a limit, for the programs that are being started now. Until
// then each has a copy of every file that this process had open when it forked.
func awaitStarts(limit time.Duration) {
	timeout := time.After(limit)
	starting.Range(func(started, _ any) bool {
		select {
		case <-started.(chan struct{}):
			return true
		case <-timeout:
			return false
		}
	})
}

func lookPath(name, searchPath, dir string) (string, error) {
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	if strings.Contains(name, "/") {
		if _, err := os.Stat(inDir(name)); errors.Is(err, os.ErrNotExist) {
			return "", ErrNotFound
		}
		return inDir(name), nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if program, err := exec.LookPath(inDir(filepath.Join(folder, name))); err == nil {
			return program, nil
		}
	}
	return "", ErrNotFound
}

// ID is the process group's id.
func (g *Group) ID() int {
	return g.leader.Pid
}

// ProgramGroup is the process group of the program itself. That is not ID if the program is in a namespace.
func (g *Group) ProgramGroup() int {
	return cmp.Or(g.initID, g.ID())
}

// sampledUsage is what stands for the leader's usage, or nil. A leader that is no parent of the program does not learn that.
func (g *Group) sampledUsage() *Delegate {
	return cmp.Or(g.delegate, g.init)
}

// Wait waits for the leader, and kills its whole tree if ctx ends first. A
// program that a signal ended has the code that a shell gives: 128 and its number.
func (g *Group) Wait(ctx context.Context) (exitCode int, stopped bool, err error) {
	var treeKilled bool
	killed, reaped := make(chan struct{}), make(chan struct{})
	cancelKill := context.AfterFunc(ctx, func() {
		treeKilled = g.killUnlessEnded(reaped)
		close(killed)
	})
	awaitExit(g.ID())
	state, err := g.leader.Wait()
	close(reaped)
	if asked := !cancelKill(); asked {
		<-killed
	}
	if err != nil {
		return 0, treeKilled, err
	}
	g.Rusage = Rusage{User: state.UserTime(), Kernel: state.SystemTime(), Wall: time.Since(g.began)}
	g.Rusage.BlocksRead, g.Rusage.BlocksWritten = diskBlocks(state)
	g.Rusage.MaxResident = unlessInherited(maxResident(state))
	if sampled := g.sampledUsage(); sampled != nil {
		g.Rusage = sampled.rusage(g.Rusage.Wall)
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		g.Signal = signalName(status.Signal())
		return 128 + int(status.Signal()), treeKilled, nil
	}
	return state.ExitCode(), treeKilled && g.delegate != nil, nil
}

// killUnlessEnded kills the whole tree, unless the leader has just ended by itself. Its exit code then stands, and its helpers are left to Drain.
func (g *Group) killUnlessEnded(reaped <-chan struct{}) (killed bool) {
	if g.delegate != nil {
		return g.killDelegate(reaped)
	}
	signalGroups([]int{g.ID()}, freeze)
	_, hasProc := readStatus(os.Getpid())
	// Once the leader has stopped, it can no longer exit.
	for limit := time.Now().Add(freezeTimeout); hasProc && time.Now().Before(limit); {
		if leader, alive := readStatus(g.ID()); alive && !leader.runnable {
			break
		}
		select {
		case <-reaped:
			signalGroups([]int{g.ID()}, thaw)
			return false
		case <-time.After(time.Millisecond):
		}
	}
	KillTree(g.mark, g.ID())
	return true
}
