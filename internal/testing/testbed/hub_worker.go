package testbed

import (
	"context"
	"strconv"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// Steps is how many activities an orchestration of ServeSums calls.
const Steps = 5

// ServeSums is a hub's worker until stop is called. Each orchestration calls activities 1 to Steps in turn, and gives the sum of
// their numbers. Activities beyond last are never answered. An entity's state is how many operations it has had.
func ServeSums(t *testing.T, hub *client.HubConn, last int32) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	items, err := hub.GetWorkItems(ctx, &dt.WorkerHello{})
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// A failed call means that the engine has gone, and then so has the stream.
		for item, err := items.Recv(); err == nil; item, err = items.Recv() {
			if episode := item.GetEpisode(); episode != nil {
				_, _ = hub.CompleteOrchestratorTask(ctx, &dt.EpisodeResult{
					InstanceId: episode.InstanceId, Token: item.Token, Actions: []*dt.Action{nextStep(episode)},
				})
			} else if activity := item.GetActivity(); activity != nil && activity.TaskId <= last {
				_, _ = hub.CompleteActivityTask(ctx, &dt.ActivityResult{
					InstanceId: activity.Execution.InstanceId, TaskId: activity.TaskId, Token: item.Token,
					Result: wrapperspb.String(strconv.Itoa(int(activity.TaskId))),
				})
			} else if batch := item.GetEntityBatch(); batch != nil {
				_, _ = hub.CompleteEntityTask(ctx, countOperations(batch, item.Token))
			}
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return stop
}

func countOperations(batch *dt.EntityBatch, token string) *dt.EntityResult {
	count, _ := strconv.Atoi(batch.State.GetValue()) // A new entity has had none.
	result := &dt.EntityResult{Token: token, State: wrapperspb.String(strconv.Itoa(count + len(batch.Operations)))}
	for range batch.Operations {
		result.Results = append(result.Results, &dt.OperationResult{Kind: &dt.OperationResult_Success{Success: &dt.OperationSuccess{}}})
	}
	return result
}

func nextStep(episode *dt.Episode) *dt.Action {
	next, sum := int32(1), 0
	for _, event := range append(episode.PastEvents, episode.NewEvents...) {
		if done := event.GetTaskCompleted(); done != nil {
			number, _ := strconv.Atoi(done.Result.GetValue())
			next, sum = next+1, sum+number
		}
	}
	if next <= Steps {
		return &dt.Action{Id: next, Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: "step"}}}
	}
	complete := &dt.Complete{Status: dt.Status_COMPLETED, Result: wrapperspb.String(strconv.Itoa(sum))}
	return &dt.Action{Id: next, Kind: &dt.Action_Complete{Complete: complete}}
}
