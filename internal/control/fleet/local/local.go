// Package local runs the agent that hosts nodes on the engine's own machine.
package local

import (
	"os"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// Fleet is one agent process, which may have been started by an earlier engine.
// It is not safe for concurrent use.
type Fleet struct {
	dir        datadir.Dir
	executable string
	// childEnded closes when the agent that this fleet last started has ended.
	childEnded <-chan struct{}
}

// New makes a fleet whose agent runs from executable.
func New(dir datadir.Dir, executable string) *Fleet {
	return &Fleet{dir: dir, executable: executable}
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

// Ensure starts the agent unless it runs.
func (f *Fleet) Ensure() (err error) {
	if !f.Running() {
		f.childEnded, err = background.Detach(f.executable, []string{"agent", "--data-dir", string(f.dir)}, f.dir.AgentLog())
	}
	return err
}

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
