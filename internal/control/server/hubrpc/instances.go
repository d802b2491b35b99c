package hubrpc

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

func started(id string, err error) (*dt.StartReply, error) {
	return &dt.StartReply{InstanceId: id}, err
}

func (s *service) StartInstance(ctx context.Context, request *dt.StartRequest) (*dt.StartReply, error) {
	return get(ctx, s, func(h *hub.Hub) (*dt.StartReply, error) { return started(h.Start(request)) })
}

func (s *service) RestartInstance(ctx context.Context, request *dt.RestartRequest) (*dt.StartReply, error) {
	return get(ctx, s, func(h *hub.Hub) (*dt.StartReply, error) { return started(h.Restart(request)) })
}

func (s *service) GetInstance(ctx context.Context, request *dt.GetRequest) (*dt.GetReply, error) {
	return get(ctx, s, func(h *hub.Hub) (*dt.GetReply, error) { return h.Get(request), nil })
}

func (s *service) WaitForInstanceStart(ctx context.Context, request *dt.GetRequest) (*dt.GetReply, error) {
	return s.engine.AwaitInstance(ctx, callerOf(ctx).Hub, request, func(status dt.Status) bool { return status != dt.Status_PENDING })
}

func (s *service) WaitForInstanceCompletion(ctx context.Context, request *dt.GetRequest) (*dt.GetReply, error) {
	return s.engine.AwaitInstance(ctx, callerOf(ctx).Hub, request, dt.Status.Final)
}

func (s *service) RaiseEvent(ctx context.Context, event *dt.EventSent) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.RaiseEvent(event) })
}

func (s *service) TerminateInstance(ctx context.Context, request *dt.TerminateRequest) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.Terminate(request) })
}

func (s *service) SuspendInstance(ctx context.Context, request *dt.ReasonedRequest) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.SetSuspended(request.InstanceId, true) })
}

func (s *service) ResumeInstance(ctx context.Context, request *dt.ReasonedRequest) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.SetSuspended(request.InstanceId, false) })
}

func (s *service) RewindInstance(ctx context.Context, request *dt.ReasonedRequest) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.Rewind(request) })
}

func (s *service) SignalEntity(ctx context.Context, request *dt.SignalRequest) (*emptypb.Empty, error) {
	return s.do(ctx, func(h *hub.Hub) error { return h.Signal(request) })
}

func (s *service) GetEntity(ctx context.Context, request *dt.GetRequest) (*dt.EntityReply, error) {
	return get(ctx, s, func(h *hub.Hub) (*dt.EntityReply, error) { return h.Entity(request) })
}

// CleanEntityStorage finds nothing to do: an empty entity has no record, and a lock ends with its holder.
func (s *service) CleanEntityStorage(ctx context.Context, _ *dt.CleanRequest) (*dt.CleanReply, error) {
	return get(ctx, s, func(*hub.Hub) (*dt.CleanReply, error) { return &dt.CleanReply{}, nil })
}
