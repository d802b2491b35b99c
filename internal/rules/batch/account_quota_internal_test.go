package batch

import (
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestTheJobQuotaPassesOverJobsThatHaveEnded(t *testing.T) {
	const quota = 3
	s, spec := New(Config{}, time.Now()), wire.NewAccountSpec()
	spec.Name, spec.Location, spec.Quotas.ActiveJobs = "account", "eastus", quota
	if err := s.AddAccount(spec, wire.Keys{}); err != nil {
		t.Fatal(err)
	}
	for i := range 10 * quota {
		job := wire.NewJobSpec()
		job.ID, job.PoolInfo.PoolID, job.OnAllTasksComplete = strconv.Itoa(i), "pool", wire.TerminateJob
		if err := s.AddJob(spec.ID(), job); err != nil {
			t.Fatal(err)
		}
		s.Settle()
		if walked := len(s.accounts[spec.ID()].maybeActive); walked > quota {
			t.Fatalf("after %d jobs, the next check looks at %d", i+1, walked)
		}
	}
}
