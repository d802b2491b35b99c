package agent

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
)

// run is one attempt at a task or a start task.
type run struct {
	*agentwire.Run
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
	result           *agentwire.RunResult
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

func (a *agent) startRun(ctx context.Context, spec *agentwire.Run) {
	if a.runs[spec.ID] != nil {
		return
	}
	n := a.nodes[spec.Node]
	ctx, stop := context.WithCancel(ctx)
	r := &run{Run: spec, node: n, stop: stop, prepared: make(chan struct{}), done: make(chan struct{})}
	a.runs[spec.ID] = r
	if n == nil || n.started == nil {
		r.result = &agentwire.RunResult{Run: spec.ID, Stopped: true}
		a.report(agentwire.Report{Result: r.result})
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

func succeeded(result *agentwire.RunResult) bool {
	return result.ExitCode == 0 && !result.Stopped && result.Failure == nil && result.UploadFailure == nil
}

func (a *agent) finishRun(r *run, result *agentwire.RunResult) {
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
		a.reportOf(r.Node, agentwire.Report{Result: result})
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
