//go:build cluster

package daemon_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	loadInterval = 40 * time.Millisecond
	logEntity    = "@log@one"
)

// load keeps adding tasks, signals and orchestrations, and counts those that are acknowledged.
type load struct {
	t                         *testing.T
	a                         *testbed.Tenant
	hub                       *testbed.TaskHub
	ledger                    *testbed.Ledger
	tasks, signals, instances atomic.Int64
	stopping                  atomic.Bool
	senders                   sync.WaitGroup
}

func startLoad(t *testing.T, a *testbed.Tenant) *load {
	t.Helper()
	l := &load{t: t, a: a, hub: a.NewHub(wire.HubSpec{}), ledger: testbed.NewLedger(t)}
	l.ledger.OpenAll()
	l.send(&l.tasks, func(ctx context.Context, id string) error {
		return a.AddTask(ctx, a.Work, testbed.TaskSpec(id, l.ledger.Command()))
	})
	l.send(&l.signals, func(ctx context.Context, id string) error {
		_, err := l.hub.SignalEntity(ctx, &dt.SignalRequest{InstanceId: logEntity, Name: "append", RequestId: id})
		return err
	})
	l.send(&l.instances, func(ctx context.Context, id string) error {
		found, err := l.hub.GetInstance(ctx, &dt.GetRequest{InstanceId: id})
		if err == nil && !found.Exists {
			_, err = l.hub.StartInstance(ctx, &dt.StartRequest{Name: "once", InstanceId: id})
		}
		return err
	})
	var worker sync.WaitGroup
	worker.Go(func() { _ = client.Poll(t.Context(), func() (bool, error) { l.work(); return false, nil }) })
	t.Cleanup(worker.Wait)
	t.Cleanup(l.senders.Wait)
	return l
}

// send numbers its calls, and repeats each until it is acknowledged.
func (l *load) send(acknowledged *atomic.Int64, call func(ctx context.Context, id string) error) {
	l.senders.Go(func() {
		for ctx := l.t.Context(); ctx.Err() == nil; time.Sleep(loadInterval) {
			if call(ctx, fmt.Sprint("n", acknowledged.Load())) == nil {
				acknowledged.Add(1)
				if l.stopping.Load() {
					return
				}
			}
		}
	})
}

// work serves the hub until its stream breaks. An orchestration calls one activity, and
// returns how many results it has had; the entity lists the signals that it has had.
func (l *load) work() {
	ctx, cancel := context.WithCancel(l.t.Context())
	defer cancel()
	stream, err := l.hub.GetWorkItems(ctx, &dt.WorkerHello{})
	for err == nil {
		var item *dt.WorkItem
		switch item, err = stream.Recv(); {
		case item.GetActivity() != nil:
			_, err = l.hub.CompleteActivityTask(ctx, &dt.ActivityResult{Token: item.Token})
		case item.GetEpisode() != nil:
			action := &dt.Action{Id: 1, Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: "step"}}}
			events := slices.Concat(item.GetEpisode().PastEvents, item.GetEpisode().NewEvents)
			results := slices.DeleteFunc(events, func(e *dt.Event) bool { return e.GetTaskCompleted() == nil })
			if len(results) > 0 {
				complete := &dt.Complete{Status: dt.Status_COMPLETED, Result: wrapperspb.String(strconv.Itoa(len(results)))}
				action = &dt.Action{Id: 2, Kind: &dt.Action_Complete{Complete: complete}}
			}
			_, err = l.hub.CompleteOrchestratorTask(ctx, &dt.EpisodeResult{Token: item.Token, Actions: []*dt.Action{action}})
		case item.GetEntityBatch() != nil:
			result := &dt.EntityResult{Token: item.Token, State: wrapperspb.String(item.GetEntityBatch().GetState().GetValue())}
			for _, operation := range item.GetEntityBatch().Operations {
				result.State.Value += operation.GetEntitySignaled().GetRequestId() + " "
				result.Results = append(result.Results, &dt.OperationResult{Kind: &dt.OperationResult_Success{Success: &dt.OperationSuccess{}}})
			}
			_, err = l.hub.CompleteEntityTask(ctx, result)
		}
	}
}

// awaitMore waits until every kind of work has gone further.
func (l *load) awaitMore() {
	l.t.Helper()
	const more = 25
	tasks, signals, instances, ends := l.tasks.Load(), l.signals.Load(), l.instances.Load(), len(l.ledger.Ends(""))
	testbed.Eventually(l.t, "the load goes on", func() bool {
		return min(l.tasks.Load()-tasks, l.signals.Load()-signals, l.instances.Load()-instances, int64(len(l.ledger.Ends(""))-ends)) >= more
	})
}

// completed is when each task that has a result ended.
func (l *load) completed() map[string]time.Time {
	l.t.Helper()
	tasks, err := l.a.Tasks(l.t.Context(), l.a.Work)
	testbed.Must(l.t, err)
	ends := map[string]time.Time{}
	for _, task := range tasks {
		if task.State == wire.TaskComplete {
			ends[task.ID] = task.ExecutionInfo.EndTime
		}
	}
	return ends
}

// verify ends the load. Each thing that was acknowledged must have one result, and those from before must stand.
func (l *load) verify(before map[string]time.Time) {
	l.t.Helper()
	l.stopping.Store(true)
	l.senders.Wait()
	job := l.a.AwaitJob(l.a.Work, "is done", func(job *wire.Job) bool { return job.Extra.TaskCounts.Active+job.Extra.TaskCounts.Running == 0 })
	after := l.completed()
	if counts := job.Extra.TaskCounts; counts.Succeeded != len(after) || counts.Completed != len(after) {
		l.t.Errorf("%d tasks have a result, and the job counts %s", len(after), counts)
	}
	for n := range l.tasks.Load() {
		if id := fmt.Sprint("n", n); after[id].IsZero() {
			l.t.Errorf("task %s is lost", id)
		}
	}
	for id, end := range before {
		if starts := l.ledger.Starts(id); !after[id].Equal(end) || len(starts) != 1 {
			l.t.Errorf("task %s had ended at %s; now it has ended at %s, after the starts %v", id, end, after[id], starts)
		}
	}
	for n := range l.instances.Load() {
		if results := l.hub.Output(fmt.Sprint("n", n)); results != "1" {
			l.t.Errorf("the activity of instance n%d has %s results", n, results)
		}
	}
	var want, got string
	for n := range l.signals.Load() {
		want += fmt.Sprint("n", n, " ")
	}
	testbed.Eventually(l.t, "the entity has had the last signal", func() bool {
		reply, _ := l.hub.GetEntity(l.t.Context(), &dt.GetRequest{InstanceId: logEntity, WithPayloads: true})
		got = reply.GetEntity().GetState().GetValue()
		return strings.HasSuffix(got, fmt.Sprint("n", l.signals.Load()-1, " "))
	})
	if got != want {
		l.t.Errorf("the entity had the signals %s", got)
	}
	l.t.Logf("%d tasks, %d signals and %d orchestrations", l.tasks.Load(), l.signals.Load(), l.instances.Load())
}
