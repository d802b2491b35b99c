package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	watchInterval   = 100 * time.Millisecond
	renewalsPerTerm = 10
	releaseTimeout  = 2 * time.Second
)

var (
	// ErrLeaseLost is permanent: the engine's memory does not match the database any more.
	ErrLeaseLost = errors.New("another engine has taken over the database, or it was set back to an earlier state")
	// ErrLeaseExpired is temporary: it ends when the lease is renewed.
	ErrLeaseExpired = errors.New("the lease could not be renewed in time")

	errReleased = errors.New("the lease was released")
)

// Lease is the right to write to a Postgres. It never compares two machines' clocks: the holder counts its term
// from just before each renewal, and a standby from just after it has seen that renewal.
type Lease struct {
	*Postgres
	// Fence is the fencing token, which is higher than that of every earlier lease.
	Fence int64

	term     time.Duration
	expires  atomic.Pointer[time.Time]
	lifetime context.Context
	end      context.CancelCauseFunc
	// attempt numbers the last transaction that was sent, and acknowledged the last that is known to have committed.
	attempt, acknowledged int64
}

// leaseRow changes with each renewal.
type leaseRow struct {
	fence, beat int64
	term        time.Duration
	holder      string
}

// AcquireLease waits until the lease is released or has gone a term without renewal, and takes it.
// While it waits, it calls following once for each other holder that it sees take or renew the lease.
func (p *Postgres) AcquireLease(ctx context.Context, holder string, term time.Duration, following func(holder string)) (*Lease, error) {
	var seen leaseRow
	var since time.Time
	var followed int64
	for failing := false; ; {
		row, err := p.readLease(ctx, term)
		if err == nil && (row != seen || failing) { // While the database was away, nobody could renew.
			if seen.fence != 0 && row != seen && row.term != 0 && row.fence != followed {
				followed = row.fence
				following(row.holder)
			}
			seen, since = row, time.Now()
		}
		if err == nil && time.Since(since) >= row.term {
			var lease *Lease
			if lease, err = p.take(ctx, row, holder, term); lease != nil {
				return lease, nil
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("cannot reach the lease; trying until it works", "error", err)
		}
		failing = err != nil
		select {
		case <-time.After(watchInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Postgres) readLease(ctx context.Context, term time.Duration) (row leaseRow, err error) {
	ctx, cancel := context.WithTimeout(ctx, term/2)
	defer cancel()
	err = p.db.QueryRowContext(ctx, `SELECT fence, beat, term, holder FROM batchhub_lease`).Scan(&row.fence, &row.beat, &row.term, &row.holder)
	return row, err
}

// take tries to take the lease. It returns nil if the row has changed since it was read.
func (p *Postgres) take(ctx context.Context, row leaseRow, holder string, term time.Duration) (*Lease, error) {
	l := &Lease{Postgres: p, Fence: row.fence + 1, term: term}
	taken, err := l.extend(ctx, `UPDATE batchhub_lease SET fence = $1, term = $2, holder = $3 WHERE fence = $4 AND beat = $5`,
		l.Fence, int64(term), holder, row.fence, row.beat)
	if !taken {
		return nil, err
	}
	l.lifetime, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go l.renew()
	if err := l.raiseFence(ctx); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// extend runs a statement that takes or renews the lease, and starts a new term if that matched the row.
func (l *Lease) extend(ctx context.Context, statement string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, l.term/2)
	defer cancel()
	expires := time.Now().Add(l.term * 9 / 10) // The last tenth allows for clocks that run at different rates.
	result, err := l.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	if rows, err := result.RowsAffected(); rows == 0 {
		return false, err
	}
	l.expires.Store(&expires)
	return true, nil
}

func (l *Lease) renew() {
	ticks := time.NewTicker(min(l.term/renewalsPerTerm, time.Second))
	defer ticks.Stop()
	for failing := false; ; {
		select {
		case <-ticks.C:
		case <-l.lifetime.Done():
			return
		}
		held, err := l.extend(l.lifetime, `UPDATE batchhub_lease SET beat = beat + 1 WHERE fence = $1`, l.Fence)
		if err == nil && !held {
			l.end(ErrLeaseLost)
		} else if err != nil && !failing && l.lifetime.Err() == nil {
			l.log.Warn("cannot renew the lease; trying until it works", "error", err)
		}
		failing = err != nil
	}
}

// Check returns nil only while no other engine can be the leader. It never blocks.
func (l *Lease) Check() error {
	if err := context.Cause(l.lifetime); err != nil {
		return err
	}
	// The monotonic clock stands still while a machine sleeps, so the wall clock is asked too.
	if now, expires := time.Now(), *l.expires.Load(); now.After(expires) || now.Round(0).After(expires) {
		return ErrLeaseExpired
	}
	return nil
}

// Ended is closed once another engine has taken over, or the lease has been released.
func (l *Lease) Ended() <-chan struct{} {
	return l.lifetime.Done()
}

// Release lets a standby take over at once.
func (l *Lease) Release() {
	l.end(errReleased)
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	_, _ = l.db.ExecContext(ctx, `UPDATE batchhub_lease SET term = 0 WHERE fence = $1`, l.Fence) // If this fails, the lease expires.
}
