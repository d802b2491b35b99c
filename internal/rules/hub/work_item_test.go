package hub_test

import (
	"slices"
	"testing"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var kindsOfWork = map[string]func(*dt.WorkItem) bool{
	"episode": func(item *dt.WorkItem) bool { return item.GetEpisode() != nil }, "activity": slowActivities, "entity batch": slowEntities,
}

// worldHolding has a worker that holds one item of instance a, which gives 1 if each step counts once.
func worldHolding(t tester, kind func(*dt.WorkItem) bool, options ...option) (*world, *worker) {
	w := newWorld(t, options...)
	k := w.connect(kind)
	w.run("a", func(r *replay) any { return r.call(counter, "add", r.activity("echo", 1).await()).await() })
	return w, k
}

func TestAWorkerThatStopsMayStillReportWhatItHolds(t *testing.T) {
	each(t, kindsOfWork, func(t *testing.T, kind func(*dt.WorkItem) bool) {
		w, k := worldHolding(t, kind)
		k.disconnect()
		w.connect(prompt)
		w.pass(disconnectGrace - time.Millisecond)
		k.release()
		w.pass(time.Hour)
		w.want("a", "COMPLETED 1")
		w.equal("items", len(w.delivered), 5)
	})
}

func TestTheItemsOfALostWorkerAreDeliveredAgainAndItsTokensAreVoid(t *testing.T) {
	each(t, map[string]time.Duration{
		"no timeout": time.Duration(wire.Unlimited), "a long one": time.Hour, "one that ends first": time.Second,
	}, func(t *testing.T, limit time.Duration) {
		each(t, kindsOfWork, func(t *testing.T, kind func(*dt.WorkItem) bool) {
			w, lost := worldHolding(t, kind, timeout(limit))
			lost.disconnect()
			w.pass(disconnectGrace)
			next := w.connect(kind)
			w.equal("held", w.holdings(), []int{1})
			lost.answer(lost.held[0])
			w.equal("a late answer changes something", w.HasChanges(), false)
			next.release()
			w.want("a", "COMPLETED 1")
			w.wantNothingLeft()
		})
	})
}

func TestAnOutageEndsEveryStreamAndLosesNothing(t *testing.T) {
	w, k := worldHolding(t, slowActivities)
	w.Declare(wire.HubUpdate{Serial: theHub, Spec: new(w.spec), Outage: wire.Errorf(wire.ServerBusy, "The region is down.")})
	w.pass(time.Hour)
	w.equal("hung up", k.hungUp, true)
	w.refused(w.Outage(), wire.ServerBusy, "region is down")
	w.update()
	w.must(w.Outage())
	w.connect(prompt)
	w.want("a", "COMPLETED 1")
}

func TestATokenCountsOnceForItsOwnKindAndEngine(t *testing.T) {
	each(t, kindsOfWork, func(t *testing.T, kind func(*dt.WorkItem) bool) {
		w, k := worldHolding(t, kind)
		w.killEngine()
		next := w.connect(kind)
		item := next.held[0]
		k.answer(k.held[0])
		if item.GetActivity() == nil {
			w.CompleteActivity(&dt.ActivityResult{Token: item.Token})
		} else {
			w.CompleteEpisode(&dt.EpisodeResult{Token: item.Token})
		}
		w.Abandon("unknown")
		w.settle()
		w.equal("a wrong token changes something", w.HasChanges(), false)
		next.answer(item)
		w.commit()
		w.report(item)
		w.equal("a used token changes something", w.HasChanges(), false)
		next.release()
		w.want("a", "COMPLETED 1")
	})
}

func TestAFunctionThatOverrunsFailsLikeOneThatThrew(t *testing.T) {
	each(t, kindsOfWork, func(t *testing.T, kind func(*dt.WorkItem) bool) {
		w, k := worldHolding(t, kind, timeout(time.Minute))
		w.pass(time.Minute - time.Millisecond)
		w.equal("unfinished", w.Load().Unfinished, 1)
		k.holds = func(item *dt.WorkItem) bool { return item == k.held[0] && kind(item) }
		w.pass(time.Millisecond)
		k.release()
		w.want("a", "FAILED FunctionTimeoutException")
		w.contains(w.instance("a").Failure.ErrorMessage, "timeout of 1m0s")
		w.wantState(counter, "")
		w.wantNothingLeft()
	})
}

func TestARetryCatchesATimeoutAndTakesTheFreedSlot(t *testing.T) {
	w := newWorld(t, timeout(time.Minute), limits(1, 1))
	w.connect(func(item *dt.WorkItem) bool { return item.GetActivity().GetTaskId() == 1 })
	w.run("a", func(r *replay) any {
		return r.activity("echo", "first").try().failure.ErrorType + r.activity("echo", ", then success").await()
	})
	w.pass(time.Minute)
	w.want("a", "COMPLETED FunctionTimeoutException, then success")
}

func TestAnOperationThatOverrunsTakesNoOtherOfItsBatchWithIt(t *testing.T) {
	w := newWorld(t, timeout(time.Minute))
	for _, input := range []string{"a", "slow", "b"} {
		w.signal(counter, "append", input)
	}
	w.connect(func(item *dt.WorkItem) bool {
		return slices.ContainsFunc(item.GetEntityBatch().Operations, func(e *dt.Event) bool { return e.GetEntitySignaled().Input.Value == "slow" })
	})
	w.pass(2 * time.Minute)
	w.wantState(counter, "ab")
	w.wantNothingLeft()
}

func TestTimeSpentWaitingForTheDiskIsNotTheFunctions(t *testing.T) {
	w := newWorld(t, timeout(time.Second))
	k := w.connect(stuck)
	get(w.Start(request("a", "chain", 1)))
	w.beginCommit()
	w.now = w.now.Add(time.Minute)
	w.finishCommit()
	w.pass(time.Second - time.Millisecond)
	k.release()
	w.want("a", "COMPLETED 1")
}
