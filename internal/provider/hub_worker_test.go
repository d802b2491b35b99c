package provider_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/kballard/go-shellquote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const workerArgument = "serve-as-hub-worker"

// writeWorker makes the program "worker", which is this test binary serving a hub.
func writeWorker(w *testbed.Workspace) {
	w.Write("worker", fmt.Sprintf("#!/bin/sh\nexec %s\n", shellquote.Join(must(filepath.Abs(os.Args[0])), workerArgument)))
}

// serveHub runs orchestrators by name: "fail" fails, "await" returns the data of its first event, and any other its input.
func serveHub() {
	conn := must(grpc.NewClient(os.Getenv(wire.HubEndpointVariable), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	hub := dt.NewTaskHubSidecarServiceClient(conn)
	ctx := metadata.AppendToOutgoingContext(context.Background(),
		"taskhub", os.Getenv(wire.HubNameVariable), "authorization", "Bearer "+os.Getenv(wire.HubKeyVariable))
	log.Fatal(client.Poll(ctx, func() (bool, error) {
		stream, err := hub.GetWorkItems(ctx, &dt.WorkerHello{})
		for err == nil {
			var item *dt.WorkItem
			if item, err = stream.Recv(); item.GetEpisode() != nil {
				_, err = hub.CompleteOrchestratorTask(ctx, &dt.EpisodeResult{Token: item.Token, Actions: orchestrate(item.GetEpisode())})
			}
		}
		return false, nil
	}))
}

func orchestrate(episode *dt.Episode) []*dt.Action {
	for _, event := range episode.NewEvents {
		end := &dt.Complete{Status: dt.Status_COMPLETED}
		switch started := event.GetExecutionStarted(); {
		case event.GetEventRaised() != nil:
			end.Result = event.GetEventRaised().Input
		case started == nil || started.Name == "await":
			continue
		case started.Name == "fail":
			end = &dt.Complete{Status: dt.Status_FAILED, Failure: &dt.Failure{ErrorType: "StockError", ErrorMessage: "no paper is left"}}
		default:
			end.Result = started.Input
		}
		return []*dt.Action{{Id: 1, Kind: &dt.Action_Complete{Complete: end}}}
	}
	return nil
}
