package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const cleanedJobsShown = 10

func (a *app) cleanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clean [JOB | TASK | JOB TASK]", Short: "Remove the directories of tasks that are not running", Args: arguments(0, 2),
		Long: "Remove the directories of tasks that are not running, in every account or of one job or task.\n\n" +
			"Their records, their uploaded files and the end of their output stay, so nothing runs again. It works on a full disk.",
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only say how much would go")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		scopes, err := scopesToClean(cmd.Context(), engine, args)
		if err != nil {
			return err
		}
		total := wire.Cleaned{BytesByJob: map[string]int64{}}
		for _, scope := range scopes {
			cleaned, err := engine.Clean(cmd.Context(), scope.Job.Account, wire.Clean{Job: scope.Job.Name, Task: scope.Name, DryRun: *dryRun})
			if err != nil {
				return err
			}
			total.Directories += cleaned.Directories
			total.Bytes += cleaned.Bytes
			total.Problems = append(total.Problems, cleaned.Problems...)
			for job, bytes := range cleaned.BytesByJob {
				total.BytesByJob[wire.JobID{Account: scope.Job.Account, Name: job}.String()] = bytes
			}
		}
		printCleaned(cmd, &total, *dryRun)
		if len(total.Problems) > 0 {
			return errors.New("some nodes were not cleaned:\n  " + strings.Join(total.Problems, "\n  "))
		}
		return nil
	})
	return cmd
}

// scopesToClean leaves the names of the job and of the task empty where all are meant.
func scopesToClean(ctx context.Context, engine *client.Client, args []string) (scopes []wire.TaskID, err error) {
	if len(args) > 0 {
		id, err := resolveJobOrTask(ctx, engine, args)
		return []wire.TaskID{id}, err
	}
	accounts, err := engine.Accounts(ctx)
	for _, account := range accounts {
		scopes = append(scopes, wire.TaskID{Job: wire.JobID{Account: account.ID()}})
	}
	return scopes, err
}

func printCleaned(cmd *cobra.Command, cleaned *wire.Cleaned, dryRun bool) {
	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s in %s.\n", verb, sizeText(cleaned.Bytes), wire.Count(cleaned.Directories, "task folder"))
	jobs := slices.SortedFunc(maps.Keys(cleaned.BytesByJob), func(a, b string) int {
		return cmp.Or(cmp.Compare(cleaned.BytesByJob[b], cleaned.BytesByJob[a]), wire.CompareNames(a, b))
	})
	table := newTable(&text)
	for _, job := range jobs[:min(len(jobs), cleanedJobsShown)] {
		fmt.Fprintf(table, "  %s\t%s\n", sizeText(cleaned.BytesByJob[job]), job)
	}
	_ = table.Flush() // It writes to memory.
	cmd.Print(text.String())
}
