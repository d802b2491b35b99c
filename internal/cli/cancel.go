package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cancel {JOB | TASK | JOB TASK}", Short: "End a task or a job", Args: arguments(1, 2),
		Long: "End a task or a job, and kill what it runs.\n\n" +
			"A cancelled task has failed, and \"batchhub rerun\" queues it again. A cancelled job has ended for good.",
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		id, err := resolveJobOrTask(cmd.Context(), engine, args)
		if err != nil {
			return err
		}
		return engine.OnActiveSide(cmd.Context(), id.Job, func(ctx context.Context, side wire.JobID) (err error) {
			what := "Job " + side.String()
			if id.Name == "" {
				err = engine.TerminateJob(ctx, side)
			} else {
				task := wire.TaskID{Job: side, Name: id.Name}
				what = "Task " + task.String()
				err = engine.TerminateTask(ctx, task)
			}
			switch {
			case wire.HasCode(err, wire.TaskCompleted, wire.JobCompleted, wire.JobBeingTerminated):
				cmd.Printf("%s has ended already.\n", what)
			case err != nil:
				return err
			default:
				cmd.Printf("%s is cancelled.\n", what)
			}
			return nil
		})
	})
	return cmd
}
