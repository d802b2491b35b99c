// Package backoff gives the growing pauses between attempts.
package backoff

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is a series of pauses that grow from Shortest to Longest, and then stay there. It is not safe for concurrent use.
type Backoff struct {
	Shortest, Longest time.Duration
	// Factor is how many times longer each pause is than the one before. The default is 2.
	Factor float64
	// Jitter, if it is set, varies each pause, so that callers who failed together try again apart.
	Jitter func(time.Duration) time.Duration

	// upcoming is the next pause before its jitter, or 0 at the start of the series.
	upcoming time.Duration
}

// UpToHalfLess is a Jitter that never lengthens a pause.
func UpToHalfLess(pause time.Duration) time.Duration { return pause - rand.N(pause/2) }

// HalfEitherWay is a Jitter that keeps the average pause as it is.
func HalfEitherWay(pause time.Duration) time.Duration { return pause/2 + rand.N(pause) }

// Next takes the next pause from the series.
func (b *Backoff) Next() time.Duration {
	pause := max(b.upcoming, b.Shortest)
	b.upcoming = min(time.Duration(float64(pause)*cmp.Or(b.Factor, 2)), b.Longest)
	if b.Jitter != nil {
		return b.Jitter(pause)
	}
	return pause
}

// Wait sleeps for the next pause. If ctx ends first, it gives the cause.
func (b *Backoff) Wait(ctx context.Context) error {
	select {
	case <-time.After(b.Next()):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Reset starts the series over.
func (b *Backoff) Reset() { b.upcoming = 0 }

// LowerTo takes the series back to a pause, if it has grown beyond that.
func (b *Backoff) LowerTo(pause time.Duration) { b.upcoming = min(b.upcoming, pause) }
