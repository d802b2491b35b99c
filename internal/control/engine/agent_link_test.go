package engine_test

import (
	"errors"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestATaskThatNoMessageCanHoldFailsWithTheCause(t *testing.T) {
	t.Parallel()
	simulate(t, func(t *testing.T, e *engine.Engine, gate *gatedStore) {
		over := make(chan struct{})
		go func() {
			for {
				select {
				case gate.verdicts <- nil:
				case <-over:
					return
				}
			}
		}()
		defer func() { over <- struct{}{} }()
		ctx, link := e.Attach(t.Context(), &agentwire.Hello{Session: "s", Protocol: agentwire.Protocol, Capabilities: agentwire.Capabilities()})
		defer link.Close()
		job := wire.JobID{Account: wire.NewAccountID("westeurope", "one"), Name: "work"}
		testbed.Must(t, whole(e).Do(ctx, func(s *batch.State) error {
			err := errors.Join(addAccount("one")(s),
				s.AddPool(job.Account, testbed.PoolSpec("p1", 1, 1)), s.AddJob(job.Account, testbed.JobSpec("work", "p1")))
			_, _, taskErr := s.AddTask(job, testbed.TaskSpec("t", "true"))
			return errors.Join(err, taskErr)
		}))
		for refused := false; !refused; {
			commands, err := link.Commands(ctx)
			testbed.Must(t, err)
			for _, command := range commands {
				if start := command.StartNode; start != nil {
					link.Deliver([]agentwire.Report{{NodeStarted: &agentwire.NodeStarted{Node: start.Node, Boot: start.Boot}}})
				} else if command.Run != nil {
					link.FailOversized(command, 300_000_000)
					refused = true
				}
			}
		}
		testbed.Must(t, whole(e).Do(ctx, func(s *batch.State) error {
			task, _, err := s.Task(wire.TaskID{Job: job, Name: "t"})
			if err == nil {
				testbed.Contains(t, task.Summary(), "Task t failed.", "300000000 bytes", "as local files")
			}
			return err
		}))
	})
}
