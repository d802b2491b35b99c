package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
)

const (
	shortestRedial = 10 * time.Millisecond
	// These bound the pause while no engine can be reached. Looking for a local one costs next to nothing.
	longestLocalRedial, longestRemoteRedial = 250 * time.Millisecond, time.Second
	// longestReconnect bounds the pause while connections keep dying, since each costs the engine a whole Hello.
	longestReconnect = 4 * time.Second
	// steadyConnection is how long a connection must last for the pauses to start over.
	steadyConnection = 5 * time.Second
	// restartCheckInterval is how soon a local agent sees that its engine has been replaced.
	restartCheckInterval = 50 * time.Millisecond
)

// redialBackoff has jitter, so that agents which lost an engine together return one by one.
func redialBackoff(longest time.Duration) backoff.Backoff {
	return backoff.Backoff{Shortest: shortestRedial, Longest: longest, Jitter: backoff.UpToHalfLess}
}

// obstacleLog says why the engine cannot be reached, but not at every try.
type obstacleLog struct {
	log  *slog.Logger
	last time.Time
}

func (o *obstacleLog) note(err error) {
	if time.Since(o.last) >= time.Minute {
		o.last = time.Now()
		o.log.Warn("waiting for the engine", "error", err)
	}
}

// enginePID is 0 for a remote agent.
func (a *agent) enginePID() int {
	if a.config.EnginePID == nil {
		return 0
	}
	return a.config.EnginePID()
}

// awaitRedial sleeps between two dials. It ends early, and says so, if another engine has taken the place of the one with that process id.
func (a *agent) awaitRedial(ctx context.Context, length time.Duration, engine int) (restarted bool) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	for ctx.Err() == nil {
		select {
		case <-time.After(restartCheckInterval):
		case <-ctx.Done():
		}
		if a.enginePID() != engine {
			return true
		}
	}
	return false
}
