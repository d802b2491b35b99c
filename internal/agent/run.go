package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/settings"
	"github.com/batchhub/terraform-provider-batchhub/internal/staging"
	"github.com/batchhub/terraform-provider-batchhub/internal/wire"
)

// run is one attempt at a task or a start task.
type run struct {
	*wire.Run
	node *node
	stop context.CancelFunc
	// prepared closes once the run's files exist, and done once its processes are dead.
	prepared, done chan struct{}
	// swept closes once what it kept until it was forgotten is dead too.
	swept chan struct{}
	// launched is set once its program has started, before done closes.
	launched bool

	// The agent's lock covers these.
	group, lingering int
	result           *wire.RunResult
	// warned is set once it has been sent SIGTERM.
	warned bool
	// retainUntil overrules Retention.
	retainUntil *time.Time
	// disowned is set once the engine has asked for it to stop.
	disowned bool
}

// mayLeaveDaemons is true of start, preparation and coordination commands.
func (r *run) mayLeaveDaemons() bool {
	return r.KeepChildren || r.KeepChildrenUntilForgotten
}

func (a *agent) startRun(ctx context.Context, spec *wire.Run) {
	if a.runs[spec.ID] != nil {
		return
	}
	n := a.nodes[spec.Node]
	ctx, stop := context.WithCancel(ctx)
	r := &run{Run: spec, node: n, stop: stop, prepared: make(chan struct{}), done: make(chan struct{})}
	a.runs[spec.ID] = r
	if n == nil || n.started == nil {
		r.result = &wire.RunResult{Run: spec.ID, Stopped: true}
		a.report(wire.Report{Result: r.result})
		return
	}
	// A deleted task may still be dying in the directory of its new namesake.
	predecessor, swept := n.busy[spec.Dir], n.swept
	n.busy[spec.Dir], n.hasRun = r, true
	n.journal.note(r.Dir, "has begun")
	for _, earlier := range n.retention.take(r.Dir) {
		a.endStrays(n, earlier.dir, earlier.run)
	}
	if r.mayLeaveDaemons() {
		a.record(n, expiry{dir: r.Dir, until: pinned})
	}
	if r.KeepChildrenUntilForgotten {
		r.swept = make(chan struct{})
	}
	a.working.Go(func() {
		defer stop()
		if predecessor != nil {
			<-predecessor.done
		}
		if swept != nil {
			<-swept
		}
		a.strays.await(filepath.Join(n.root, r.Dir))
		result := a.execute(ctx, r)
		result.Run = r.ID
		a.mu.Lock()
		disowned := r.disowned
		a.mu.Unlock()
		// A task that failed or was stopped may run again on any node, as soon as the engine hears of it.
		if r.launched && !r.mayLeaveDaemons() && (disowned || !succeeded(result)) {
			process.KillTree(a.runMark(n, r.ID))
		}
		a.finishRun(r, result)
		if r.swept != nil {
			<-ctx.Done()
			a.sweep(r)
		}
	})
}

// stopRun kills a run, or what it has kept. The node's next run waits for that, since it may want the same port.
func (a *agent) stopRun(id int64) {
	switch r := a.runs[id]; {
	case r == nil || r.warned:
	case r.Grace > 0 && r.group != 0:
		r.warned = true
		process.Warn(r.group)
		time.AfterFunc(time.Duration(r.Grace), r.stop)
	default:
		r.stop()
		if r.swept != nil {
			r.node.swept = r.swept
		}
	}
}

// sweep kills what a finished run left. Its group counts only while the node still knows it as its own.
func (a *agent) sweep(r *run) {
	defer close(r.swept)
	a.mu.Lock()
	var groups []int
	if slices.Contains(r.node.lingering, r.lingering) {
		groups = append(groups, r.lingering)
	}
	a.mu.Unlock()
	process.KillTree(a.runMark(r.node, r.ID), groups...)
}

func (a *agent) execute(ctx context.Context, r *run) *wire.RunResult {
	dir := filepath.Join(r.node.root, r.Dir)
	var stdout, stderr *os.File
	letReadersIn := sync.OnceFunc(func() { close(r.prepared) })
	err := a.awaitRoom(ctx, r.node, func() (err error) {
		defer letReadersIn()
		stdout, stderr, err = a.prepareDir(r.node, dir)
		return err
	})
	if lacksRoom(err) {
		return &wire.RunResult{Stopped: true}
	} else if err != nil {
		return launchFailure(wire.ServerError, wire.CommandLaunchFailed, "Its directory could not be made: %v.", err)
	}
	defer stdout.Close()
	defer stderr.Close()
	if ctx.Err() != nil {
		return &wire.RunResult{Stopped: true}
	}

	spec := process.Spec{
		Args: r.Args, Environment: a.environment(r, dir), Mark: a.runMark(r.node, r.ID),
		Dir: filepath.Join(dir, "wd"), Stdin: a.nothing, Stdout: stdout, Stderr: stderr,
	}
	if r.Staging == nil {
		return a.runProgram(ctx, r, spec)
	}

	staged := r.node.staging.Run(r.Run, dir, spec.Environment)
	if err := staged.Before(ctx); ctx.Err() != nil {
		return &wire.RunResult{Stopped: true}
	} else if err != nil {
		return &wire.RunResult{Failure: staging.Failure(err)}
	}
	stopSaving := staged.During(ctx)
	result := a.runProgram(ctx, r, spec)
	stopSaving()
	if result.Failure == nil {
		staged.After(ctx, result)
	}
	return result
}

func (a *agent) runProgram(ctx context.Context, r *run, spec process.Spec) *wire.RunResult {
	var group *process.Group
	err := a.awaitRoom(ctx, r.node, func() (err error) {
		group, err = process.Start(spec)
		return err
	})
	if lacksRoom(err) {
		return &wire.RunResult{Stopped: true}
	}
	if errors.Is(err, process.ErrNotFound) {
		return launchFailure(wire.UserError, wire.CommandProgramNotFound,
			"The program %q was not found. A command line runs without a shell, in a directory that holds only its resource files, with PATH=%s.", r.Args[0], spec.Environment["PATH"])
	} else if err != nil {
		return launchFailure(wire.UserError, wire.CommandLaunchFailed,
			"The program %q could not be started: %v. It must be executable, and a script needs a #! line that names its interpreter.", r.Args[0], err)
	}

	a.guard.Watch(group.ID())
	r.launched = true
	a.mu.Lock()
	r.group = group.ID()
	a.mu.Unlock()
	exitCode, stopped, err := group.Wait(ctx)
	lingers := r.mayLeaveDaemons() && process.GroupExists(group.ID())
	a.mu.Lock()
	r.group, r.node.spent = 0, r.node.spent+group.Effort.User+group.Effort.Kernel
	if lingers {
		r.lingering, r.node.lingering = group.ID(), append(r.node.lingering, group.ID())
	}
	a.mu.Unlock()
	if !lingers {
		group.KillRest()
		a.guard.Forget(group.ID())
	}
	if err != nil {
		return launchFailure(wire.ServerError, wire.CommandLaunchFailed, "Its process could not be waited for: %v.", err)
	}
	return &wire.RunResult{ExitCode: exitCode, Stopped: stopped, Effort: effort(group.Effort), Output: wire.Output{Stdout: tail(spec.Stdout), Stderr: tail(spec.Stderr)}}
}

func effort(e process.Effort) wire.Effort {
	const blocksPerGiB = 1 << 30 / process.BlockSize
	return wire.Effort{
		UserCPUTime: wire.Duration(e.User), KernelCPUTime: wire.Duration(e.Kernel), WallClockTime: wire.Duration(e.Wall),
		ReadIOps: e.BlocksRead, WriteIOps: e.BlocksWritten,
		ReadIOGiB: float64(e.BlocksRead) / blocksPerGiB, WriteIOGiB: float64(e.BlocksWritten) / blocksPerGiB,
	}
}

func launchFailure(category, code, format string, args ...any) *wire.RunResult {
	return &wire.RunResult{Failure: &wire.FailureInfo{Category: category, Code: code, Message: fmt.Sprintf(format, args...)}}
}

// prepareDir gives every attempt an empty directory.
func (a *agent) prepareDir(n *node, dir string) (stdout, stderr *os.File, err error) {
	a.trash.awaitName(dir)
	err = os.Mkdir(dir, 0o750)
	switch {
	case errors.Is(err, fs.ErrExist):
		a.trash.discard(dir, nil)
		a.trash.awaitName(dir)
		err = os.Mkdir(dir, 0o750)
	case errors.Is(err, fs.ErrNotExist):
		// A data directory that is being deleted must not grow back.
		if _, err = os.Stat(n.root); err == nil {
			err = os.MkdirAll(dir, 0o750)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "wd"), 0o750); err != nil {
		return nil, nil, err
	}
	const flags = os.O_RDWR | os.O_CREATE | os.O_APPEND
	if stdout, err = os.OpenFile(filepath.Join(dir, wire.StdoutFile), flags, 0o600); err != nil {
		return nil, nil, err
	}
	if stderr, err = os.OpenFile(filepath.Join(dir, wire.StderrFile), flags, 0o600); err != nil {
		return nil, nil, errors.Join(err, stdout.Close())
	}
	return stdout, stderr, nil
}

func (a *agent) environment(r *run, dir string) map[string]string {
	root, workingDir := r.node.root, filepath.Join(dir, "wd")
	environment := maps.Clone(a.baseEnv)
	environment["HOME"] = workingDir
	if _, err := os.Stat(a.config.CAFile); err == nil {
		environment[string(settings.CAFile)] = a.config.CAFile
	}
	for _, setting := range r.Environment {
		environment[setting.Name] = setting.Value
	}
	for _, setting := range r.Dirs {
		environment[setting.Name] = filepath.Join(root, setting.Value)
	}
	environment[nodeRootVariable] = root
	environment["AZ_BATCH_NODE_SHARED_DIR"] = filepath.Join(root, "shared")
	environment["AZ_BATCH_NODE_STARTUP_DIR"] = filepath.Join(root, "startup")
	environment["AZ_BATCH_NODE_STARTUP_WORKING_DIR"] = filepath.Join(root, "startup", "wd")
	environment["AZ_BATCH_NODE_MOUNTS_DIR"] = filepath.Join(root, "fsmounts")
	environment["AZ_BATCH_TASK_DIR"] = dir
	environment["AZ_BATCH_TASK_WORKING_DIR"] = workingDir
	environment["AZ_BATCH_CERTIFICATES_DIR"] = filepath.Join(dir, "certs")
	environment["AZ_BATCH_TASK_RESERVED_EPHEMERAL_DISK_SPACE_BYTES"] = "0"
	return environment
}

func tail(file *os.File) wire.Tail {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return wire.Tail{}
	}
	data := make([]byte, min(info.Size(), wire.OutputTailSize))
	offset := info.Size() - int64(len(data))
	n, _ := file.ReadAt(data, offset) // What could be read is the best there is.
	return wire.Tail{Data: data[:n], Size: offset + int64(n)}
}

func succeeded(result *wire.RunResult) bool {
	return result.ExitCode == 0 && !result.Stopped && result.Failure == nil && result.UploadFailure == nil
}

func (a *agent) finishRun(r *run, result *wire.RunResult) {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer close(r.done)
	n := r.node
	// Only a task that has succeeded can still have strays.
	var strayRun int64
	if succeeded(result) && !r.mayLeaveDaemons() {
		strayRun = r.ID
	}
	result.Stopped = result.Stopped || r.warned
	r.result = result
	if a.runs[r.ID] == r { // A crash has dropped the others.
		a.reportOf(r.Node, wire.Report{Result: result})
	}
	n.journal.note(r.Dir, outcome(result))
	if r.disowned || n.busy[r.Dir] != r {
		a.endStrays(n, r.Dir, strayRun)
		strayRun = 0
	}
	if n.busy[r.Dir] != r {
		return
	}
	delete(n.busy, r.Dir)
	switch {
	case r.retainUntil != nil:
		a.retainDir(n, r.Dir, *r.retainUntil, strayRun)
	case !r.mayLeaveDaemons(): // The others stay pinned.
		a.retainDir(n, r.Dir, r.Retention.After(time.Now()), strayRun)
	}
}
