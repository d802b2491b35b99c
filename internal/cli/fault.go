package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// faultStatus is a fault as --json prints it. Scripts read it, so fields are only ever added.
type faultStatus struct {
	ID      string         `json:"id"`
	Kind    wire.FaultKind `json:"kind"`
	InForce bool           `json:"in_force"`
	// Scope is the id of the pool or account that it strikes, or else its location.
	Scope          string          `json:"scope"`
	Zone           string          `json:"zone,omitempty"`
	Mode           wire.Impairment `json:"mode,omitempty"`
	CallsPerSecond int             `json:"calls_per_second,omitempty"`
	Nodes          []string        `json:"nodes"`
	Staged         time.Time       `json:"staged"`
	Expires        time.Time       `json:"expires,omitzero"`
}

func (a *app) faultCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fault", Short: "Stage, list or end faults, to rehearse failures", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(a.faultStageCommand(), a.faultListCommand(), a.faultEndCommand())
	return cmd
}

func (a *app) faultListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the faults in force", Args: arguments(0, 0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, _ []string) error {
		faults, err := faultsInForce(cmd.Context(), engine)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, faults)
		case len(faults) == 0:
			cmd.Println(noFaults)
		}
		for _, fault := range faults {
			cmd.Println(fault)
		}
		return nil
	})
	return cmd
}

const noFaults = "No fault is in force."

func (a *app) faultEndCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "end [FAULT | --all]", Short: "End a fault", Args: arguments(0, 1)}
	all := cmd.Flags().Bool("all", false, "end every fault in force")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		if *all && len(args) > 0 {
			return errors.New("name a fault or give --all, not both")
		}
		faults, err := faultsInForce(cmd.Context(), engine)
		if err == nil && !*all {
			faults, err = chooseFault(faults, optionalArgument(args))
		}
		if err != nil {
			return err
		}
		if len(faults) == 0 {
			cmd.Println(noFaults)
		}
		for _, fault := range faults {
			if err := engine.DeleteFault(cmd.Context(), fault.ID); err != nil {
				return err
			}
			cmd.Printf("Fault %s has ended.\n", fault.ID)
		}
		return nil
	})
	return cmd
}

// chooseFault needs no name where at most one fault is in force.
func chooseFault(faults []faultStatus, name string) ([]faultStatus, error) {
	if i := slices.IndexFunc(faults, func(fault faultStatus) bool { return strings.EqualFold(fault.ID, name) }); i >= 0 {
		return faults[i : i+1], nil
	}
	if name != "" {
		return nil, fmt.Errorf("no fault named %q is in force; \"batchhub fault list\" shows those that are", name)
	}
	if len(faults) > 1 {
		var names []string
		for _, fault := range faults {
			names = append(names, fault.ID)
		}
		return nil, fmt.Errorf("there is more than one fault; give --all, or name one of: %s", strings.Join(names, ", "))
	}
	return faults, nil
}

// faultsInForce leaves out the expired ones that the engine keeps for Terraform's sake.
func faultsInForce(ctx context.Context, engine *client.Client) ([]faultStatus, error) {
	all, err := engine.Faults(ctx)
	faults := []faultStatus{}
	for _, fault := range all {
		if fault.InForce {
			faults = append(faults, statusOfFault(&fault))
		}
	}
	return faults, err
}

func statusOfFault(fault *wire.Fault) faultStatus {
	status := faultStatus{
		ID: fault.ID, Kind: fault.Kind, InForce: fault.InForce, Scope: cmp.Or(fault.PoolID, fault.AccountID, fault.Location),
		Zone: fault.Zone, Nodes: fault.Nodes, Staged: fault.Staged, Expires: fault.Expires,
	}
	switch fault.Kind {
	case wire.ThrottleFault:
		status.CallsPerSecond = *cmp.Or(fault.CallsPerSecond, new(wire.DefaultCallsPerSecond))
	case wire.PreemptionFault, wire.MaintenanceFault:
	default:
		status.Mode = cmp.Or(fault.Mode, wire.Crash)
	}
	return status
}

func (f faultStatus) String() string {
	where := f.Scope
	if f.Zone != "" {
		where = "zone " + f.Zone + " of " + where
	}
	what := fmt.Sprintf("%s of %s in %s", cmp.Or(string(f.Mode), string(f.Kind)), wire.Count(len(f.Nodes), "node"), where)
	switch f.Kind {
	case wire.ThrottleFault:
		what = fmt.Sprintf("throttle of %s to %s a second", where, wire.Count(f.CallsPerSecond, "call"))
	case wire.ZoneFault, wire.RegionFault:
		what = fmt.Sprintf("%s of %s, with %s", f.Mode, where, wire.Count(len(f.Nodes), "node"))
	default:
	}
	switch {
	case !f.InForce:
	case f.Expires.IsZero():
		what += ", until it is ended"
	default:
		what += ", until " + f.Expires.Local().Format(time.DateTime)
	}
	return fmt.Sprintf("Fault %s: %s.", f.ID, what)
}
