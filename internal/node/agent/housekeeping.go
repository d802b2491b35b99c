package agent

import (
	"context"
	"maps"
	"slices"
	"time"
)

const housekeepingInterval = time.Second

func (a *agent) runHousekeeping(ctx context.Context) {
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
					more = a.maintainNode(ctx, n, now)
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// maintainNode does a node's housekeeping. It does a part at a time, so that others get the lock, and reports whether more is due.
func (a *agent) maintainNode(ctx context.Context, n *node, now time.Time) (more bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes[n.id] != n {
		return false
	}
	n.retention.closeLedger()
	n.retention.catchUp()
	a.expireBacklog(n)
	a.forgetEmptyGroups(n)
	if n.awaitsRoom {
		a.finishBoot(ctx, n)
	}
	return a.expireFiles(n, now)
}
