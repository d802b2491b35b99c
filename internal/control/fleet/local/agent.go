package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
)

const (
	lockPatience        = time.Second
	orphanCheckInterval = 500 * time.Millisecond
)

// RunAgent is the local agent's process. It ends with its data directory.
func RunAgent(ctx context.Context, dir datadir.Dir, executable string, log *slog.Logger) error {
	if _, err := dir.Address(); err != nil {
		return fmt.Errorf("no engine has run in %s; an engine starts its own agent when it needs one", dir)
	}
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock, err := dir.Acquire(patience, datadir.Agent)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("data directory %s has an agent already", dir)
	} else if err != nil {
		return err
	}
	defer lock.Release()

	ctx, exit := context.WithCancel(ctx)
	defer exit()
	go func() {
		defer exit()
		for ctx.Err() == nil && !lock.Orphaned() {
			time.Sleep(orphanCheckInterval)
		}
	}()
	return agent.Run(ctx, agent.Config{
		Root: dir.Nodes(), CAFile: dir.CAFile(), Log: log,
		Locate: func(ctx context.Context) (client.Target, error) {
			if lock.Orphaned() {
				return client.Target{}, errors.New("the data directory is gone")
			}
			found, err := launcher.Find(ctx, dir)
			return found.Target(), err
		},
		EnginePID: func() int {
			address, _ := dir.Address() // A directory that is gone has no engine.
			return address.PID
		},
		// The guard must outlive ctx: its work begins when the agent's ends.
		GuardCommand: func(mark string) *exec.Cmd {
			return exec.CommandContext(context.WithoutCancel(ctx), executable, "guard", mark)
		},
	})
}
