package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	// longestRecheck bounds the pause between passes while the same agents are awaited, or a fleet keeps failing.
	longestRecheck = 2 * time.Second
	// resyncInterval is how often a fleet is listed when nothing has changed, to find strays.
	resyncInterval = 10 * time.Second
)

// loop reconciles one fleet.
type loop struct {
	fleet  Fleet
	demand func(operations) batch.Demand
	// wake, if it is set, ends a pause early.
	wake  <-chan struct{}
	rules engine.Access[operations]
	log   *slog.Logger

	// held has the hosts that the fleet last listed or was given. empty says that it had none.
	held  map[string]bool
	empty atomic.Bool
	// stoppable is a copy of held for other goroutines. It is nil while the fleet fails.
	stoppable atomic.Pointer[[]string]
	// lastError is the text of the last error, which is not logged again.
	lastError string
}

// run makes a pass at once when there is something new to do, and less and less often while nothing changes.
func (l *loop) run(ctx context.Context) {
	recheck := backoff.Backoff{Shortest: checkInterval, Longest: longestRecheck}
	var due time.Time
	var lastWork []string
	for ; ctx.Err() == nil; pause(ctx, l.wake) {
		demand := engine.Peek(l.rules, l.demand)
		work := l.removed()
		if _, tells := l.fleet.(MemoryWitness); tells {
			work = append(work, demand.Ended...)
		}
		for _, agent := range demand.Awaited {
			work = append(work, agent.Host)
		}
		isNew := len(demand.Hung) > 0 || slices.ContainsFunc(work, func(host string) bool { return !slices.Contains(lastWork, host) })
		lastWork = work
		if isNew {
			recheck.Reset()
		} else if time.Now().Before(due) {
			continue
		}
		err := l.pass(ctx, demand)
		due = time.Now().Add(resyncInterval)
		if err != nil || len(work) > 0 {
			due = time.Now().Add(recheck.Next())
		}
		if ctx.Err() == nil {
			l.logIfNew(err)
		}
	}
}

// removed lists the held hosts that the rules are done with.
func (l *loop) removed() []string {
	return engine.Peek(l.rules, func(s operations) (hosts []string) {
		for host := range l.held {
			if s.HostRemoved(host) {
				hosts = append(hosts, host)
			}
		}
		return hosts
	})
}

// pass stops the agents that should not run, starts those that should, and tells the rules what keeps any from coming.
func (l *loop) pass(ctx context.Context, demand batch.Demand) error {
	fleetErr := l.removeLeftovers(ctx, demand.Hung)
	l.reportMemoryKills(demand.Ended)
	firstErr := fleetErr
	hostings := make([]batch.Hosting, len(demand.Awaited))
	for i, agent := range demand.Awaited {
		err := fleetErr
		if err == nil {
			hostings[i], err = l.provide(ctx, agent)
		}
		if err != nil {
			hostings[i] = batch.Hosting{Error: messageOf(err)}
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	if len(hostings) > 0 && ctx.Err() == nil {
		// It does not wait for the commit: on a full disk, it takes an agent to make room. The next pass reports the same again.
		_ = l.rules.Watch(func(s operations) {
			for i, agent := range demand.Awaited {
				s.SetHosting(agent.Host, hostings[i])
			}
		})
	}
	return firstErr
}

func (l *loop) reportMemoryKills(hosts []string) {
	witness, tells := l.fleet.(MemoryWitness)
	for _, host := range hosts {
		if tells && witness.RanOutOfMemory(host) {
			_ = l.rules.Watch(func(s operations) { s.NodeRanOutOfMemory(host) })
		}
	}
}

// messageOf leaves out an error's code, since a resize error has its own.
func messageOf(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Message.Value
	}
	return err.Error()
}

func (l *loop) provide(ctx context.Context, agent batch.Agent) (batch.Hosting, error) {
	if l.held[agent.Host] {
		return l.fleet.Diagnose(ctx, agent)
	}
	l.held[agent.Host] = true
	l.empty.Store(false)
	return batch.Hosting{}, l.fleet.Start(ctx, agent)
}

// removeLeftovers lists the fleet, and stops the agents that hang or that the rules are done with.
func (l *loop) removeLeftovers(ctx context.Context, hung []string) (err error) {
	defer func() {
		if err != nil {
			l.stoppable.Store(nil)
		} else {
			l.stoppable.Store(new(slices.Collect(maps.Keys(l.held))))
		}
	}()
	hosts, err := l.fleet.List(ctx)
	if err != nil {
		l.empty.Store(len(l.held) == 0) // So that a mistyped address is not called for ever once it has been corrected.
		return err
	}
	l.stoppable.Store(&hosts)
	l.held = map[string]bool{}
	for _, host := range hosts {
		l.held[host] = true
	}
	for _, host := range hung {
		if l.held[host] {
			l.log.Warn("an agent has been silent for as long as its nodes may be; giving up on it", "host", host)
			err = errors.Join(err, l.fleet.Stop(ctx, host))
		}
	}
	for _, host := range l.removed() {
		if err := l.fleet.Stop(ctx, host); err != nil {
			return err
		}
		delete(l.held, host)
	}
	l.empty.Store(len(l.held) == 0)
	return err
}

func (l *loop) logIfNew(err error) {
	if err != nil && err.Error() != l.lastError {
		l.log.Warn("cannot start or stop agents", "error", err)
	}
	l.lastError = fmt.Sprint(err)
}
