//go:build clients && cluster

package benchmark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// goWorker does what a Durable Task SDK does for orchestrations that call activities. It keeps nothing between work items:
// in each episode it runs the orchestrator from its start, and checks its calls against the history. Payloads are JSON.
type goWorker struct {
	orchestrators map[string]func(call activityCaller, input int) (int, error)
	activities    map[string]func() int
}

type activityCaller func(name string) (int, error)

// errEpisodeOver unwinds an orchestrator that waits for a result which the history does not have yet.
var errEpisodeOver = errors.New("the episode is over")

// serve runs each work item on a goroutine of its own, until ctx ends or one fails.
func (w goWorker) serve(ctx context.Context, hub *client.HubConn) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		items, err := hub.GetWorkItems(ctx, &dt.WorkerHello{})
		for err == nil {
			var item *dt.WorkItem
			if item, err = items.Recv(); err == nil {
				group.Go(func() error { return w.complete(ctx, hub, item) })
			}
		}
		return err
	})
	return group.Wait()
}

func (w goWorker) complete(ctx context.Context, hub *client.HubConn, item *dt.WorkItem) (err error) {
	if episode := item.GetEpisode(); episode != nil {
		result := &dt.EpisodeResult{InstanceId: episode.InstanceId, Token: item.Token}
		if result.Actions, err = w.replay(slices.Concat(episode.PastEvents, episode.NewEvents)); err == nil {
			_, err = hub.CompleteOrchestratorTask(ctx, result)
		}
	} else if activity := item.GetActivity(); activity != nil {
		_, err = hub.CompleteActivityTask(ctx, &dt.ActivityResult{
			InstanceId: activity.Execution.InstanceId, TaskId: activity.TaskId, Token: item.Token, Result: payload(w.activities[activity.Name]()),
		})
	}
	return err
}

// replay gives the orchestrator's actions that the events do not record.
func (w goWorker) replay(events []*dt.Event) (unrecorded []*dt.Action, err error) {
	var (
		resume func() (*dt.Action, bool)
		last   *dt.Action
		result *wrapperspb.StringValue
	)
	for _, event := range events {
		switch kind := event.Kind.(type) {
		case *dt.Event_OrchestratorStarted:
			continue
		case *dt.Event_TaskScheduled:
			if len(unrecorded) == 0 || last.Id != event.Id || last.GetScheduleTask().GetName() != kind.TaskScheduled.Name {
				return nil, fmt.Errorf("the history has %v where the orchestrator does %v", event, last)
			}
			unrecorded = nil
			continue
		case *dt.Event_ExecutionStarted:
			var stop func()
			resume, stop = iter.Pull(w.actionsOf(kind.ExecutionStarted, &result))
			defer stop()
		case *dt.Event_TaskCompleted:
			if len(unrecorded) > 0 || last.GetId() != kind.TaskCompleted.TaskId {
				return nil, fmt.Errorf("the history has %v where the orchestrator waits for %v", event, last)
			}
			result = kind.TaskCompleted.Result
		default:
			return nil, fmt.Errorf("the history has %v", event)
		}
		last, _ = resume()
		unrecorded = []*dt.Action{last}
	}
	return unrecorded, nil
}

// actionsOf runs an orchestrator. Whoever takes a call of an activity from it sets result before taking the next action.
func (w goWorker) actionsOf(start *dt.ExecutionStarted, result **wrapperspb.StringValue) iter.Seq[*dt.Action] {
	return func(yield func(*dt.Action) bool) {
		var id int32
		call := func(name string) (int, error) {
			id++
			if !yield(&dt.Action{Id: id, Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: name}}}) {
				return 0, errEpisodeOver
			}
			return number(*result)
		}
		value, err := number(start.Input)
		if err == nil {
			value, err = w.orchestrators[start.Name](call, value)
		}
		end := &dt.Complete{Status: dt.Status_COMPLETED, Result: payload(value)}
		if errors.Is(err, errEpisodeOver) {
			return
		} else if err != nil {
			end = &dt.Complete{Status: dt.Status_FAILED, Failure: &dt.Failure{ErrorMessage: err.Error()}}
		}
		yield(&dt.Action{Id: id + 1, Kind: &dt.Action_Complete{Complete: end}})
	}
}

func payload(value int) *wrapperspb.StringValue {
	text, _ := json.Marshal(value) // A number always encodes.
	return wrapperspb.String(string(text))
}

func number(payload *wrapperspb.StringValue) (value int, err error) {
	err = json.Unmarshal([]byte(payload.GetValue()), &value)
	return value, err
}
