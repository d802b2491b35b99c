package agent

import (
	"context"
	"maps"
	"slices"
	"time"
)

const housekeepingInterval = time.Second

func (a *agent) keepHouse(ctx context.Context) {
	ticks := time.NewTicker(housekeepingInterval)
	defer ticks.Stop()
	for {
		select {
		case now := <-ticks.C:
			a.wideFolders.expire(now)
			if !a.sessionSaved {
				_ = a.saveSession() // The disk may still be full.
			}
			a.mu.Lock()
			nodes := slices.Collect(maps.Values(a.nodes))
			a.mu.Unlock()
			for _, n := range nodes {
				for more := true; more; {
					more = a.tendNode(ctx, n, now)
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// tendNode reports whether it has more to do, after others have had the lock.
func (a *agent) tendNode(ctx context.Context, n *node, now time.Time) (more bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes[n.id] != n {
		return false
	}
	n.retention.catchUp()
	a.forgetEmptyGroups(n)
	if n.awaitsRoom {
		a.finishBoot(ctx, n)
	}
	return a.expireFiles(n, now)
}
