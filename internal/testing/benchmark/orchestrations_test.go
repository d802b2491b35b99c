//go:build clients && cluster

package benchmark

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The work here is that of temporal/main.go, and of the scenario "orchestrations" in testdata/hubs.js.
const orchestrationCallers, sequenceLength = 50, 5

var sequenceWorker = goWorker{
	activities: map[string]func() int{"one": func() int { return 1 }},
	orchestrators: map[string]func(activityCaller, int) (int, error){
		"sequence": func(call activityCaller, length int) (sum int, err error) {
			for err == nil && sum < length {
				var result int
				result, err = call("one")
				sum += result
			}
			return sum, err
		},
	},
}

func runSequences(ctx context.Context, hub *testbed.TaskHub, count int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(orchestrationCallers)
	for range count {
		group.Go(func() error {
			id := uuid.NewString()
			if _, err := hub.StartInstance(ctx, &dt.StartRequest{Name: "sequence", InstanceId: id, Input: payload(sequenceLength)}); err != nil {
				return err
			}
			reply, err := hub.WaitForInstanceCompletion(ctx, &dt.GetRequest{InstanceId: id, WithPayloads: true})
			if err != nil {
				return err
			}
			ended := reply.GetOrchestration()
			if sum, _ := number(ended.GetOutput()); ended.GetStatus() != dt.Status_COMPLETED || sum != sequenceLength {
				return fmt.Errorf("an orchestration ended as %v", ended)
			}
			return nil
		})
	}
	return group.Wait()
}

// goOrchestrations times a new hub with the default settings. As with Temporal, worker and callers share a process and a connection.
func goOrchestrations(b *testing.B, site *testbed.Site, count int) (rate float64) {
	hub := site.Tenant(b).NewHub(wire.HubSpec{})
	ctx, stop := context.WithCancelCause(b.Context())
	defer stop(nil)
	go func() { stop(sequenceWorker.serve(ctx, hub.HubConn)) }()
	run := func(count int) {
		if err := runSequences(ctx, hub, count); err != nil {
			b.Fatalf("%v; the worker: %v", err, context.Cause(ctx))
		}
	}
	run(count / 10)
	before := processorTime(b, site, datadir.Engine)
	rate = perSecond(count, timed(func() { run(count) }))
	report(b, rate, "go-orchestrations/s")
	report(b, milliseconds(processorTime(b, site, datadir.Engine)-before)/float64(count), "go-engine-cpu-ms/orchestration")
	return rate
}
