package hub_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAnInstanceIsPendingUntilAWorkerComes(t *testing.T) {
	w := newWorld(t)
	start := request("a", "chain", 1)
	start.Version, start.Tags, start.ScheduledStart = payload("2"), map[string]string{"team": "x"}, &timestamppb.Timestamp{}
	w.must(errorOf(w.Start(start)))
	w.pass(time.Hour)
	w.want("a", "PENDING")
	w.connect(prompt)
	w.want("a", "COMPLETED 1")
	w.equal("history", w.history("a"), "orchestrator_started execution_started task_scheduled orchestrator_started task_completed execution_completed")
	in := w.Get(&dt.GetRequest{InstanceId: "a"}).Orchestration
	w.equal("what is read without payloads",
		[]any{in.Version.Value, in.Tags, in.Input == nil, in.Output == nil, in.ScheduledStart == nil, in.Completed.AsTime()},
		[]any{"2", start.Tags, true, true, true, w.now})
	w.wantNothingLeft()
}

func TestAScheduledStartHoldsBackEventsThatComeEarlier(t *testing.T) {
	w := servedWorld(t)
	start := request("a", "listen", 2)
	start.ScheduledStart = timestamppb.New(w.now.Add(time.Minute))
	w.must(errorOf(w.Start(start)))
	w.raise("a", 4)
	w.raise("a", 4)
	w.pass(time.Minute - time.Millisecond)
	w.want("a", "PENDING")
	w.pass(time.Millisecond)
	w.want("a", "COMPLETED 8")
}

func TestTheCustomStatusIsThatOfTheLastEpisode(t *testing.T) {
	w := servedWorld(t)
	w.run("a", func(r *replay) any {
		r.reply.CustomStatus = payload("waiting")
		r.event()
		r.reply.CustomStatus = nil
		return r.event()
	})
	w.equal("custom status", w.instance("a").CustomStatus.GetValue(), "waiting")
	w.raise("a", "")
	w.equal("custom status", w.instance("a").CustomStatus.GetValue(), "")
}

func TestAnOrchestrationsClockNeverGoesBack(t *testing.T) {
	w := servedWorld(t)
	began := w.now
	w.now = began.Add(999 * time.Microsecond)
	w.run("a", func(r *replay) any { r.event(); return r.now.Sub(began) })
	w.now = began.Add(-time.Hour)
	w.sync()
	w.raise("a", "")
	w.want("a", "COMPLETED 0s")
}

func TestActionsBesideTheEndStillCountButTimersGo(t *testing.T) {
	w := servedWorld(t)
	w.start("b", "listen", 1)
	w.run("a", func(r *replay) any {
		r.timer(time.Hour)
		r.activity("echo", "")
		r.send("b", 5)
		r.send("nobody", 5)
		r.signal(counter, "add", 6)
		r.child("c", "chain", 2)
		return "done"
	})
	w.want("a", "COMPLETED done")
	w.want("b", "COMPLETED 5")
	w.want("c", "COMPLETED 3")
	w.wantState(counter, "6")
	w.equal("activities", w.activitiesRun(), 3)
	w.wantNothingLeft()
}

func TestEventsSurviveContinueAsNewOnceEachAndInOrder(t *testing.T) {
	each(t, map[string]int{"carried over": 50, "still in the inbox": 1, "both": 3}, func(t *testing.T, perEpisode int) {
		w := newWorld(t)
		k, want := w.connect(stuck), ""
		w.run("a", func(r *replay) any {
			seen := r.input + r.event() + ","
			if strings.Count(seen, ",") < 50 {
				r.continueAsNew(seen)
			}
			return seen
		})
		for i := range 50 {
			w.raise("a", i)
			want += fmt.Sprint(i, ",")
			if (i+1)%perEpisode == 0 {
				k.answer(k.held[0])
			}
		}
		k.release()
		w.want("a", "COMPLETED "+want)
		w.equal("executions in the history", strings.Count(w.history("a"), "execution_started"), 1)
		w.equal("statuses that waiters heard of", len(w.moved), 3)
	})
}

func TestNothingOfAnEarlierExecutionReachesTheNext(t *testing.T) {
	each(t, map[string]func(*replay){
		"timer":       func(r *replay) { r.timer(50 * time.Millisecond) },
		"past timer":  func(r *replay) { r.timer(0) },
		"activity":    func(r *replay) { r.activity("echo", "") },
		"child":       func(r *replay) { r.child("c", "nap", 1) },
		"entity call": func(r *replay) { r.call(counter, "get", "") },
	}, func(t *testing.T, leave func(*replay)) {
		w := servedWorld(t)
		w.run("a", func(r *replay) any {
			if r.input == "" {
				leave(r)
				r.continueAsNew("again")
			}
			return r.timer(1500 * time.Millisecond).await()
		})
		w.pass(1499 * time.Millisecond)
		w.want("a", "RUNNING")
		w.equal("input", w.instance("a").Input.Value, "again")
		w.pass(time.Millisecond)
		w.want("a", "COMPLETED")
		w.wantNothingLeft()
	})
}

func TestSuspendingAFanOutRepeatsNoActivity(t *testing.T) {
	w := newWorld(t)
	k := w.connect(stuck)
	w.start("a", "fan", 5)
	w.must(w.SetSuspended("a", true))
	k.release()
	w.raise("a", "unrelated")
	w.must(w.SetSuspended("a", true))
	w.pass(2 * time.Second)
	w.want("a", "SUSPENDED")
	w.equal("items while suspended", len(w.delivered), 1+5)
	w.must(w.SetSuspended("a", false))
	w.want("a", "COMPLETED 15")
	w.equal("activities run and recorded", []int{w.activitiesRun(), strings.Count(w.history("a"), "task_scheduled")}, []int{5, 5})
}

func TestResumingGivesBackTheStatusFromBefore(t *testing.T) {
	w := newWorld(t)
	w.start("a", "listen", 1)
	for _, status := range []string{"PENDING", "RUNNING"} {
		w.must(w.SetSuspended("a", true))
		w.equal("queued while suspended", w.Load().Instances.Length, 0)
		w.must(w.SetSuspended("a", false))
		w.want("a", status)
		w.connect(prompt)
	}
}

func TestARetriedChildTakesThePlaceOfItsFailedAttempt(t *testing.T) {
	w := servedWorld(t)
	w.failures = 2
	w.programs["child"] = func(r *replay) any { return r.activity("flaky", 7).await() }
	w.run("a", func(r *replay) any {
		for range 2 {
			if r.child("c", "child", "").try().failure == nil {
				r.throw("Unexpected")
			}
			r.timer(time.Second).await()
		}
		return r.child("c", "child", "").await()
	})
	w.pass(time.Second)
	w.want("c", "FAILED Flaky")
	w.pass(time.Second)
	w.want("a", "COMPLETED 7")
	w.want("c", "COMPLETED 7")
	w.equal("failures in the child's history", strings.Count(w.history("c"), "task_failed"), 0)
}

func TestAParentHearsOfAChildThatCannotSucceed(t *testing.T) {
	each(t, map[string]string{
		"taken": "OrchestrationAlreadyExists", "a": "OrchestrationAlreadyExists", "@c@1": "InvalidInstanceId", "doomed": "OrchestrationTerminated",
	}, func(t *testing.T, failure string) {
		_, id, _ := strings.Cut(t.Name(), "/")
		w := servedWorld(t)
		w.start("taken", "listen", 1)
		w.run("a", func(r *replay) any { return r.child(id, "listen", 1).await() })
		if id == "doomed" {
			w.terminate(id, false)
		}
		w.want("a", "FAILED "+failure)
		w.want("taken", "RUNNING")
	})
}

func TestAnIDIsFreeOnceItsInstanceHasEnded(t *testing.T) {
	w := servedWorld(t)
	replacing := func(statuses ...dt.Status) error {
		return errorOf(w.Start(&dt.StartRequest{InstanceId: "a", Name: "listen", Input: payload(1), Reuse: &dt.ReusePolicy{Replaceable: statuses}}))
	}
	w.start("a", "chain", 2)
	w.refused(replacing(dt.Status_FAILED), wire.InstanceExists, "is COMPLETED")
	w.start("a", "listen", 2)
	w.want("a", "RUNNING")
	w.equal("history", w.history("a"), "orchestrator_started execution_started")
	w.refused(errorOf(w.Start(request("a", "chain", 1))), wire.InstanceExists, "has not ended")
	w.start("A", "chain", 1)
	w.raise("a", 1)
	w.must(replacing(dt.Status_RUNNING))
	w.raise("a", 9)
	w.want("a", "COMPLETED 9")
	w.equal("counts", w.Load().Counts, map[string]int{"pending": 0, "running": 0, "suspended": 0, "completed": 2, "failed": 0, "terminated": 0})
}
