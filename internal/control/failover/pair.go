// Package failover keeps two jobs in step, and decides which of them may start
// tasks. It is an ordinary client of both, so they may be on different engines.
package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	switchesKept = 20
	flushTries   = 2
)

// Job is the primary's or the standby's job, as a failover calls it.
type Job interface {
	Pair(context.Context, wire.Pairing) (*wire.PairedJob, error)
	Changes(context.Context, wire.Cursor) (*wire.Mirror, error)
	Merge(context.Context, *wire.Mirror) error
	// Fetch copies from the other job's account those of the uploaded files that this job's account lacks.
	Fetch(ctx context.Context, from Job, contents []string) error
}

// Unreachable wraps the error of a job that cannot be reached, as opposed to one that answers with a refusal.
type Unreachable struct{ error }

func (u Unreachable) Unwrap() error { return u.error }

// NewUnreachable wraps an error as Unreachable.
func NewUnreachable(err error) error { return Unreachable{err} }

func unreachable(err error) bool { return errors.As(err, new(Unreachable)) }

// busy reports whether a job asked to be called again later. Such a job is up, and must never be treated as lost.
func busy(err error) bool {
	return !unreachable(err) && wire.HasKind(err, wire.KindBusy, wire.KindThrottled)
}

// RecordStore reads and changes the failover's own record.
type RecordStore interface {
	Read(context.Context) (wire.Failover, error)
	// Change returns once the change is durable.
	Change(context.Context, func(*wire.FailoverStatus)) error
}

// Pair holds the logic and the working state of one failover. It is not safe for concurrent use.
type Pair struct {
	// ID is what the jobs know the failover by.
	ID     string
	Record RecordStore
	// Dial returns a client for one side, as the record currently describes it.
	Dial func(*wire.Failover, wire.Side) Job
	Now  func() time.Time

	sides [2]side
	// synced is when the last successful sync began, and lastRound when the last round ended.
	synced, lastRound time.Time
}

type side struct {
	Job
	name   wire.Side
	cursor wire.Cursor
	// state is the job's last answer, unless err is set.
	state *wire.PairedJob
	err   error
	// lastAnswer is when the job last answered, and unreachableSince the time of the first unanswered call after that.
	lastAnswer, unreachableSince time.Time
	// needsSync is set by a failed call, and cleared by the next successful sync.
	needsSync bool
}

func (p *Pair) side(name wire.Side) *side {
	if name == wire.Primary {
		return &p.sides[0]
	}
	return &p.sides[1]
}

// loadRecord reads the failover's record, and dials both sides as it describes them.
func (p *Pair) loadRecord(ctx context.Context) (*wire.Failover, error) {
	record, err := p.Record.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range []wire.Side{wire.Primary, wire.Standby} {
		s := p.side(name)
		s.name = name
		s.Job = p.Dial(&record, name)
	}
	return &record, nil
}

// sendPairing calls a side, and stores its answer and whether it is reachable in s.
func (p *Pair) sendPairing(ctx context.Context, s *side, request wire.Pairing) {
	asked := p.Now()
	request.Failover = p.ID
	s.state, s.err = s.Pair(ctx, request)
	s.needsSync = s.needsSync || s.err != nil
	switch {
	case !unreachable(s.err):
		s.lastAnswer, s.unreachableSince = p.Now(), time.Time{}
	case p.Now().Sub(asked).Abs() > maxRoundGap:
		s.unreachableSince = p.Now() // Only a pause of this engine makes a call take so long, so the outage is timed from here.
	case s.unreachableSince.IsZero():
		s.unreachableSince = asked
	}
}

// Round holds the passive side, switches sides if that is due, copies changes, and only then releases the active side.
func (p *Pair) Round(ctx context.Context) error {
	record, err := p.loadRecord(ctx)
	if err != nil {
		return err
	}
	active, passive := p.side(record.Active), p.side(record.Active.Other())
	if p.Now().Sub(p.lastRound).Abs() > maxRoundGap {
		active.unreachableSince = time.Time{} // This engine's own pause says nothing about the other side.
	}
	defer func() { p.lastRound = p.Now() }()
	p.sendPairing(ctx, passive, wire.Pairing{Action: wire.Hold})
	p.sendPairing(ctx, active, wire.Pairing{Action: wire.Look})

	var problem error
	if automatic := p.automaticSwitchDue(record); automatic || record.Wanted != record.Active {
		if problem = p.switchSides(ctx, record, active, passive, automatic); problem == nil {
			active, passive = passive, active
		}
	}
	if active.err == nil && passive.err == nil &&
		(p.Now().Sub(p.synced).Abs() >= time.Duration(record.SyncInterval) || active.needsSync || passive.needsSync || !active.state.Released) {
		problem = cmp.Or(problem, p.syncBothWays(ctx, active, passive))
	}
	alone := passive.err != nil && !busy(passive.err)
	if active.err == nil && (record.Established || passive.err == nil) && (!active.state.Released || alone) {
		p.sendPairing(ctx, active, wire.Pairing{Action: wire.Release, Alone: alone})
	}
	return p.saveStatus(ctx, cmp.Or(problem, active.problem(), passive.problem()))
}

func (s *side) problem() error {
	switch {
	case unreachable(s.err):
		return fmt.Errorf("the %s is out of reach: %w", s.name, s.err)
	case s.err != nil:
		return fmt.Errorf("the %s refuses: %w", s.name, s.err)
	}
	return nil
}

// automaticSwitchDue reports whether the primary has been unreachable for long enough to fail over.
// There is no such switch away from the standby: a failback is always the user's decision.
func (p *Pair) automaticSwitchDue(record *wire.Failover) bool {
	lost := p.side(wire.Primary).unreachableSince
	return record.Established && record.AutomaticAfter != nil && record.Active == wire.Primary && record.Wanted == wire.Primary &&
		!lost.IsZero() && !p.Now().Before(record.AutomaticAfter.After(lost))
}

// switchSides syncs the two jobs first if it can. The old side's running tasks then finish there, and the new side leaves them alone.
func (p *Pair) switchSides(ctx context.Context, record *wire.Failover, from, to *side, automatic bool) error {
	switch {
	case to.err != nil:
		return fmt.Errorf("the switch waits, as %w", to.problem())
	case to.state.Ended && (from.err != nil || !from.state.Ended):
		return fmt.Errorf("the switch waits, as the %s job has ended; replace it", to.name)
	case to.name == wire.Primary && to.state.Obstacle != "" && !to.state.Ended:
		return fmt.Errorf("the failback waits until the primary can run tasks. %s", to.state.Obstacle)
	}
	change := wire.Switch{To: to.name, Automatic: automatic}
	if from.err == nil {
		p.sendPairing(ctx, from, wire.Pairing{Action: wire.Hold})
	}
	if busy(from.err) {
		return fmt.Errorf("the switch waits, as %w", from.problem())
	}
	change.Forced = from.err != nil
	if !change.Forced {
		if err := p.syncBothWays(ctx, from, to); err != nil {
			return fmt.Errorf("the switch waits, as %w", err)
		}
		p.sendPairing(ctx, to, wire.Pairing{Action: wire.Look})
		if to.err != nil {
			return to.problem()
		}
	}
	change.At = p.Now().UTC()
	change.Resubmitted = to.state.Unfinished
	if change.Forced {
		synced := cmp.Or(p.synced, record.Synced, change.At)
		change.RecoveryTime = wire.Duration(change.At.Sub(cmp.Or(from.lastAnswer, synced)))
		change.RecoveryPoint = wire.Duration(max(0, cmp.Or(from.unreachableSince, change.At).Sub(synced)))
	}
	return p.Record.Change(ctx, func(status *wire.FailoverStatus) {
		status.Active, status.Wanted = to.name, to.name
		status.Switches = slices.Concat(status.Switches[max(0, len(status.Switches)-switchesKept+1):], []wire.Switch{change})
	})
}

func (p *Pair) syncBothWays(ctx context.Context, active, passive *side) error {
	began := p.Now()
	copiedOut, err := copyChanges(ctx, active, passive)
	copiedBack, backErr := copyChanges(ctx, passive, active)
	if err = cmp.Or(err, backErr); err != nil {
		return fmt.Errorf("changes cannot be copied: %w", err)
	}
	first := p.synced.IsZero()
	p.synced = began
	active.needsSync, passive.needsSync = false, false
	if !copiedOut && !copiedBack && !first {
		return nil
	}
	return p.Record.Change(ctx, func(status *wire.FailoverStatus) { status.Synced = began.UTC() })
}

// copyChanges merges one side's changes into the other, page by page, and reports whether any task was among them.
func copyChanges(ctx context.Context, from, to *side) (copied bool, err error) {
	for more := true; more; {
		mirror, err := from.Changes(ctx, from.cursor)
		if err == nil && !mirror.Empty() {
			if to.state == nil || !to.state.TakesTemplates {
				mirror.Expand()
			}
			if err = to.Fetch(ctx, from.Job, batch.MirrorContents(mirror)); err == nil {
				copied = copied || len(mirror.Tasks) > 0
				err = to.Merge(ctx, mirror)
			}
		}
		if err != nil {
			from.needsSync = true
			return copied, err
		}
		from.cursor, more = mirror.Cursor, mirror.More
	}
	return copied, nil
}

func (p *Pair) saveStatus(ctx context.Context, problem error) error {
	primary, standby := p.side(wire.Primary), p.side(wire.Standby)
	return p.Record.Change(ctx, func(status *wire.FailoverStatus) {
		status.Established = status.Established || primary.err == nil && standby.err == nil
		status.PrimaryReachable = !unreachable(primary.err)
		status.Problem = ""
		if problem != nil {
			status.Problem = problem.Error()
		}
		if standby.err == nil {
			status.Duplicates = standby.state.Duplicates
		}
	})
}

// Flush copies one side's latest changes to the other at once, so that they survive the loss of the first.
// It fails if the first is lost meanwhile, or if either stays busy. If the other is down there is nowhere to copy to, which is no error.
func (p *Pair) Flush(ctx context.Context, name wire.Side) error {
	if _, err := p.loadRecord(ctx); err != nil {
		return err
	}
	from, to := p.side(name), p.side(name.Other())
	if to.err != nil && !busy(to.err) {
		return nil
	}
	for try := range flushTries {
		if try > 0 || from.err != nil { // Probe first: that times out sooner than a copy, and rounds are blocked meanwhile.
			p.sendPairing(ctx, from, wire.Pairing{Action: wire.Look})
			if unreachable(from.err) {
				return from.err
			}
		}
		if _, err := copyChanges(ctx, from, to); err == nil || busy(err) {
			return err
		}
	}
	return ctx.Err()
}

// Unpair unpairs both jobs, as far as they can be reached. The active one goes on, and the other runs nothing.
func (p *Pair) Unpair(ctx context.Context) error {
	record, err := p.loadRecord(ctx)
	if err != nil {
		return err
	}
	active, passive, how := p.side(record.Active), p.side(record.Active.Other()), wire.UnpairIdle
	if !record.Established {
		how = wire.Unpair
	} else if p.syncBothWays(ctx, active, passive) == nil && passive.name == wire.Standby {
		p.sendPairing(ctx, passive, wire.Pairing{Action: wire.Look})
		if passive.err == nil && passive.state.Running == 0 {
			how = wire.UnpairEmpty
		}
	}
	p.sendPairing(ctx, passive, wire.Pairing{Action: how})
	p.sendPairing(ctx, active, wire.Pairing{Action: wire.Unpair})
	return nil
}
