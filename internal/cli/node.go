package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// nodeStatus is what "node list --json" prints. Scripts read it, so fields are only ever added.
type nodeStatus struct {
	ID           string         `json:"id"`
	Pool         string         `json:"pool"`
	Zone         string         `json:"zone"`
	Dedicated    bool           `json:"dedicated"`
	State        wire.NodeState `json:"state"`
	Scheduling   string         `json:"scheduling"`
	RunningTasks int            `json:"running_tasks"`
	Problems     []string       `json:"problems"`
	// These are left out until the node has started, or if it has none.
	Machine          string           `json:"machine,omitempty"`
	Enforcement      wire.Enforcement `json:"enforcement,omitempty"`
	Sandbox          string           `json:"sandbox,omitempty"`
	ContainerRuntime string           `json:"container_runtime,omitempty"`
}

// deallocationEffects says what each option does to a node's running tasks.
var deallocationEffects = map[wire.Deallocation]string{
	wire.DeallocateRequeue:        "stopped and queued again",
	wire.DeallocateTerminate:      "stopped for good",
	wire.DeallocateTaskCompletion: "left to finish",
	wire.DeallocateRetainedData:   "left to finish",
}

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "List, restart, remove or set aside nodes, or save their logs", Args: cobra.NoArgs, RunE: showHelp}
	options := []wire.Deallocation{wire.DeallocateRequeue, wire.DeallocateTerminate, wire.DeallocateTaskCompletion, wire.DeallocateRetainedData}
	cmd.AddCommand(
		a.nodeListCommand(),
		a.nodeOperation("reboot", "Restart nodes, which keep their files", "is rebooting", options, oneByOne((*client.Client).RebootNode)),
		a.nodeOperation("reimage", "Restart nodes without their files", "is being reimaged", options, oneByOne((*client.Client).ReimageNode)),
		a.nodeOperation("remove", "Remove nodes, and lower their pool's target", "is leaving its pool", options, removeNodes),
		a.nodeOperation("stop-scheduling", "Start no more tasks on nodes", "takes no more tasks", options[:3],
			oneByOne((*client.Client).DisableScheduling)),
		a.nodeOperation("resume-scheduling", "Undo stop-scheduling", "takes tasks again", nil, oneByOne(enableScheduling)),
		a.saveLogsCommand(),
	)
	return cmd
}

func (a *app) nodeListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [POOL]", Short: "List the nodes of one pool, or of all", Args: arguments(0, 1)}
	asJSON := jsonFlag(cmd)
	wide := cmd.Flags().Bool("wide", false, "also show how each node enforces limits, its sandbox, its container runtime and its joined machine")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		nodes, err := listNodes(cmd.Context(), engine, optionalArgument(args))
		if err != nil {
			return err
		}
		statuses := []nodeStatus{}
		for _, node := range nodes {
			statuses = append(statuses, node.status())
		}
		if *asJSON {
			return printJSON(cmd, statuses)
		}
		cmd.Print(describeNodes(statuses, *wide))
		return nil
	})
	return cmd
}

func (n poolNode) status() nodeStatus {
	problems := []string{}
	for _, problem := range n.Errors {
		problems = append(problems, problem.Message)
	}
	if start := n.StartTaskInfo; start != nil && start.FailureInfo != nil {
		problems = append(problems, "Its start task failed. "+start.FailureInfo.Message)
	}
	return nodeStatus{
		ID: n.ID, Pool: n.pool.String(), Zone: n.Extra.Zone, Dedicated: n.IsDedicated, State: n.State,
		Scheduling: n.SchedulingState, RunningTasks: n.RunningTasksCount, Problems: problems,
		Machine: n.Extra.Machine, Enforcement: n.Extra.Enforcement, Sandbox: n.Extra.Sandbox, ContainerRuntime: n.Extra.ContainerRuntime,
	}
}

func describeNodes(nodes []nodeStatus, wide bool) string {
	if len(nodes) == 0 {
		return "There are no nodes.\n"
	}
	var text, notes strings.Builder
	table := newTable(&text)
	endRow := func(cells ...string) {
		if wide {
			for _, cell := range cells {
				fmt.Fprint(table, "\t", cmp.Or(cell, "-"))
			}
		}
		fmt.Fprintln(table)
	}
	fmt.Fprint(table, "NODE\tPOOL\tZONE\tKIND\tSTATE\tSCHEDULING\tTASKS")
	endRow("LIMITS", "SANDBOX", "CONTAINERS", "MACHINE")
	for _, node := range nodes {
		kind := "spot"
		if node.Dedicated {
			kind = "dedicated"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d", node.ID, node.Pool, cmp.Or(node.Zone, "-"), kind, node.State, node.Scheduling, node.RunningTasks)
		endRow(string(node.Enforcement), node.Sandbox, node.ContainerRuntime, node.Machine)
		for _, problem := range node.Problems {
			fmt.Fprintf(&notes, "! Node %s: %s\n", node.ID, problem)
		}
	}
	_ = table.Flush() // A Builder takes every write.
	return text.String() + notes.String()
}

// nodeAction acts on nodes of one pool, and says on how many of them it got through.
type nodeAction func(ctx context.Context, engine *client.Client, nodes []poolNode, option wire.Deallocation) (int, error)

func oneByOne(call func(*client.Client, context.Context, wire.PoolID, string, wire.Deallocation) error) nodeAction {
	return func(ctx context.Context, engine *client.Client, nodes []poolNode, option wire.Deallocation) (int, error) {
		for i, node := range nodes {
			if err := call(engine, ctx, node.pool, node.ID, option); err != nil {
				return i, err
			}
		}
		return len(nodes), nil
	}
}

//nolint:revive // It has the form of a method expression, as oneByOne needs.
func enableScheduling(engine *client.Client, ctx context.Context, pool wire.PoolID, node string, _ wire.Deallocation) error {
	return engine.EnableScheduling(ctx, pool, node)
}

// removeNodes makes one call, since a pool that is shrinking refuses another.
func removeNodes(ctx context.Context, engine *client.Client, nodes []poolNode, option wire.Deallocation) (int, error) {
	removal := wire.NewNodeRemoval()
	removal.NodeDeallocationOption = option
	for _, node := range nodes {
		removal.NodeList = append(removal.NodeList, node.ID)
	}
	if err := engine.RemoveNodes(ctx, nodes[0].pool, removal); err != nil {
		return 0, err
	}
	return len(nodes), nil
}

// nodeOperation makes a command that acts on nodes. The first of the options is the default.
func (a *app) nodeOperation(name, short, outcome string, options []wire.Deallocation, act nodeAction) *cobra.Command {
	cmd := &cobra.Command{Use: name + " NODE...", Short: short, Args: arguments(1, anyNumber)}
	var choice string
	if len(options) > 0 {
		cmd.Flags().StringVar(&choice, "tasks", string(options[0]), "what happens to running tasks: "+alternatives(options))
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		option := wire.Deallocation(wire.Fold(choice))
		if len(options) > 0 && !slices.Contains(options, option) {
			return fmt.Errorf("--tasks takes %s, not %q", alternatives(options), choice)
		}
		byPool, err := resolveNodes(cmd.Context(), engine, args)
		if err != nil {
			return err
		}
		for _, nodes := range byPool {
			done, err := act(cmd.Context(), engine, nodes, option)
			for _, node := range nodes[:done] {
				cmd.Printf("Node %s %s.%s\n", node.ID, outcome, describeDeallocation(node.RunningTasksCount, option))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func describeDeallocation(running int, option wire.Deallocation) string {
	if running == 0 || option == "" {
		return ""
	}
	return fmt.Sprintf(" Its %s will be %s.", wire.Count(running, "running task"), deallocationEffects[option])
}
