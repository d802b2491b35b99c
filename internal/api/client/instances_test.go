package client

import (
	"context"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// forgetfulHub loses its reply to each start that takes effect.
type forgetfulHub struct {
	dt.TaskHubSidecarServiceClient
	instances map[string]*dt.Orchestration
}

func (h forgetfulHub) StartInstance(_ context.Context, request *dt.StartRequest, _ ...grpc.CallOption) (*dt.StartReply, error) {
	if h.instances[request.InstanceId] != nil {
		return nil, status.Error(codes.AlreadyExists, "taken")
	}
	h.instances[request.InstanceId] = &dt.Orchestration{Tags: request.Tags}
	return nil, status.Error(codes.Unavailable, "the connection broke")
}

func (h forgetfulHub) GetInstance(_ context.Context, request *dt.GetRequest, _ ...grpc.CallOption) (*dt.GetReply, error) {
	return &dt.GetReply{Exists: true, Orchestration: h.instances[request.InstanceId]}, nil
}

func TestAStartWhoseReplyIsLostMakesOneInstanceAndAdoptsNoOther(t *testing.T) {
	hub := forgetfulHub{instances: map[string]*dt.Orchestration{}}
	in := &Instances{client: New(nil, time.Minute), conn: &HubConn{TaskHubSidecarServiceClient: hub}}
	id, _, err := in.Start(t.Context(), "", "greet", "")
	if err != nil || len(hub.instances) != 1 {
		t.Fatalf("got %v and %d instances", err, len(hub.instances))
	}
	if _, _, err := in.Start(t.Context(), id, "greet", ""); !wire.HasCode(err, wire.InstanceExists) {
		t.Errorf("a second start of the same id gave %v", err)
	}
}

func TestAWaitGivesUpOnlyOnCrashesThatGoOn(t *testing.T) {
	for name, test := range map[string]struct {
		target  int
		crashes []int
		workers []wire.HubWorker
		givesUp bool
	}{
		"three in a row":           {1, []int{0, 1, 2, 3}, nil, true},
		"all before the wait":      {1, []int{7, 7}, nil, false},
		"one more during the wait": {1, []int{7, 8}, nil, true},
		"afresh after a recovery":  {1, []int{7, 0, 3}, nil, true},
		"all workers at once":      {4, []int{0, 4}, nil, false},
		"another worker serves":    {1, []int{0, 9}, []wire.HubWorker{{}}, false},
	} {
		var watch fleetWatch
		var err error
		for _, crashes := range test.crashes {
			err = watch.see(&wire.Hub{Fleet: wire.WorkerScale{Target: test.target, Crashes: crashes}, Load: wire.HubLoad{Workers: test.workers}}, time.Now())
		}
		if (err != nil) != test.givesUp {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
