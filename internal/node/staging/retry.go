package staging

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
)

const (
	shortestBackoff = 50 * time.Millisecond
	longestBackoff  = 5 * time.Second
)

// retry repeats a transfer, from its start, until it is done or has kept
// failing for retryTimeout. A node that is cut off and an engine that is away
// are waited for without limit, since tasks outlive both.
func (n *Node) retry(ctx context.Context, transfer func(context.Context) error) error {
	var failingSince time.Time
	pauses := backoff.Backoff{Shortest: shortestBackoff, Longest: longestBackoff, Jitter: backoff.HalfEitherWay}
	for {
		connected, err := n.awaitConnected(ctx)
		if err != nil {
			return err
		}
		switch err = n.attempt(ctx, connected, transfer); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case connected.Err() != nil:
			failingSince = time.Time{}
		case !causeOf(err).transient():
			return err
		case causeOf(err) == transientAtEngine && n.engineIsAway(ctx):
			failingSince = time.Time{}
			pauses.LowerTo(4 * shortestBackoff)
		case failingSince.IsZero():
			failingSince = time.Now()
		case time.Since(failingSince) >= n.retryTimeout:
			return err
		}
		_ = pauses.Wait(ctx) // The next attempt notices that ctx has ended.
	}
}

func (n *Node) attempt(ctx, connected context.Context, transfer func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(connected, cancel)()
	return n.awaitRoom(ctx, func() error { return transfer(ctx) })
}

func (s *Service) engineIsAway(ctx context.Context) bool {
	_, err := s.locate(ctx)
	return err != nil
}
