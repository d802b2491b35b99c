package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (a *app) rerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rerun [JOB]", Short: "Queue a job's failed tasks again", Args: arguments(0, 1),
		Long: "Queue a job's failed tasks again, with all their retries.\n\n" +
			"A failure that a task's exit conditions tolerate stands. \"batchhub wait\" follows the rest.",
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		id, err := resolveJob(cmd.Context(), engine, optionalArgument(args))
		if err = cmp.Or(err, engine.Require(cmd.Context(), wire.Submitter)); err != nil {
			return err
		}
		return engine.OnActiveSide(cmd.Context(), id, func(ctx context.Context, side wire.JobID) error {
			count, err := engine.RerunFailed(ctx, side)
			if err == nil || count > 0 {
				cmd.Printf("Queued %s of job %s again.\n", wire.Count(count, "failed task"), side)
			}
			return err
		})
	})
	return cmd
}
