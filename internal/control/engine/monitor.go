package engine

import (
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

// commitTimes has a lock of its own, since commits are written without the engine's.
type commitTimes struct {
	mu   sync.Mutex
	took timeline.Histogram
}

func (c *commitTimes) observeSince(began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.took.Observe(time.Since(began))
}

// CommitTimes is how long the store has taken over each commit.
func (e *Engine) CommitTimes() timeline.Histogram {
	e.commitTimes.mu.Lock()
	defer e.commitTimes.mu.Unlock()
	return e.commitTimes.took
}

// HubCensus is a task hub at a glance. It holds no key, and no variable of a worker.
type HubCensus struct {
	ID      wire.HubID
	Profile wire.HubProfile
	Managed bool
	Fleet   wire.WorkerScale
	Load    wire.HubLoad
}

// CensusOf leaves out what a hub's view should not give away.
func CensusOf(account wire.AccountID, view *wire.Hub) HubCensus {
	return HubCensus{ID: wire.HubID{Account: account, Name: view.Name}, Profile: view.Profile, Managed: view.Workers != nil, Fleet: view.Fleet, Load: view.Load}
}

// HubCensus watches the hubs of every account.
func (e *Engine) HubCensus() (all []HubCensus) {
	_ = e.whole().Watch(func(s *batch.State) { // They are worth seeing either way.
		for _, account := range s.Accounts() {
			ids, _ := s.HubIDs(account.ID()) // These have all just been listed.
			for _, id := range ids {
				view, _ := e.presentHub(s, id)
				all = append(all, CensusOf(id.Account, &view))
			}
		}
	})
	return all
}
