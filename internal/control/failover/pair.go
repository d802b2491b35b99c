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

// Job is one side.
type Job interface {
	Pair(context.Context, wire.Pairing) (*wire.PairedJob, error)
	Changes(context.Context, wire.Cursor) (*wire.Mirror, error)
	Merge(context.Context, *wire.Mirror) error
	// Fetch gives its account those of the other's uploaded files that it lacks.
	Fetch(ctx context.Context, from Job, contents []string) error
}

// Unreachable marks the error of a job that cannot be reached, as against one that refuses.
type Unreachable struct{ error }

func (u Unreachable) Unwrap() error { return u.error }

// NewUnreachable marks an error.
func NewUnreachable(err error) error { return Unreachable{err} }

func unreachable(err error) bool { return errors.As(err, new(Unreachable)) }

// busy is true of a job that is there and will answer later, so that it is never taken for lost.
func busy(err error) bool {
	return !unreachable(err) && wire.HasKind(err, wire.KindBusy, wire.KindThrottled)
}

// Ledger is the failover's own record.
type Ledger interface {
	Read(context.Context) (wire.Failover, error)
	// Change returns once the change is durable.
	Change(context.Context, func(*wire.FailoverStatus)) error
}

// Pair is the rules of one failover. It is not safe for concurrent use.
type Pair struct {
	// ID is what the jobs know the failover by.
	ID     string
	Ledger Ledger
	// Dial gives a side as the record describes it now.
	Dial func(*wire.Failover, wire.Side) Job
	Now  func() time.Time

	sides [2]side
	// synced is when the last exchange that went through began.
	synced, lastRound time.Time
}

type side struct {
	Job
	name   wire.Side
	cursor wire.Cursor
	// state is its last answer, unless err is set.
	state *wire.PairedJob
	err   error
	// heard is when it last answered, and lost when it first failed to since.
	heard, lost time.Time
	// behind is set from a failed call until the next exchange.
	behind bool
}

func (p *Pair) side(name wire.Side) *side {
	if name == wire.Primary {
		return &p.sides[0]
	}
	return &p.sides[1]
}

func (p *Pair) read(ctx context.Context) (*wire.Failover, error) {
	record, err := p.Ledger.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range []wire.Side{wire.Primary, wire.Standby} {
		p.side(name).name, p.side(name).Job = name, p.Dial(&record, name)
	}
	return &record, nil
}

func (p *Pair) ask(ctx context.Context, s *side, request wire.Pairing) {
	asked := p.Now()
	request.Failover = p.ID
	s.state, s.err = s.Pair(ctx, request)
	if s.behind = s.behind || s.err != nil; !unreachable(s.err) {
		s.heard, s.lost = p.Now(), time.Time{}
	} else if p.Now().Sub(asked).Abs() > longestRoundGap {
		s.lost = p.Now() // No call takes so long unless this engine was paused.
	} else if s.lost.IsZero() {
		s.lost = asked
	}
}

// Round holds the passive side, copies what is due, changes sides if that is wanted, and only then releases the active side.
func (p *Pair) Round(ctx context.Context) error {
	record, err := p.read(ctx)
	if err != nil {
		return err
	}
	active, passive := p.side(record.Active), p.side(record.Active.Other())
	if p.Now().Sub(p.lastRound).Abs() > longestRoundGap {
		active.lost = time.Time{} // This engine's own pause says nothing about the other side.
	}
	defer func() { p.lastRound = p.Now() }()
	p.ask(ctx, passive, wire.Pairing{Action: wire.Hold})
	p.ask(ctx, active, wire.Pairing{Action: wire.Look})

	var trouble error
	if automatic := p.overdue(record); automatic || record.Wanted != record.Active {
		if trouble = p.changeSides(ctx, record, active, passive, automatic); trouble == nil {
			active, passive = passive, active
		}
	}
	if active.err == nil && passive.err == nil && (p.Now().Sub(p.synced).Abs() >= time.Duration(record.SyncInterval) || active.behind || passive.behind || !active.state.Released) {
		trouble = cmp.Or(trouble, p.exchange(ctx, active, passive))
	}
	alone := passive.err != nil && !busy(passive.err)
	if active.err == nil && (record.Established || passive.err == nil) && (!active.state.Released || alone) {
		p.ask(ctx, active, wire.Pairing{Action: wire.Release, Alone: alone})
	}
	return p.report(ctx, cmp.Or(trouble, active.trouble(), passive.trouble()))
}

func (s *side) trouble() error {
	switch {
	case unreachable(s.err):
		return fmt.Errorf("the %s is out of reach: %w", s.name, s.err)
	case s.err != nil:
		return fmt.Errorf("the %s refuses: %w", s.name, s.err)
	}
	return nil
}

// overdue is never true of the standby: a failback is always the user's decision.
func (p *Pair) overdue(record *wire.Failover) bool {
	lost := p.side(wire.Primary).lost
	return record.Established && record.AutomaticAfter != nil && record.Active == wire.Primary && record.Wanted == wire.Primary &&
		!lost.IsZero() && !p.Now().Before(record.AutomaticAfter.After(lost))
}

// changeSides reconciles first if it can. The old side's running tasks then finish there, and the new side leaves them alone.
func (p *Pair) changeSides(ctx context.Context, record *wire.Failover, from, to *side, automatic bool) error {
	switch {
	case to.err != nil:
		return fmt.Errorf("the switch waits, as %w", to.trouble())
	case to.state.Ended && (from.err != nil || !from.state.Ended):
		return fmt.Errorf("the switch waits, as the %s job has ended; replace it", to.name)
	case to.name == wire.Primary && to.state.Obstacle != "" && !to.state.Ended:
		return fmt.Errorf("the failback waits until the primary can run tasks. %s", to.state.Obstacle)
	}
	change := wire.Switch{To: to.name, Automatic: automatic}
	if from.err == nil {
		p.ask(ctx, from, wire.Pairing{Action: wire.Hold})
	}
	if busy(from.err) {
		return fmt.Errorf("the switch waits, as %w", from.trouble())
	}
	if change.Forced = from.err != nil; !change.Forced {
		if err := p.exchange(ctx, from, to); err != nil {
			return fmt.Errorf("the switch waits, as %w", err)
		}
		if p.ask(ctx, to, wire.Pairing{Action: wire.Look}); to.err != nil {
			return to.trouble()
		}
	}
	change.At, change.Resubmitted = p.Now().UTC(), to.state.Unfinished
	if change.Forced {
		synced := cmp.Or(p.synced, record.Synced, change.At)
		change.RecoveryTime = wire.Duration(change.At.Sub(cmp.Or(from.heard, synced)))
		change.RecoveryPoint = wire.Duration(max(0, cmp.Or(from.lost, change.At).Sub(synced)))
	}
	return p.Ledger.Change(ctx, func(status *wire.FailoverStatus) {
		status.Active, status.Wanted = to.name, to.name
		status.Switches = slices.Concat(status.Switches[max(0, len(status.Switches)-switchesKept+1):], []wire.Switch{change})
	})
}

func (p *Pair) exchange(ctx context.Context, active, passive *side) error {
	began := p.Now()
	forth, err := copyChanges(ctx, active, passive)
	back, backErr := copyChanges(ctx, passive, active)
	if err = cmp.Or(err, backErr); err != nil {
		return fmt.Errorf("changes cannot be copied: %w", err)
	}
	first := p.synced.IsZero()
	if p.synced, active.behind, passive.behind = began, false, false; !forth && !back && !first {
		return nil
	}
	return p.Ledger.Change(ctx, func(status *wire.FailoverStatus) { status.Synced = began.UTC() })
}

// copyChanges reports whether there were any.
func copyChanges(ctx context.Context, from, to *side) (copied bool, err error) {
	for more := true; more; {
		mirror, err := from.Changes(ctx, from.cursor)
		if err == nil && !mirror.Empty() {
			if to.state == nil || !to.state.TakesTemplates {
				mirror.Expand()
			}
			if err = to.Fetch(ctx, from.Job, batch.MirrorContents(mirror)); err == nil {
				copied, err = copied || len(mirror.Tasks) > 0, to.Merge(ctx, mirror)
			}
		}
		if err != nil {
			from.behind = true
			return copied, err
		}
		from.cursor, more = mirror.Cursor, mirror.More
	}
	return copied, nil
}

func (p *Pair) report(ctx context.Context, trouble error) error {
	primary, standby := p.side(wire.Primary), p.side(wire.Standby)
	return p.Ledger.Change(ctx, func(status *wire.FailoverStatus) {
		status.Established = status.Established || primary.err == nil && standby.err == nil
		if status.Problem, status.PrimaryReachable = "", !unreachable(primary.err); trouble != nil {
			status.Problem = trouble.Error()
		}
		if standby.err == nil {
			status.Duplicates = standby.state.Duplicates
		}
	})
}

// Flush copies what one side has just been given, so that it outlives that side.
// It fails if that side is lost meanwhile, or if either stays busy. Without the other there is nowhere to copy to.
func (p *Pair) Flush(ctx context.Context, name wire.Side) error {
	if _, err := p.read(ctx); err != nil {
		return err
	}
	from, to := p.side(name), p.side(name.Other())
	if to.err != nil && !busy(to.err) {
		return nil
	}
	for try := range flushTries {
		if try > 0 || from.err != nil { // A probe gives up sooner than a page, and the rounds wait meanwhile.
			if p.ask(ctx, from, wire.Pairing{Action: wire.Look}); unreachable(from.err) {
				return from.err
			}
		}
		if _, err := copyChanges(ctx, from, to); err == nil || busy(err) {
			return err
		}
	}
	return ctx.Err()
}

// Dissolve unpairs both jobs, as far as they can be reached. The active one goes on, and the other runs nothing.
func (p *Pair) Dissolve(ctx context.Context) error {
	record, err := p.read(ctx)
	if err != nil {
		return err
	}
	active, passive, how := p.side(record.Active), p.side(record.Active.Other()), wire.UnpairIdle
	if !record.Established {
		how = wire.Unpair
	} else if p.exchange(ctx, active, passive) == nil && passive.name == wire.Standby {
		if p.ask(ctx, passive, wire.Pairing{Action: wire.Look}); passive.err == nil && passive.state.Running == 0 {
			how = wire.UnpairEmpty
		}
	}
	p.ask(ctx, passive, wire.Pairing{Action: how})
	p.ask(ctx, active, wire.Pairing{Action: wire.Unpair})
	return nil
}
