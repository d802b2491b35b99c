package hub_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var profiles = map[string]wire.HubProfile{"azure_storage": wire.AzureStorage, "netherite": wire.Netherite, "mssql": wire.MSSQL}

// holdings counts what each worker holds.
func (w *world) holdings() (counts []int) {
	for _, k := range w.workers {
		counts = append(counts, len(k.held))
	}
	return counts
}

func busy(holdings []int) int {
	return len(slices.DeleteFunc(holdings, func(held int) bool { return held == 0 }))
}

func TestLimitsAreForEachWorkerAndTheRestStaysAvailable(t *testing.T) {
	w := newWorld(t, profile(wire.MSSQL), limits(2, 3))
	first := w.connect(slowActivities)
	w.start("a", "fan", 8)
	w.equal("held", w.holdings(), []int{3})
	w.connect(slowActivities)
	w.connectWith(&dt.WorkerHello{MaxActivities: 1}, slowActivities)
	w.equal("held", w.holdings(), []int{3, 3, 1})
	w.pass(time.Second)
	w.equal("queue", w.Load().Activities, wire.Queue{Length: 1, Wait: wire.Duration(time.Second)})
	w.update(limits(2, 4))
	w.equal("held", w.holdings(), []int{4, 3, 1})
	first.holds = stuck
	w.workers[2].disconnect()
	w.workers[1].disconnect()
	w.startMany(3, "chain", 0)
	w.equal("held, with episodes", w.holdings(), []int{4 + 2})
}

func TestEntitiesShareTheLimitOnOrchestratorsAndWaitingInstancesDoNotCount(t *testing.T) {
	w := servedWorld(t, limits(3, 1))
	w.startMany(100, "listen", 1)
	k := w.workers[0]
	k.holds = stuck
	w.signal(left, "add", 1)
	w.raise("i1", 1)
	w.signal(right, "add", 1)
	w.raise("i2", 1)
	w.signal(counter, "add", 1)
	w.equal("the first three", k.seen[100:], []string{left, "i1", right})
	k.answer(k.held[0])
	w.sync()
	w.equal("the oldest of the rest", k.seen[103:], []string{"i2"})
}

func TestTheProfileSaysWhichQueuesArePartitioned(t *testing.T) {
	type row struct {
		options []option
		// So many of five workers get episodes of many instances, and activities of one.
		episodes, activities int
	}
	each(t, map[string]row{
		"azure_storage": {[]option{partitions(2)}, 2, 5},
		"netherite":     {[]option{profile(wire.Netherite), partitions(3)}, 3, 1},
		"mssql":         {[]option{profile(wire.MSSQL)}, 5, 5},
	}, func(t *testing.T, c row) {
		fleet := func(holds func(*dt.WorkItem) bool) *world {
			w := newWorld(t, c.options...)
			for range 5 {
				w.connect(holds)
			}
			return w
		}
		w := fleet(stuck)
		w.startMany(40, "chain", 1)
		w.equal("workers with episodes", busy(w.holdings()), c.episodes)
		w = fleet(slowActivities)
		w.start("a", "fan", 40)
		w.equal("workers with activities", busy(w.holdings()), c.activities)
	})
}

func TestAnInstanceKeepsItsWorker(t *testing.T) {
	w := newWorld(t, profile(wire.Netherite))
	for range 3 {
		w.connect(prompt)
	}
	w.startMany(30, "chain", 3)
	servedBy := map[string]*worker{}
	for _, k := range w.workers {
		w.equal("the worker has had work", len(k.seen) > 0, true)
		for _, id := range k.seen {
			w.equal("another worker had "+id, servedBy[id] != nil && servedBy[id] != k, false)
			servedBy[id] = k
		}
	}
}

func TestPartitionsAreSpreadEvenlyAndMoveNoMoreThanNeeded(t *testing.T) {
	w := newWorld(t, profile(wire.Netherite))
	owners := w.Load().PartitionOwners
	want := func(moves int, shares ...int) {
		t.Helper()
		before, owned, moved := owners, map[string]int{}, 0
		owners = w.Load().PartitionOwners
		for i, owner := range owners {
			owned[owner]++
			if owner != before[i] {
				moved++
			}
		}
		var got []int
		for _, k := range w.Load().Workers {
			got = append(got, owned[k.ID])
		}
		slices.Sort(got)
		w.equal("moves and shares", []any{moved, got}, []any{moves, shares})
	}
	for _, shares := range [][]int{{12}, {6, 6}, {4, 4, 4}, {3, 3, 3, 3}, {2, 2, 2, 3, 3}} {
		w.connect(prompt)
		want(shares[0], shares...)
	}
	w.workers[4].disconnect()
	want(2, 3, 3, 3, 3)
	for len(w.workers) > 0 {
		w.workers[0].disconnect()
	}
	w.equal("owners", w.Load().PartitionOwners, make([]string, 12))
}

func TestAnInstanceChangesWorkersOnlyBetweenEpisodes(t *testing.T) {
	each(t, profiles, func(t *testing.T, name wire.HubProfile) {
		w := newWorld(t, profile(name), limits(20, 20))
		old := w.connect(stuck)
		w.startMany(20, "listen", 1)
		successor := w.connect(stuck)
		for i := range 20 {
			w.raise(fmt.Sprint("i", i), 1)
		}
		w.equal("held", w.holdings(), []int{20, 0})
		old.release()
		w.equal("some have moved", len(successor.held) > 0, true)
		successor.release()
		w.equal("episodes and completed", []int{len(w.delivered), w.Load().Counts["completed"]}, []int{40, 20})
	})
}

func TestAWorkerGetsOnlyWhatItsFiltersNameAndNothingElseIsHeldUp(t *testing.T) {
	each(t, profiles, func(t *testing.T, name wire.HubProfile) {
		w := newWorld(t, profile(name))
		filtered := func(filters *dt.Filters) *worker { return w.connectWith(&dt.WorkerHello{Filters: filters}, prompt) }
		w.start("unwanted", "fan", 0)
		for _, version := range []string{"1", "2"} {
			w.must(errorOf(w.Start(&dt.StartRequest{InstanceId: "v" + version, Name: "chain", Version: payload(version), Input: payload(1)})))
		}
		w.signal(left, "add", 1)
		w.signal(counter, "add", 1)
		rest := filtered(&dt.Filters{Activities: []*dt.Filter{{Name: "echo"}}, Entities: []*dt.Filter{{Name: "counter"}}})
		second := filtered(&dt.Filters{Orchestrations: []*dt.Filter{{Name: "chain", Versions: []string{"2"}}}})
		anyVersion := filtered(&dt.Filters{Orchestrations: []*dt.Filter{{Name: "chain"}}})
		w.equal("seen", [][]string{rest.seen, second.seen, anyVersion.seen}, [][]string{{counter, "v2", "v1"}, {"v2", "v2"}, {"v1", "v1"}})
		w.equal("queued", w.Load().Instances.Length, 2)
	})
}

func TestAnEpisodeThatOneWorkerRejectsReachesAnother(t *testing.T) {
	each(t, profiles, func(t *testing.T, name wire.HubProfile) {
		w := newWorld(t, profile(name))
		outdated := []*worker{w.connect(stuck), w.connect(stuck)}
		w.connect(prompt)
		w.startMany(8, "chain", 0)
		for range 30 {
			for _, k := range outdated {
				for len(k.held) > 0 {
					w.Abandon(k.drop(k.held[0]).Token)
				}
			}
			w.pass(100 * time.Millisecond)
		}
		w.equal("completed", w.Load().Counts["completed"], 8)
	})
}

func TestAnAbandonedItemComesAgainAfterAPause(t *testing.T) {
	each(t, kindsOfWork, func(t *testing.T, kind func(*dt.WorkItem) bool) {
		w, k := worldHolding(t, kind)
		w.Abandon(k.drop(k.held[0]).Token)
		w.pass(99 * time.Millisecond)
		w.equal("held", len(k.held), 0)
		w.pass(time.Second)
		w.equal("held", len(k.held), 1)
		k.release()
		w.want("a", "COMPLETED 1")
	})
}
