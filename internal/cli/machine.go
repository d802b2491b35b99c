package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// machineStatus is what "machine list --json" prints. Scripts read it, so fields are only ever added.
type machineStatus struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Region       string            `json:"region"`
	Zone         string            `json:"zone"`
	State        wire.MachineState `json:"state"`
	Drained      bool              `json:"drained"`
	Address      string            `json:"address"`
	Version      string            `json:"version"`
	Joined       time.Time         `json:"joined"`
	Nodes        int               `json:"nodes"`
	RunningTasks int               `json:"running_tasks"`
	Offered      machineAmounts    `json:"offered"`
	Reserved     machineAmounts    `json:"reserved"`
}

type machineAmounts struct {
	Cores  int       `json:"cores"`
	Memory wire.Size `json:"memory_bytes"`
	GPUs   int       `json:"gpus"`
}

func (a *app) machineCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "machine", Short: "List, drain or remove the machines that have joined", Args: cobra.NoArgs, RunE: showHelp}
	resume := a.machineOperation("resume", "Undo drain", (*client.Client).ResumeMachine,
		func(wire.JoinedMachine) string { return "takes nodes again." })
	remove := a.machineOperation("remove", "End a machine's credential, and queue its running tasks again", (*client.Client).RemoveMachine,
		func(m wire.JoinedMachine) string {
			return "is removed, and " + wire.Count(m.RunningTasks, "task") + " queued again. Whoever has the region's join token can add it back."
		})
	cmd.AddCommand(a.machineListCommand(), a.machineDrainCommand(), resume, remove)
	return cmd
}

func (a *app) machineListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the machines, with what their nodes take of what they offer", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		machines, err := engine.Machines(cmd.Context())
		if err != nil {
			return err
		}
		statuses := []machineStatus{}
		rows := [][]string{{"MACHINE", "REGION", "ZONE", "STATE", "NODES", "TASKS", "CORES", "MEMORY", "GPUS", "ADDRESS", "VERSION"}}
		for _, m := range machines {
			statuses = append(statuses, machineStatus{
				ID: m.ID, Name: m.Name, Region: m.Location, Zone: m.Zone, State: m.State, Drained: m.Drained, Address: m.Address, Version: m.Version,
				Joined: m.Joined, Nodes: m.Nodes, RunningTasks: m.RunningTasks,
				Offered: machineAmounts{m.Cores, m.Memory, m.GPUs}, Reserved: machineAmounts{m.Reserved.Cores, m.Reserved.Memory, m.Reserved.GPUs},
			})
			state := string(m.State)
			if m.Drained && m.State == wire.MachineOffline {
				state += ", drained"
			}
			rows = append(rows, []string{
				m.Name, m.Location, cmp.Or(m.Zone, "-"), state, strconv.Itoa(m.Nodes), strconv.Itoa(m.RunningTasks),
				fmt.Sprint(m.Reserved.Cores, " of ", m.Cores), m.Reserved.Memory.Roughly() + " of " + m.Memory.Roughly(),
				fmt.Sprint(m.Reserved.GPUs, " of ", m.GPUs), cmp.Or(m.Address, "-"), printable(m.Version),
			})
		}
		if *asJSON {
			return printJSON(cmd, statuses)
		}
		printRows(cmd, rows, "No machine has joined. \"batchhub join --help\" says how one does.")
		return nil
	})
	return cmd
}

func (a *app) machineDrainCommand() *cobra.Command {
	var wait *bool
	drain := func(engine *client.Client, ctx context.Context, id string) error {
		if err := engine.DrainMachine(ctx, id); err != nil || !*wait {
			return err
		}
		return client.Poll(ctx, func() (bool, error) {
			m, err := findMachine(ctx, engine, id)
			if err == nil && !m.Drained {
				err = fmt.Errorf("machine %s has been resumed meanwhile", m.Name)
			}
			return m.Nodes == 0, err
		})
	}
	cmd := a.machineOperation("drain", "Let a machine's tasks finish, and give it no more nodes", drain, func(m wire.JoinedMachine) string {
		if *wait || m.RunningTasks == 0 {
			return "is drained, until \"batchhub machine resume " + m.Name + "\"."
		}
		return "is draining, with " + wire.Count(m.RunningTasks, "task") + " left to finish."
	})
	wait = cmd.Flags().Bool("wait", false, "return only when its last node has gone")
	return cmd
}

// machineOperation makes a command that acts on one machine. outcome ends the sentence that reports it, from the machine as it was before.
func (a *app) machineOperation(
	use, short string, act func(*client.Client, context.Context, string) error, outcome func(wire.JoinedMachine) string,
) *cobra.Command {
	return &cobra.Command{
		Use: use + " MACHINE", Short: short, Args: arguments(1, 1),
		RunE: a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
			m, err := findMachine(cmd.Context(), engine, strings.TrimSpace(args[0]))
			if err == nil {
				err = act(engine, cmd.Context(), m.ID)
			}
			if err == nil {
				cmd.Println("Machine", m.Name, outcome(m))
			}
			return err
		}),
	}
}

func findMachine(ctx context.Context, engine *client.Client, name string) (wire.JoinedMachine, error) {
	machines, err := engine.Machines(ctx)
	if err != nil {
		return wire.JoinedMachine{}, err
	}
	if i := slices.IndexFunc(machines, func(m wire.JoinedMachine) bool { return m.ID == name || strings.EqualFold(m.Name, name) }); i >= 0 {
		return machines[i], nil
	}
	return wire.JoinedMachine{}, fmt.Errorf("no machine named %q has joined; \"batchhub machine list\" shows those that have", name)
}
