//go:build clients

package hubrpc_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// crew is a hub whose workers the test starts.
type crew struct {
	*testbed.TaskHub
	t       *testing.T
	ledger  *testbed.Ledger
	workers []*testbed.Process
}

func newCrew(t *testing.T, spec wire.HubSpec, workers int) *crew {
	t.Helper()
	c := &crew{t: t, ledger: testbed.NewLedger(t), TaskHub: testbed.NewSite(t).Tenant(t).NewHub(spec)}
	c.add(workers)
	return c
}

func with(settings wire.HubSettings) wire.HubSpec { return wire.HubSpec{HubSettings: settings} }

func (c *crew) add(workers int) {
	c.t.Helper()
	want := len(c.Read().Load.Workers) + workers
	for range workers {
		c.workers = append(c.workers, c.StartWorker(c.ledger))
	}
	c.Await("has its workers", func(h *wire.Hub) bool { return len(h.Load.Workers) == want })
}

func (c *crew) signal(entity, operation string, input any) {
	c.t.Helper()
	_, err := c.SignalEntity(c.t.Context(), &dt.SignalRequest{InstanceId: entity, Name: operation, Input: testbed.JSON(c.t, input)})
	testbed.Must(c.t, err)
}

func stateOf(t *testing.T, h *testbed.TaskHub, entity string) string {
	t.Helper()
	var reply *dt.EntityReply
	testbed.Eventually(t, entity+" has done all its operations", func() bool {
		reply, _ = h.GetEntity(t.Context(), &dt.GetRequest{InstanceId: entity, WithPayloads: true})
		return reply.GetExists() && reply.Entity.Backlog == 0
	})
	return reply.Entity.State.GetValue()
}

// shares counts the entries of each process, the fewest first.
func shares(entries []testbed.Entry) string {
	counts := map[int]int{}
	for _, entry := range entries {
		counts[entry.PID]++
	}
	return fmt.Sprint(slices.Sorted(maps.Values(counts)))
}

func TestEachWorkerHasNoMoreActivitiesThanItsLimitAndTheRestGoToOthers(t *testing.T) {
	t.Parallel()
	c := newCrew(t, with(wire.HubSettings{MaxActivities: new(3)}), 1)
	c.Begin("gatedActivities", "fan", 20)
	c.ledger.AwaitStarts(3)
	expect(t, "activities that wait for one worker", c.Read().Load.Activities.Length, 17)
	c.add(1)
	expect(t, "activities of each worker", shares(c.ledger.AwaitStarts(6)), "[3 3]")
	expect(t, "activities that wait for two", c.Read().Load.Activities.Length, 14)
	c.ledger.OpenAll()
	expect(t, "the most in flight at a worker", c.Output("fan"), "3")
}

func TestOrchestratorsAndEntitiesShareALimitThatWaitingInstancesDoNotUse(t *testing.T) {
	t.Parallel()
	c := newCrew(t, with(wire.HubSettings{Profile: wire.MSSQL, MaxOrchestrators: new(3)}), 2)
	for i := range 30 {
		c.Begin("listen", fmt.Sprint("waiting-", i), 1)
	}
	c.Await("has only waiting instances", func(h *wire.Hub) bool { return h.Load.Counts["running"] == 30 })
	for i := range 8 {
		c.Begin("gatedEpisode", fmt.Sprint("episode-", i), nil)
		c.signal(fmt.Sprint("@counter@entity-", i), "gated", nil)
	}
	expect(t, "items of each worker", shares(c.ledger.AwaitStarts(6)), "[3 3]")
	expect(t, "items that wait", c.Read().Load.Instances.Length, 10)
	c.ledger.OpenAll()
	var inFlight []string
	for i := range 8 {
		inFlight = append(inFlight, c.Output(fmt.Sprint("episode-", i)), stateOf(t, c.TaskHub, fmt.Sprint("@counter@entity-", i)))
	}
	expect(t, "the most in flight at a worker", slices.Max(inFlight), "3")
}

// whereabouts is the processes that ran an instance's last episode, and the activities before it.
type whereabouts struct {
	Episode    int
	Activities []int
}

// round has 24 instances each take one more step. With these ids, each of four partitions has some.
func (c *crew) round() []whereabouts {
	c.t.Helper()
	found := make([]whereabouts, 24)
	for i := range found {
		id := fmt.Sprint("instance-", i)
		read := func() *dt.Orchestration {
			reply, err := c.GetInstance(c.t.Context(), &dt.GetRequest{InstanceId: id, WithPayloads: true})
			testbed.Must(c.t, err)
			return reply.Orchestration
		}
		before := read()
		if before == nil {
			c.Begin("whereabouts", id, nil)
		} else {
			_, err := c.RaiseEvent(c.t.Context(), &dt.EventSent{InstanceId: id, Name: "again"})
			testbed.Must(c.t, err)
		}
		testbed.Eventually(c.t, id+" has taken a step", func() bool {
			status := read().CustomStatus.GetValue()
			return status != before.GetCustomStatus().GetValue() && json.Unmarshal([]byte(status), &found[i]) == nil
		})
	}
	return found
}

func hosts(round []whereabouts) (pids []int, distinct int) {
	for _, found := range round {
		pids = append(pids, found.Episode)
	}
	return pids, len(slices.Compact(slices.Sorted(slices.Values(pids))))
}

func TestAnInstanceKeepsItsWorkerAndOnlyNetheriteKeepsItsActivitiesThere(t *testing.T) {
	t.Parallel()
	for _, profile := range []wire.HubProfile{wire.AzureStorage, wire.Netherite} {
		t.Run(string(profile), func(t *testing.T) {
			c := newCrew(t, with(wire.HubSettings{Profile: profile, PartitionCount: new(2)}), 3)
			first, serving := hosts(c.round())
			expect(t, "workers that serve two partitions", serving, 2)
			ranActivities := map[int]bool{}
			for i, found := range c.round() {
				expect(t, "the instance's worker", found.Episode, first[i])
				for _, pid := range found.Activities {
					ranActivities[pid] = true
					if profile == wire.Netherite {
						expect(t, "the activity's worker", pid, found.Episode)
					}
				}
			}
			expect(t, "workers that ran activities", len(ranActivities), map[wire.HubProfile]int{wire.AzureStorage: 3, wire.Netherite: 2}[profile])
		})
	}
}

func TestWithoutPartitionsAnInstanceGoesToWhicheverWorkerIsFree(t *testing.T) {
	t.Parallel()
	c := newCrew(t, with(wire.HubSettings{Profile: wire.MSSQL, MaxOrchestrators: new(1)}), 2)
	before, _ := hosts(c.round())
	c.Begin("gatedEpisode", "blocker", nil)
	busy := c.ledger.AwaitStarts(1)[0].PID
	after, _ := hosts(c.round())
	if !slices.Contains(before, busy) || slices.Contains(after, busy) {
		t.Errorf("the instances were at %v, and then at %v while %d was busy", before, after, busy)
	}
}

func TestPartitionsMoveWhenWorkersComeAndGoAndNoMoreThanMust(t *testing.T) {
	t.Parallel()
	c := newCrew(t, wire.HubSpec{}, 2)
	before, _ := hosts(c.round())
	c.add(1)
	after, serving := hosts(c.round())
	expect(t, "workers that serve", serving, 3)
	for i, pid := range after {
		if pid != before[i] {
			expect(t, "where an instance moved", pid, c.workers[2].PID())
		}
	}
	c.workers[0].Signal(syscall.SIGKILL)
	c.Await("has lost a worker", func(h *wire.Hub) bool { return len(h.Load.Workers) == 2 })
	last, serving := hosts(c.round())
	expect(t, "workers that are left", serving, 2)
	for i, pid := range after {
		if pid != c.workers[0].PID() {
			expect(t, "the worker of an instance that need not move", last[i], pid)
		}
	}
}

func TestWhatALostWorkerHeldIsDeliveredAgain(t *testing.T) {
	t.Parallel()
	c := newCrew(t, wire.HubSpec{}, 1)
	c.Begin("gatedActivities", "activity", 1)
	c.Begin("gatedEpisode", "episode", nil)
	c.signal("@counter@entity", "gated", nil)
	c.ledger.AwaitStarts(3)
	c.add(1)
	c.workers[0].Signal(syscall.SIGKILL)
	expect(t, "items of each worker", shares(c.ledger.AwaitStarts(6)), "[3 3]")
	c.ledger.OpenAll()
	c.Output("activity")
	c.Output("episode")
	stateOf(t, c.TaskHub, "@counter@entity")
}

func TestAnEntityGetsItsOperationsInOrderAndInBatchesOfTheSetSize(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]wire.HubSpec{
		"[120]": {}, "[50 50 20]": {HostingPlan: wire.Consumption},
		fmt.Sprint(slices.Repeat([]int{1}, 120)): with(wire.HubSettings{MaxEntityBatch: new(1)}),
	} {
		c := newCrew(t, spec, 0)
		var sent, sizes []int
		for i := range 120 {
			c.signal("@batches@1", "add", i)
			sent = append(sent, i)
		}
		c.add(1)
		var batches [][]int
		testbed.Must(t, json.Unmarshal([]byte(stateOf(t, c.TaskHub, "@batches@1")), &batches))
		for _, batch := range batches {
			sizes = append(sizes, len(batch))
		}
		expect(t, "the sizes", fmt.Sprint(sizes), want)
		expect(t, "the order", fmt.Sprint(slices.Concat(batches...)), fmt.Sprint(sent))
	}
}

func TestARetryPolicyAndAHandlerCatchAFunctionTimeout(t *testing.T) {
	t.Parallel()
	// The timeout is the orchestrator's too, so it leaves a slow machine time for an episode.
	c := newCrew(t, with(wire.HubSettings{FunctionTimeout: new(wire.Duration(5 * time.Second))}), 1)
	c.Begin("overrun", "first", nil)
	c.Begin("gatedEpisode", "stuck", nil)
	testbed.Contains(t, c.Output("first"), `["FunctionTimeoutException",`, "function timeout of 5s")
	expect(t, "tries", len(c.ledger.Starts("overrun")), 2)
	expect(t, "the orchestrator's failure", c.Ended("stuck").Failure.GetErrorType(), "FunctionTimeoutException")
}

func TestTheCacheSparesEachReadOfAHistoryAndChangesNoResult(t *testing.T) {
	t.Parallel()
	hour := new(wire.Duration(time.Hour))
	for name, settings := range map[string]wire.HubSettings{
		"sessions on": {CacheEnabled: new(true), CacheIdleTimeout: hour}, "sessions off": {},
		"netherite on": {Profile: wire.Netherite}, "netherite off": {Profile: wire.Netherite, CacheEnabled: new(false)},
	} {
		c := newCrew(t, with(settings), 1)
		c.Begin("sequence", "first", map[string]int{"from": 5, "steps": 10})
		expect(t, name+": the output", c.Output("first"), "15")
		load, hits := c.Read().Load, int64(0)
		if strings.HasSuffix(name, " on") {
			hits = 10
		}
		expect(t, name+": hits, misses and bytes", [3]int64{load.CacheHits, load.CacheMisses, load.CacheBytes}, [3]int64{hits, 10 - hits, 0})
	}
}
