package hubrpc_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// crashEngine kills the site's engine outright, and starts another.
func crashEngine(t *testing.T, site *testbed.Site) {
	t.Helper()
	site.Kill(datadir.Engine)
	_, err := site.Launcher.Ensure(t.Context())
	testbed.Must(t, err)
}

// serve opens a worker's stream, and gives the function that takes its next item.
func serve(t *testing.T, h *testbed.TaskHub) func() *dt.WorkItem {
	t.Helper()
	h.Await("answers", func(*wire.Hub) bool {
		_, err := h.GetInstance(t.Context(), &dt.GetRequest{InstanceId: "any"})
		return err == nil
	})
	stream, err := h.GetWorkItems(t.Context(), &dt.WorkerHello{})
	testbed.Must(t, err)
	return func() *dt.WorkItem {
		t.Helper()
		item, err := stream.Recv()
		testbed.Must(t, err)
		return item
	}
}

func TestAnOrchestrationGoesOnOverGRPCAfterTheEngineIsKilled(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	h := a.NewHub(wire.HubSpec{})
	h.Begin("greet", "first", "Ada")
	next := serve(t, h)
	act := func(item *dt.WorkItem, action *dt.Action) {
		_, err := h.CompleteOrchestratorTask(t.Context(), &dt.EpisodeResult{Token: item.Token, Actions: []*dt.Action{action}})
		testbed.Must(t, err)
	}
	item := next()
	input := item.GetEpisode().NewEvents[1].GetExecutionStarted().GetInput()
	act(item, &dt.Action{Id: 1, Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: "hello", Input: input}}})
	lost := next()

	crashEngine(t, a.Site)
	next = serve(t, h)
	again := next()
	expect(t, "the activity's input", again.GetActivity().GetInput().GetValue(), `"Ada"`)
	for _, result := range []*dt.ActivityResult{
		{Token: lost.Token, Result: testbed.JSON(t, "stale")},
		{Token: again.Token, Result: testbed.JSON(t, "Hello, Ada")},
	} {
		_, err := h.CompleteActivityTask(t.Context(), result)
		testbed.Must(t, err)
	}
	item = next()
	expect(t, "past events", len(item.GetEpisode().PastEvents), 3)
	result := item.GetEpisode().NewEvents[1].GetTaskCompleted().GetResult()
	act(item, &dt.Action{Id: 2, Kind: &dt.Action_Complete{Complete: &dt.Complete{Status: dt.Status_COMPLETED, Result: result}}})
	expect(t, "the output", h.Output("first"), `"Hello, Ada"`)
}

func TestASignalThatIsSentAgainCountsOnceEvenAfterTheEngineIsKilled(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	h := a.NewHub(wire.HubSpec{})
	signal := func(entity, request string) {
		testbed.Eventually(t, "the signal is taken", func() bool {
			_, err := h.SignalEntity(t.Context(), &dt.SignalRequest{InstanceId: entity, Name: "add", RequestId: request})
			return err == nil
		})
	}
	signal("@counter@a", "one")
	signal("@counter@a", "one")
	crashEngine(t, a.Site)
	for _, request := range []string{"one", "two", "", ""} {
		signal("@counter@a", request)
	}
	signal("@counter@b", "one")
	next := serve(t, h)
	expect(t, "operations of the first entity", len(next().GetEntityBatch().GetOperations()), 4)
	expect(t, "operations of the second", len(next().GetEntityBatch().GetOperations()), 1)
}

func TestOnlyAHubsOwnNameAndKeyOpenItsCallsAndStreams(t *testing.T) {
	t.Parallel()
	h := testbed.NewSite(t).Tenant(t).NewHub(wire.HubSpec{})
	conn, err := grpc.NewClient("passthrough:///"+h.Endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	testbed.Must(t, err)
	defer conn.Close()
	service := dt.NewTaskHubSidecarServiceClient(conn)
	for _, pairs := range [][]string{
		{}, {"taskhub", "main"}, {"taskhub", "main", "authorization", "Bearer wrong"},
		{"taskhub", "main", "authorization", h.Key}, {"taskhub", "other", "authorization", "Bearer " + h.Key},
	} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), pairs...)
		_, err := service.StartInstance(ctx, &dt.StartRequest{Name: "any"})
		expect(t, fmt.Sprint("a call with ", pairs), status.Code(err), codes.Unauthenticated)
		stream, err := service.GetWorkItems(ctx, &dt.WorkerHello{})
		if err == nil {
			_, err = stream.Recv()
		}
		expect(t, fmt.Sprint("a stream with ", pairs), status.Code(err), codes.Unauthenticated)
	}
	expect(t, "instances", h.Read().Load.Unfinished, 0)

	ctx := metadata.AppendToOutgoingContext(t.Context(), "taskhub", "MAIN", "authorization", "bearer "+h.Key)
	_, err = service.StartInstance(ctx, &dt.StartRequest{Name: "any", Input: testbed.JSON(t, make([]byte, hub.MaxPayload))})
	expect(t, "a large input with the right key", status.Code(err), codes.InvalidArgument)
}
