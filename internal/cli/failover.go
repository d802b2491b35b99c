package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// failoverStatus is a failover as --json prints it. Scripts read it, so fields are only ever added.
type failoverStatus struct {
	Name             string         `json:"name"`
	Active           wire.Side      `json:"active"`
	Wanted           wire.Side      `json:"wanted"`
	PrimaryJob       string         `json:"primary_job_id"`
	StandbyJob       string         `json:"standby_job_id"`
	PrimaryEndpoint  string         `json:"primary_endpoint,omitempty"`
	PrimaryReachable bool           `json:"primary_reachable"`
	AutomaticAfter   string         `json:"automatic_after,omitempty"`
	Problem          string         `json:"problem,omitempty"`
	Switches         []switchStatus `json:"switches"`
	Duplicates       int            `json:"duplicate_tasks"`
	DuplicateNames   []string       `json:"duplicate_task_names"`
}

type switchStatus struct {
	At            time.Time `json:"at"`
	To            wire.Side `json:"to"`
	Automatic     bool      `json:"automatic"`
	Forced        bool      `json:"forced"`
	RecoveryTime  seconds   `json:"recovery_time_seconds"`
	RecoveryPoint seconds   `json:"recovery_point_seconds"`
	Resubmitted   int       `json:"resubmitted_tasks"`
}

func (a *app) failoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "failover", Short: "List failovers, switch sides, or reach the active one", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(
		a.failoverListCommand(), a.failoverEnvCommand(), a.unpairCommand(),
		a.switchCommand("switch", wire.Standby, "Make the standby the active side"),
		a.switchCommand("failback", wire.Primary, "Make the primary the active side, once it can run tasks"),
	)
	return cmd
}

func (a *app) failoverListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the failovers, with their switches", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		failovers, err := listFailovers(cmd.Context(), engine)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, failovers)
		case len(failovers) == 0:
			cmd.Println("The engine has no failover.")
		}
		for _, failover := range failovers {
			cmd.Println(failover)
			for _, change := range failover.Switches {
				cmd.Printf("  %s\n", change)
			}
			if failover.Duplicates > 0 {
				cmd.Printf("  Started on both sides: %s.\n", countAndNames(failover.Duplicates, failover.DuplicateNames))
			}
		}
		return nil
	})
	return cmd
}

func (a *app) switchCommand(name string, to wire.Side, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [FAILOVER]", Short: short, Args: arguments(0, 1)}
	asJSON, timeout := jsonFlag(cmd), cmd.Flags().String("timeout", "2m", "call the switch off if it has not been made by then")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		limit, err := positiveDuration("--timeout", *timeout)
		if err != nil {
			return err
		}
		before, err := resolveFailover(cmd.Context(), engine, optionalArgument(args))
		if err != nil {
			return err
		}
		if before.Active != to && before.Problem != "" {
			cmd.PrintErrf("batchhub: at present %s\n", before.Problem)
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), limit, fmt.Errorf("the limit of %s in --timeout was reached", *timeout))
		defer cancel()
		after, err := engine.ChangeSides(ctx, before.Name, to)
		if err != nil {
			return err
		}
		status := statusOfFailover(after)
		if *asJSON {
			return printJSON(cmd, status)
		}
		cmd.Println(status)
		if n := len(status.Switches); before.Active != to && n > 0 {
			cmd.Printf("  %s\n", status.Switches[n-1])
		}
		return nil
	})
	return cmd
}

func (a *app) failoverEnvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env [FAILOVER]", Short: "Print the variables with which a Batch client follows the active side", Args: arguments(0, 1),
		Example: `  eval "$(batchhub failover env render)"`,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		f, err := resolveFailover(cmd.Context(), engine, optionalArgument(args))
		if err != nil {
			return err
		}
		needed := wire.Owner
		if f.PrimaryEndpoint != "" {
			needed = wire.Admin
		}
		if err := engine.Require(cmd.Context(), needed); err != nil {
			return err
		}
		variables := map[string]string{"AZURE_BATCH_ACCOUNT": f.Name, "AZURE_BATCH_ENDPOINT": f.Endpoint, "AZURE_BATCH_ACCESS_KEY": f.Key}
		return printVariables(cmd, *asJSON, variables)
	})
	return cmd
}

func (a *app) unpairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "unpair JOB", Short: "Free a job whose failover is gone with its engine", Args: arguments(1, 1),
		Long: "Free a job whose failover is gone with its engine.\n\n" +
			"The job then runs every task that it holds as unfinished, also those that the other side has run since they last spoke.",
	}
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		ctx := cmd.Context()
		id, err := resolveJob(ctx, engine, args[0])
		if err != nil {
			return err
		}
		failovers, err := engine.Failovers(ctx)
		if err != nil {
			return err
		}
		for _, f := range failovers {
			if id.Is(f.Job(wire.Standby)) || f.PrimaryEndpoint == "" && id.Is(f.Job(wire.Primary)) {
				return fmt.Errorf("failover %s of this engine would pair job %s again at once; destroy that instead", f.Name, id)
			}
		}
		if err := engine.UnpairJob(ctx, id); err != nil {
			return err
		}
		cmd.Printf("Job %s is not paired, and runs its own tasks.\n", id)
		return nil
	})
	return cmd
}

// resolveFailover picks the only one when it is given no name.
func resolveFailover(ctx context.Context, engine *client.Client, name string) (*wire.Failover, error) {
	failovers, err := engine.Failovers(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, f := range failovers {
		if name == "" || wire.Fold(name) == wire.Fold(f.Name) {
			found = append(found, f.Name)
		}
	}
	if name, err = exactlyOne("failover", name, found); err != nil {
		return nil, err
	}
	return engine.Failover(ctx, name)
}

func listFailovers(ctx context.Context, engine *client.Client) ([]failoverStatus, error) {
	all, err := engine.Failovers(ctx)
	wire.SortByName(all, func(f wire.Failover) string { return f.Name })
	failovers := []failoverStatus{}
	for _, f := range all {
		failovers = append(failovers, statusOfFailover(&f))
	}
	return failovers, err
}

func statusOfFailover(f *wire.Failover) failoverStatus {
	status := failoverStatus{
		Name: f.Name, Active: f.Active, Wanted: f.Wanted, PrimaryJob: f.PrimaryJobID, StandbyJob: f.StandbyJobID,
		PrimaryEndpoint: f.PrimaryEndpoint, PrimaryReachable: f.PrimaryReachable, Problem: f.Problem,
		Switches: []switchStatus{}, Duplicates: f.Duplicates.Count, DuplicateNames: append([]string{}, f.Duplicates.Names...),
	}
	if f.AutomaticAfter != nil {
		status.AutomaticAfter = time.Duration(*f.AutomaticAfter).String()
	}
	for _, s := range f.Switches {
		status.Switches = append(status.Switches, switchStatus{
			s.At, s.To, s.Automatic, s.Forced, inSeconds(s.RecoveryTime), inSeconds(s.RecoveryPoint), s.Resubmitted,
		})
	}
	return status
}

func (f failoverStatus) String() string {
	jobs := map[wire.Side]string{wire.Primary: f.PrimaryJob, wire.Standby: f.StandbyJob}
	if f.PrimaryEndpoint != "" {
		jobs[wire.Primary] += " at " + f.PrimaryEndpoint
	}
	text := fmt.Sprintf("Failover %s: the %s, %s, is active. The %s is %s.",
		f.Name, f.Active, jobs[f.Active], f.Active.Other(), jobs[f.Active.Other()])
	if f.Problem != "" {
		text += "\n  ! At present " + f.Problem
	}
	return text
}

func (s switchStatus) String() string {
	how := "when told to"
	if s.Automatic {
		how = "by itself"
	}
	text := fmt.Sprintf("%s: switched to the %s %s, with %s.",
		s.At.Local().Format(time.DateTime), s.To, how, wire.Count(s.Resubmitted, "unfinished task"))
	if s.Forced {
		text += fmt.Sprintf(" Recovery time %s, recovery point %s.", s.RecoveryTime, s.RecoveryPoint)
	}
	return text
}
