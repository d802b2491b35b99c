package benchmark

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const callers = 500

// serveWaiters is a worker whose orchestrations wait for one event, and then end.
func serveWaiters(ctx context.Context, hub *testbed.TaskHub) {
	items, err := hub.GetWorkItems(ctx, &dt.WorkerHello{})
	for err == nil {
		var item *dt.WorkItem
		if item, err = items.Recv(); item.GetEpisode() != nil {
			result := &dt.EpisodeResult{InstanceId: item.GetEpisode().InstanceId, Token: item.Token}
			if slices.ContainsFunc(item.GetEpisode().NewEvents, func(event *dt.Event) bool { return event.GetEventRaised() != nil }) {
				result.Actions = []*dt.Action{{Kind: &dt.Action_Complete{Complete: &dt.Complete{Status: dt.Status_COMPLETED}}}}
			}
			go func() { _, _ = hub.CompleteOrchestratorTask(ctx, result) }() // A failure shows as an instance that never gets on.
		}
	}
}

// BenchmarkWaitingOrchestrations times an event from its sending until the instance has ended.
func BenchmarkWaitingOrchestrations(b *testing.B) {
	const few, many, sampled = 1000, 1_000_000, 201
	site := testbed.NewSite(b)
	hub := site.Tenant(b).NewHub(wire.HubSpec{HubSettings: wire.HubSettings{MaxOrchestrators: new(2 * callers)}})
	go serveWaiters(b.Context(), hub)
	fill := func(first, end int) {
		var group errgroup.Group
		for caller := range callers {
			group.Go(func() (err error) {
				for i := first + caller; i < end && err == nil; i += callers {
					_, err = hub.StartInstance(b.Context(), &dt.StartRequest{Name: "wait", InstanceId: strconv.Itoa(i)})
				}
				return err
			})
		}
		testbed.Must(b, group.Wait())
		hub.Await("has begun them all", func(view *wire.Hub) bool { return view.Load.Counts["pending"] == 0 })
	}
	event := func(first, end int) time.Duration {
		return typical(sampled, func(i int) {
			id := strconv.Itoa(first + (end-first)*i/sampled)
			_, err := hub.RaiseEvent(b.Context(), &dt.EventSent{InstanceId: id, Name: "go"})
			testbed.Must(b, err)
			hub.Output(id)
		})
	}

	fill(0, few)
	early := event(0, few)
	filling := timed(func() { fill(few, many+sampled) })
	late := event(few, many)
	report(b, perSecond(many, filling), "started/s")
	report(b, peakMiB(b, site), "peak-MiB")
	report(b, milliseconds(late), "ms/event")
	report(b, float64(late)/float64(early), "event-of-1k")
}
