package failover

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Lag is how long ago the two jobs were last known to be in sync. known is false if they never were.
// The record alone cannot tell, since it is not updated while there is nothing to copy.
func (s *Service) Lag(record *wire.Failover) (lag time.Duration, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	synced := record.Synced
	if r := s.runners[wire.Fold(record.Name)]; r != nil {
		if latest := r.synced.Load(); latest != nil && latest.After(synced) {
			synced = *latest
		}
	}
	return max(0, time.Since(synced)), !synced.IsZero()
}
