package agent

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// saveLogsTimeout is how long the caller of saveLogs waits for an answer. It is shorter than a client's timeout for a call.
const saveLogsTimeout = 30 * time.Second

// saveLogs answers once the logs are saved. If that takes too long, it answers with its progress
// and goes on, or gives up if no file has been saved yet.
func (a *agent) saveLogs(ctx context.Context, n *node, request *agentwire.LogRequest, answer func(*agentwire.FileChunk, error)) {
	journal := n.journal.between(request.StartTime, request.EndTime)
	a.working.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var saved, total atomic.Int64
		ended := make(chan error, 1)
		go func() { ended <- n.staging.SaveLogs(ctx, request, journal, &saved, &total) }()
		progress := func() *agentwire.FileChunk {
			return &agentwire.FileChunk{Logs: &wire.SavedLogs{
				Directory: request.Directory, Files: int(total.Load()), Extra: wire.SavedLogsExtra{Unfinished: int(total.Load() - saved.Load())},
			}}
		}
		select {
		case err := <-ended:
			if err != nil {
				err = wire.Errorf(wire.InvalidPropertyValue, "%v", err)
			}
			answer(progress(), err)
			return
		case <-time.After(saveLogsTimeout):
		}
		if saved.Load() == 0 {
			cancel()
			<-ended
			answer(nil, wire.Errorf(wire.OperationInvalidForCurrentState,
				"Node %s could not reach the container for %s. Check that its storage is up.", n.id, saveLogsTimeout))
			return
		}
		answer(progress(), nil)
		if err := <-ended; err != nil {
			a.config.Log.Warn("cannot save a node's logs", "node", n.id, "error", err)
		}
	})
}
