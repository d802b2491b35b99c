// Package local runs the agent that hosts nodes on the engine's own machine.
package local

import (
	"context"
	"os"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Fleet is one agent process, which may have been started by an earlier engine.
// It is not safe for concurrent use.
type Fleet struct {
	dir        datadir.Dir
	lock       *datadir.Lock
	executable string
	// childEnded closes when the agent that this fleet last started has ended.
	childEnded <-chan struct{}
}

// New makes a fleet whose agent runs from executable, for the engine that holds lock.
func New(dir datadir.Dir, lock *datadir.Lock, executable string) *Fleet {
	return &Fleet{dir: dir, lock: lock, executable: executable}
}

// Running reports whether there is an agent process, connected or not.
func (f *Fleet) Running() bool {
	if f.childEnded != nil {
		select {
		case <-f.childEnded:
		default:
			return true
		}
	}
	_, held := f.dir.Holder(datadir.Agent)
	return held
}

// List names the one host while its agent runs.
func (f *Fleet) List(context.Context) ([]string, error) {
	if f.Running() {
		return []string{batch.LocalHost}, nil
	}
	return nil, nil
}

// Start starts the agent, unless the data directory has been deleted.
func (f *Fleet) Start(context.Context, batch.Agent) (err error) {
	if !f.lock.Orphaned() {
		f.childEnded, err = background.Detach(f.executable, []string{"agent", "--data-dir", string(f.dir)}, f.dir.AgentLog())
	}
	return err
}

// Diagnose finds nothing: an agent that runs connects by itself, or is given up on.
func (f *Fleet) Diagnose(context.Context, batch.Agent) (batch.Hosting, error) {
	return batch.Hosting{}, nil
}

// Stop kills the agent.
func (f *Fleet) Stop(context.Context, string) error { return f.Kill() }

// Kill ends an agent that does not answer. Its guard then kills its tasks.
func (f *Fleet) Kill() error {
	pid, held := f.dir.Holder(datadir.Agent)
	if !held || pid == 0 {
		return nil
	}
	agent, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return agent.Kill()
}
