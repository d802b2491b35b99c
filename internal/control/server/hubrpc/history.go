package hubrpc

import (
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// historyChunkBytes bounds a chunk of a history, unless it has one larger event.
const historyChunkBytes = 1 << 20

// StreamInstanceHistory serves clients, and workers whose episode came without its past events. An unknown instance has no events.
func (s *service) StreamInstanceHistory(request *dt.HistoryRequest, stream grpc.ServerStreamingServer[dt.HistoryChunk]) error {
	ctx := stream.Context()
	if request.ForWorkItem {
		if err := access.PrincipalOf(ctx).RequireFor("Only a worker reads a history for a work item.", wire.Submitter); err != nil {
			return err
		}
	}
	events, err := s.engine.History(ctx, callerOf(ctx).Hub, request)
	for err == nil && len(events) > 0 {
		count := 1
		for size := proto.Size(events[0]); count < len(events); count++ {
			size += proto.Size(events[count])
			if size > historyChunkBytes {
				break
			}
		}
		if err = ctx.Err(); err == nil { // The caller's token may have ended.
			err = stream.Send(&dt.HistoryChunk{Events: events[:count]})
		}
		events = events[count:]
	}
	if err == nil && request.ForWorkItem {
		_, err = s.report(ctx, func(h *hub.Hub) { h.HistoryStreamed(request.InstanceId) })
	}
	return err
}
