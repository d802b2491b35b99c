package agent

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

// run is one attempt at a task or a start task.
type run struct {
	*agentwire.Run
	node *node
	// sandbox is that of the node's boot, if it has one.
	sandbox *nodeSandbox
	runner  runner
	// held, unless it is zero, replaces Resources. A container's options can lower those.
	held wire.Resources
	// exceed kills the program for passing a limit, and lets the run go on to its uploads. It takes a limitError.
	exceed context.CancelCauseFunc
	// stop kills the run, and ends killed.
	stop   context.CancelFunc
	killed context.Context
	// startsAfter closes once what was in its way is dead.
	startsAfter []<-chan struct{}
	// prepared closes once the run's files exist, and done once its processes are dead.
	prepared, done chan struct{}
	// childrenKilled, which only a run with KeepChildrenUntilForgotten has, closes once those children are dead too.
	childrenKilled chan struct{}
	// launched is set once its program has started, before done closes.
	launched bool

	// The agent's lock covers the fields from here on.

	// group is its process group while its program runs, and lingering is that group afterwards, if daemons stay in it.
	group, lingering int
	result           *agentwire.RunResult
	// endOrder is its place among the runs that have ended.
	endOrder int64
	// delegate is set if the group is only a container runtime's client.
	delegate *process.Delegate
	// sentSIGTERM is set once it has been sent SIGTERM.
	sentSIGTERM bool
	// launching is set while its program is being started. owedGrace is that of a stop that came then.
	launching bool
	owedGrace time.Duration
	// terminated is set once its kill grace has begun, and closes when all its processes are dead.
	terminated chan struct{}
	// retainUntil overrules Retention.
	retainUntil *time.Time
	// stopRequested is set once the engine has asked for it to stop.
	stopRequested bool
}

// mayLeaveDaemons is true of start, preparation and coordination commands.
func (r *run) mayLeaveDaemons() bool {
	return r.KeepChildren || r.KeepChildrenUntilForgotten
}

// setsVariable reports whether a variable comes with the run, and so is not the machine's.
func (r *run) setsVariable(name string) bool {
	return slices.ContainsFunc(r.Environment, func(set wire.NameValue) bool { return set.Name == name })
}

func (a *agent) startRun(ctx context.Context, spec *agentwire.Run) {
	if r := a.admitRun(ctx, spec); r != nil {
		a.working.Go(func() {
			for r != nil {
				r = a.carryOut(ctx, r)
			}
		})
	}
}

// admitRun makes a run the owner of its directory. It gives nil if there is nothing to carry out.
func (a *agent) admitRun(ctx context.Context, spec *agentwire.Run) *run {
	if a.runs[spec.ID] != nil {
		return nil
	}
	n := a.nodes[spec.Node]
	killed, stop := context.WithCancel(ctx)
	r := &run{Run: spec, node: n, stop: stop, killed: killed, prepared: make(chan struct{}), done: make(chan struct{})}
	a.runs[spec.ID] = r
	if n == nil || n.started == nil || n.started.Error != "" { // An unusable node may lack its sandbox.
		r.result = &agentwire.RunResult{Run: spec.ID, Stopped: true}
		a.report(agentwire.Report{Result: r.result})
		return nil
	}
	r.sandbox = n.sandbox
	r.runner = a.runnerFor(r)
	// A deleted task may still be dying in the directory of a new task with the same name.
	if earlier := n.busy[spec.Dir]; earlier != nil {
		r.startsAfter = append(r.startsAfter, earlier.done)
	}
	if n.childrenKilled != nil {
		r.startsAfter = append(r.startsAfter, n.childrenKilled)
	}
	n.busy[spec.Dir] = r
	n.hasRun = true
	n.journal.note(r.Dir, "has begun")
	for _, earlier := range n.retention.take(r.Dir) {
		a.killStrays(n, earlier.dir, earlier.run)
	}
	if r.mayLeaveDaemons() {
		a.record(n, expiry{dir: r.Dir, until: pinned})
	}
	if r.KeepChildrenUntilForgotten {
		r.childrenKilled = make(chan struct{})
	}
	return r
}

// carryOut takes a run to its end without the lock, and gives its successor or nil.
func (a *agent) carryOut(ctx context.Context, r *run) *run {
	defer r.stop()
	for _, done := range r.startsAfter {
		<-done
	}
	a.strays.await(filepath.Join(r.node.root, r.Dir))
	secrets := mask.New(r.Secrets)
	started := time.Now()
	result := a.execute(r.killed, r, secrets)
	// Ended follows from the monotonic clock, so that setting the machine's clock does not change the run's length.
	result.Started, result.Ended = started.UTC(), started.Add(time.Since(started)).UTC()
	maskFailures(result, secrets)
	result.Run = r.ID
	a.mu.Lock()
	stopRequested := r.stopRequested
	a.mu.Unlock()
	// A task that failed or was stopped may run again on any node, as soon as the engine hears of it.
	if r.launched && !r.mayLeaveDaemons() && (stopRequested || !succeeded(result)) {
		process.KillTree(a.runMark(r.node, r.ID))
	}
	successor := a.finishRun(ctx, r, result)
	if r.childrenKilled != nil {
		<-r.killed.Done()
		a.killKeptChildren(r)
	}
	return successor
}

// noGrace has stopRun ignore a run's KillGrace, and end one that has begun.
var noGrace = new(wire.Duration(0))

// stopRun kills a run, or what it has kept. The node's next run waits for that, since it may want the same port.
// killGrace, unless it is nil, replaces the run's.
func (a *agent) stopRun(id int64, killGrace *wire.Duration) {
	r := a.runs[id]
	if r == nil {
		return
	}
	switch grace := *cmp.Or(killGrace, &r.KillGrace); {
	case r.sentSIGTERM || r.terminated != nil && (killGrace == nil || grace > 0): // The stop is a repeat.
	case grace > 0 && r.launching:
		r.owedGrace = time.Duration(grace)
	case grace > 0 && r.group != 0:
		a.terminate(r, time.Duration(grace))
	case r.Grace > 0 && r.group != 0:
		r.sentSIGTERM = true
		r.runner.interrupt(r.group)
		time.AfterFunc(time.Duration(r.Grace), r.stop)
	default:
		r.stop()
		if r.childrenKilled != nil {
			r.node.childrenKilled = r.childrenKilled
		}
	}
}

// terminate gives a run's processes some time to end by themselves.
func (a *agent) terminate(r *run, grace time.Duration) {
	group, terminated := r.group, make(chan struct{})
	r.terminated = terminated
	a.working.Go(func() {
		defer close(terminated)
		defer r.stop()
		ctx, cancel := context.WithTimeout(r.killed, grace)
		defer cancel()
		r.runner.terminate(ctx, group)
	})
}

// killKeptChildren kills what a finished run left running. It signals the run's group only while the node still lists it, since ids are reused.
func (a *agent) killKeptChildren(r *run) {
	defer close(r.childrenKilled)
	a.mu.Lock()
	var groups []int
	if slices.Contains(r.node.lingering, r.lingering) {
		groups = append(groups, r.lingering)
	}
	a.mu.Unlock()
	process.KillTree(a.runMark(r.node, r.ID), groups...)
}

func succeeded(result *agentwire.RunResult) bool {
	return result.ExitCode == 0 && !result.Stopped && result.Failure == nil && result.UploadFailure == nil
}

func (a *agent) finishRun(ctx context.Context, r *run, result *agentwire.RunResult) (successor *run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer close(r.done)
	n := r.node
	// Only a task that has succeeded can still have strays.
	var strayRun int64
	if succeeded(result) && !r.mayLeaveDaemons() {
		strayRun = r.ID
	}
	result.Stopped = result.Stopped || r.sentSIGTERM
	a.runsEnded++
	r.result, r.endOrder = result, a.runsEnded
	n.journal.note(r.Dir, outcome(result))
	if a.runs[r.ID] == r { // A staged crash drops a run, whose result then goes unreported.
		if successor = a.admitSuccessor(ctx, r); successor != nil {
			result.Successor = successor.ID
		}
		a.reportFromNode(r.Node, agentwire.Report{Result: result})
	}
	if r.stopRequested || n.busy[r.Dir] != r {
		a.killStrays(n, r.Dir, strayRun)
		strayRun = 0
	}
	if n.busy[r.Dir] != r {
		return successor
	}
	delete(n.busy, r.Dir)
	switch {
	case r.retainUntil != nil:
		a.retainDir(n, r.Dir, *r.retainUntil, strayRun)
	case !r.mayLeaveDaemons(): // The others stay pinned.
		a.retainDir(n, r.Dir, r.Retention.After(time.Now()), strayRun)
	}
	return successor
}
