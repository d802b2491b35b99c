package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/staging"
)

// lateUploadTime is how long a run that was stopped after its program had ended may upload.
const lateUploadTime = 10 * time.Second

func (a *agent) execute(ctx context.Context, r *run, secrets mask.Secrets) *agentwire.RunResult {
	dir := filepath.Join(r.node.root, r.Dir)
	var running context.Context
	running, r.exceed = context.WithCancelCause(ctx)
	defer r.exceed(nil)
	var output *output
	markPrepared := sync.OnceFunc(func() { close(r.prepared) })
	err := a.awaitRoom(ctx, r.node, func() (err error) {
		defer markPrepared()
		output, err = a.prepareDir(r.node, dir, outputRules{secrets, newQuota(r)})
		return err
	})
	if lacksRoom(err) {
		return &agentwire.RunResult{Stopped: true, AwaitedRoom: true}
	} else if err != nil {
		return launchFailure(wire.ServerError, wire.CommandLaunchFailed, "Its directory could not be made: %v.", err)
	}
	defer output.close()
	if ctx.Err() != nil {
		return &agentwire.RunResult{Stopped: true}
	}

	spec := process.Spec{
		Args: r.Args, Environment: a.environment(r, dir), Mark: a.runMark(r.node, r.ID),
		Dir: filepath.Join(dir, "wd"), Stdin: a.devNull, Stdout: output.stdout.writer, Stderr: output.stderr.writer, OutputOpen: output.hasWriter,
	}
	if r.Staging == nil {
		return a.runProgram(running, r, spec, output)
	}

	staged := r.node.staging.Run(r.Run, dir, spec.Environment)
	if r.sandbox != nil {
		staged.Visible = r.sandbox.namesOfDirs(r)
	}
	if err := staged.Before(ctx); ctx.Err() != nil {
		return &agentwire.RunResult{Stopped: true}
	} else if lost, ok := errors.AsType[*staging.LostInputsError](err); ok {
		return &agentwire.RunResult{Stopped: true, LostInputs: lost.Inputs}
	} else if err != nil {
		return &agentwire.RunResult{Failure: staging.Failure(err)}
	}
	stopSaving := staged.During(ctx)
	result := a.runProgram(running, r, spec, output)
	stopSaving()
	if result.Failure != nil {
		return result
	}
	if ctx.Err() != nil && !result.Stopped && a.resultMatters(r) {
		// It ended by itself, and the stop came while its helpers were waited for. That must not cost it its result.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lateUploadTime)
		defer cancel()
	}
	staged.After(ctx, result)
	return result
}

// resultMatters is false once the run's task has been deleted, and while its node is down or cut off.
func (a *agent) resultMatters(r *run) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	deleted := r.retainUntil != nil && r.retainUntil.IsZero()
	return !deleted && r.node.started != nil && a.impaired[r.Node] == ""
}

func launchFailure(category, code, format string, args ...any) *agentwire.RunResult {
	return &agentwire.RunResult{Failure: &wire.FailureInfo{Category: category, Code: code, Message: fmt.Sprintf(format, args...)}}
}

// prepareDir gives every attempt an empty directory.
func (a *agent) prepareDir(n *node, dir string, rules outputRules) (*output, error) {
	a.trash.awaitRemoval(dir)
	err := os.Mkdir(dir, 0o750)
	switch {
	case errors.Is(err, fs.ErrExist):
		a.trash.discard(dir, nil)
		a.trash.awaitRemoval(dir)
		err = os.Mkdir(dir, 0o750)
	case errors.Is(err, fs.ErrNotExist):
		// A data directory that is being deleted must not grow back.
		if _, err = os.Stat(n.root); err == nil {
			err = os.MkdirAll(dir, 0o750)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "wd"), 0o750); err != nil {
		return nil, err
	}
	return openOutput(dir, rules)
}
