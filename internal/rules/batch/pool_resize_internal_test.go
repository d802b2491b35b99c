package batch

import (
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestShrinkingComparesEachNodeOnlyAFewTimes(t *testing.T) {
	const count = 1000
	var nodes []*node
	inZone, looks := map[string]int{}, 0
	for i := range count {
		nodes = append(nodes, &node{entity: entity{Serial: int64(i * 7919 % count)}, Zone: strconv.Itoa(i % 3)})
		inZone[nodes[i].Zone]++
	}
	chosen := chooseSurplus(nodes, count-3, inZone, func(*node) int {
		looks++
		return 1
	})
	if len(chosen) != count-3 || inZone["0"] != 1 || inZone["1"] != 1 || looks > 50*count {
		t.Errorf("%d looks chose %d nodes, and left %v", looks, len(chosen), inZone)
	}
}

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
