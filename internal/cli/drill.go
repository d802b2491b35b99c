package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	defaultDrillTimeout = 5 * time.Minute
	// faultMargin makes the fault outlast the drill's timeout, so that its expiry is not mistaken for a recovery.
	faultMargin = 5 * time.Second
	// restoreTimeout bounds each step after the measurement.
	restoreTimeout = time.Minute
)

// drill is one measured outage.
type drill struct {
	engine        *client.Client
	fault         wire.FaultSpec
	timeout       time.Duration
	failback      bool
	report        drillReport
	printProgress func(format string, args ...any)
}

// outageKind is what differs between losing a zone and losing a region.
type outageKind interface {
	// prepare refuses a drill that would measure nothing.
	prepare(context.Context) error
	// awaitRecovery returns once the work goes on without what the fault took.
	awaitRecovery(context.Context) error
	// count fills in the report while the fault is still in force.
	count(context.Context) error
	// restore follows the end of the fault.
	restore(context.Context) error
}

func (a *app) drillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drill {zone | region}", Short: "Stage an outage under the running work, and measure the recovery", Args: arguments(1, 1),
		ValidArgs: []string{"zone", "region"},
		Long: `Stage an outage under the running work, wait for recovery, end the outage, and report.

  zone     Has recovered once every task that ran in the zone has started again elsewhere
  region   Has recovered once the standby of every failover that was active there runs tasks

Running tasks are really killed or cut off. It fails if an objective is missed.`,
		Example: "  batchhub drill zone --zone 1 --rto 30s\n  batchhub drill region --location westeurope --rto 1m --rpo 10s --failback",
	}
	d, flags, asJSON := &drill{}, cmd.Flags(), jsonFlag(cmd)
	flags.StringVar(&d.fault.Location, "location", "", "the region, unless there is only one to choose")
	flags.StringVar(&d.fault.Zone, "zone", "", "the zone to lose")
	flags.StringVar((*string)(&d.fault.Mode), "mode", "", "crash (the default) kills processes; partition lets them run on, unheard")
	flags.String("rto", "", "the longest recovery time that passes, such as 1m")
	flags.String("rpo", "", "the oldest recovery point that passes, such as 10s")
	flags.String("timeout", "", "end the outage after this long without recovery (default 5m, or --rto if that is longer)")
	flags.BoolVar(&d.failback, "failback", false, "after a region drill, make the primaries active again")
	cmd.RunE = a.withEngine(func(cmd *cobra.Command, engine *client.Client, args []string) error {
		d.engine = engine
		d.fault.Kind = wire.FaultKind(wire.Fold(args[0]))
		d.printProgress = func(format string, args ...any) { cmd.PrintErrf("batchhub: "+format+"\n", args...) }
		kind, err := d.configure(cmd)
		if err = cmp.Or(err, engine.Require(cmd.Context(), wire.Admin)); err != nil {
			return err
		}
		measured, err := d.run(cmd.Context(), kind)
		if !measured {
			return err
		}
		missed := d.report.recordVerdict(d.timeout)
		if *asJSON {
			return errors.Join(missed, err, printJSON(cmd, &d.report))
		}
		cmd.Print(&d.report)
		return errors.Join(missed, err)
	})
	return cmd
}

func (d *drill) configure(cmd *cobra.Command) (outageKind, error) {
	d.timeout = defaultDrillTimeout
	for flag, objective := range map[string]**seconds{"rto": &d.report.RTO, "rpo": &d.report.RPO} {
		if given := cmd.Flag(flag); given.Changed {
			span, err := flagDuration("--"+flag, given.Value.String())
			if err != nil {
				return nil, err
			}
			*objective = new(inSeconds(span))
			if flag == "rto" {
				d.timeout = max(d.timeout, span)
			}
		}
	}
	if given := cmd.Flag("timeout"); given.Changed {
		var err error
		if d.timeout, err = positiveDuration("--timeout", given.Value.String()); err != nil {
			return nil, err
		}
	}
	d.fault.Location = wire.FoldLocation(d.fault.Location)
	switch kind := d.fault.Kind; {
	case kind == wire.ZoneFault && d.failback:
		return nil, errors.New("--failback is for a region drill; a zone drill switches no failover")
	case kind == wire.ZoneFault:
		return &zoneOutage{drill: d}, nil
	case kind == wire.RegionFault && d.fault.Zone != "":
		return nil, errors.New("--zone is for a zone drill; a region drill takes all of them")
	case kind == wire.RegionFault:
		return &regionOutage{drill: d}, nil
	}
	return nil, fmt.Errorf("a drill loses a zone or a region, not %q; \"batchhub fault\" stages the other faults", d.fault.Kind)
}

// run carries out the drill, and reports whether it made a measurement. That stands even if restoring fails afterwards.
func (d *drill) run(ctx context.Context, kind outageKind) (measured bool, err error) {
	if err := kind.prepare(ctx); err != nil {
		return false, err
	}
	// The fault is named here, so that it can be ended even if the reply to staging it never comes.
	d.fault.ID = "drill-" + wire.Fold(rand.Text()[:8])
	d.fault.Duration = new(wire.Duration(min(d.timeout, time.Duration(wire.Unlimited)-time.Hour) + faultMargin))
	err = d.measure(ctx, kind)
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTimeout)
	defer cancel()
	if endErr := d.engine.DeleteFault(ending, d.fault.ID); endErr != nil {
		return err == nil, errors.Join(err, fmt.Errorf("fault %s could not be ended, and lasts until its duration is over: %w", d.fault.ID, endErr))
	}
	if ctx.Err() != nil {
		return false, errors.New("the drill was interrupted, and its fault has ended; \"batchhub status\" shows which sides are active")
	} else if err != nil {
		return false, err
	}
	d.printProgress("fault %s has ended", d.fault.ID)
	ctx, cancel = context.WithTimeoutCause(ctx, restoreTimeout, fmt.Errorf("the primary was not ready %s after the outage", restoreTimeout))
	defer cancel()
	return true, kind.restore(ctx)
}

func (d *drill) measure(ctx context.Context, kind outageKind) error {
	began := time.Now()
	// An interruption must not leave the call under way, to stage the fault after it has been ended.
	staging, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTimeout)
	defer cancel()
	status, err := stageFault(staging, d.engine, d.fault)
	if err != nil {
		return err
	}
	d.report.Kind, d.report.Mode = status.Kind, status.Mode
	d.report.Location, d.report.Zone = d.fault.Location, status.Zone
	d.report.Began = status.Staged
	d.printProgress("%s Waiting for recovery.", status)

	waiting, stop := context.WithDeadline(ctx, began.Add(d.timeout))
	defer stop()
	if err := kind.awaitRecovery(waiting); err == nil {
		d.report.RecoveryTime = new(inSeconds(time.Since(began)))
	} else if waiting.Err() == nil || ctx.Err() != nil {
		return err
	}
	return kind.count(ctx)
}

// unfinishedJobs lists the jobs of a region that have unfinished tasks. A hub's workers never finish, and are not work to recover.
func (d *drill) unfinishedJobs(ctx context.Context) ([]wire.JobID, error) {
	accounts, err := d.engine.Accounts(ctx)
	var found []wire.JobID
	for _, account := range accounts {
		if account.Location != d.fault.Location {
			continue
		}
		jobs, listErr := d.engine.Jobs(ctx, account.ID())
		err = cmp.Or(err, listErr)
		for _, job := range jobs {
			if job.Extra.TaskCounts.Unfinished() > 0 && job.Extra.Hub == "" && !job.Extra.Held {
				found = append(found, wire.JobID{Account: account.ID(), Name: job.ID})
			}
		}
	}
	return found, err
}
