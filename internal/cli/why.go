package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const explanationsShown = 20

// explanation is what "why --json" prints for each task.
type explanation struct {
	Task    string          `json:"task"`
	State   wire.TaskState  `json:"state"`
	Reason  wire.WaitReason `json:"reason,omitempty"`
	Outlook wire.Outlook    `json:"outlook,omitempty"`
	Message string          `json:"message"`
}

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "why [JOB | TASK | JOB TASK]", Short: "Say why a task waits or failed, or why a job's tasks do", Args: arguments(0, 2),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		tasks, err := tasksToExplain(cmd.Context(), engine, args)
		if err != nil {
			return err
		}
		explanations := []explanation{}
		for _, task := range tasks {
			e := explanation{Task: task.ID, State: task.State, Message: task.Summary()}
			if wait := task.Extra.Waiting; wait != nil {
				e.Reason, e.Outlook = wait.Reason, wait.Outlook
			}
			explanations = append(explanations, e)
		}
		if *asJSON {
			return printJSON(cmd, explanations)
		}
		printExplanations(cmd, explanations)
		return nil
	})
	return cmd
}

func tasksToExplain(ctx context.Context, engine *client.Client, args []string) ([]wire.Task, error) {
	id, err := resolveJobOrTask(ctx, engine, args)
	if err != nil {
		return nil, err
	}
	if id.Name == "" {
		return failedAndWaitingTasks(ctx, engine, id.Job)
	}
	task, err := engine.Task(ctx, id)
	if err != nil {
		return nil, err
	}
	return []wire.Task{*task}, nil
}

// failedAndWaitingTasks lists those of a job's tasks that have failed, and then those that wait.
func failedAndWaitingTasks(ctx context.Context, engine *client.Client, job wire.JobID) ([]wire.Task, error) {
	all, err := engine.TaskStates(ctx, job)
	wire.SortByName(all, func(task wire.Task) string { return task.ID })
	var failed, waiting []wire.Task
	for _, task := range all {
		if task.ExecutionInfo.Result == wire.Failure {
			failed = append(failed, task)
		} else if task.State == wire.TaskActive {
			waiting = append(waiting, task)
		}
	}
	return append(failed, waiting...), err
}

// printExplanations gives one line to the tasks that share a cause.
func printExplanations(cmd *cobra.Command, explanations []explanation) {
	if len(explanations) == 0 {
		cmd.Println("No task is waiting, and none has failed.")
	}
	cause := func(e explanation) string { return strings.TrimPrefix(e.Message, "Task "+e.Task) }
	var firsts []explanation
	tasksByCause := map[string]int{}
	for _, e := range explanations {
		tasksByCause[cause(e)]++
		if tasksByCause[cause(e)] == 1 {
			firsts = append(firsts, e)
		}
	}
	for _, e := range firsts[:min(len(firsts), explanationsShown)] {
		cmd.Println(e.Message)
		if others := tasksByCause[cause(e)] - 1; others > 0 {
			cmd.Printf("  The same goes for %s.\n", wire.Count(others, "other task"))
		}
	}
	if len(firsts) > explanationsShown {
		cmd.Println("There are more causes; --json lists them all.")
	}
}
