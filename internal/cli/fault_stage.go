package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// faultFlags gives the flag behind each property that the engine may refuse.
var faultFlags = map[string]string{
	"location": "--location", "zone": "--zone", "accountId": "--account", "poolId": "--pool",
	"nodeCount": "--nodes", "mode": "--mode", "callsPerSecond": "--calls-per-second", "duration": "--duration",
}

func (a *app) faultStageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stage KIND", Short: "Put a fault in force", Args: arguments(1, 1),
		ValidArgs: []string{"node", "zone", "region", "preemption", "maintenance", "throttle"},
		Long: `Put a fault in force. It acts on real processes, so running tasks are killed or cut off.

  node          Takes nodes down, the busiest first
  zone          Takes down every node of a zone, and keeps new ones out of it
  region        Takes down a region: its nodes, accounts, hubs and storage
  preemption    Takes spot nodes away
  maintenance   Reboots nodes, and is then over
  throttle      Answers an account's calls with 429 and 503

The pool, account or location can be left out where there is only one.`,
		Example: "  batchhub fault stage zone --zone 2 --duration 1m\n  batchhub fault stage node --pool workers --mode partition",
	}
	var spec wire.FaultSpec
	flags, asJSON := cmd.Flags(), jsonFlag(cmd)
	flags.StringVar(&spec.PoolID, "pool", "", "strike this pool")
	flags.StringVar(&spec.AccountID, "account", "", "strike this account")
	flags.StringVar(&spec.Location, "location", "", "strike this region")
	flags.StringVar(&spec.Zone, "zone", "", "strike this zone only")
	flags.StringVar((*string)(&spec.Mode), "mode", "", "crash (the default) kills processes; partition lets them run on, unheard")
	nodes := flags.Int("nodes", 0, "how many nodes (default 1 for a node fault, otherwise all)")
	calls := flags.Int("calls-per-second", wire.DefaultCallsPerSecond, "what a throttle lets through")
	duration := flags.String("duration", "", "end by itself after this long, such as 30s")

	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		spec.Kind = wire.FaultKind(wire.Fold(args[0]))
		if flags.Changed("nodes") {
			spec.NodeCount = nodes
		}
		if flags.Changed("calls-per-second") {
			spec.CallsPerSecond = calls
		}
		if flags.Changed("duration") {
			span, err := flagDuration("--duration", *duration)
			if err != nil {
				return err
			}
			spec.Duration = new(wire.Duration(span))
		}
		fault, err := stageFault(cmd.Context(), engine, spec)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, fault)
		}
		cmd.Println(fault)
		if fault.InForce {
			cmd.Printf("To end it: batchhub fault end %s\n", fault.ID)
		}
		return nil
	})
	return cmd
}

func stageFault(ctx context.Context, engine *client.Client, spec wire.FaultSpec) (faultStatus, error) {
	// This refusal goes first, since no other mistake is worth mending before it.
	if info, err := engine.Engine(ctx); err != nil {
		return faultStatus{}, err
	} else if !info.AllowsFaults {
		return faultStatus{}, wire.ErrFaultsNotAllowed()
	}
	if err := fillInScope(ctx, engine, &spec); err != nil {
		return faultStatus{}, err
	}
	fault, err := engine.StageFault(ctx, spec)
	if refusal, ok := errors.AsType[*wire.Error](err); ok && faultFlags[refusal.Property()] != "" {
		return faultStatus{}, fmt.Errorf("%s: %s", faultFlags[refusal.Property()], refusal.Message.Value)
	} else if err != nil {
		return faultStatus{}, err
	}
	return statusOfFault(fault), nil
}

// fillInScope changes the names in spec to ids, and fills in the pool, account or location that its kind needs if there is only one.
func fillInScope(ctx context.Context, engine *client.Client, spec *wire.FaultSpec) error {
	unscoped := spec.PoolID == "" && spec.AccountID == "" && spec.Location == ""
	targetsNodes := slices.Contains([]wire.FaultKind{wire.NodeFault, wire.PreemptionFault, wire.MaintenanceFault}, spec.Kind)
	if spec.AccountID != "" || unscoped && spec.Kind == wire.ThrottleFault {
		id, err := resolveAccount(ctx, engine, spec.AccountID)
		if err != nil {
			return fmt.Errorf("--account: %w", err)
		}
		spec.AccountID = id.String()
	}
	if spec.PoolID != "" || unscoped && targetsNodes {
		if spec.AccountID != "" && !strings.Contains(spec.PoolID, "/") {
			spec.PoolID = spec.AccountID + "/pools/" + spec.PoolID
		}
		id, err := resolvePool(ctx, engine, spec.PoolID)
		if err != nil {
			return fmt.Errorf("--pool: %w", err)
		}
		spec.PoolID = id.String()
	}
	if spec.Kind != wire.ZoneFault && spec.Kind != wire.RegionFault {
		return nil
	}
	if spec.Kind == wire.ZoneFault && spec.Zone == "" {
		return errors.New("a zone fault needs --zone; \"batchhub node list\" shows each node's")
	}
	if unscoped {
		location, err := onlyLocation(ctx, engine)
		if err != nil {
			return fmt.Errorf("--location: %w", err)
		}
		spec.Location = location
	}
	return nil
}
