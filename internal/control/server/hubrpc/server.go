// Package hubrpc serves the Durable Task protocol.
package hubrpc

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// messageLimit is far above the hub's own limits. A result that gRPC rejected would never be sent again and its instance would hang,
// whereas one that the hub rejects fails the instance.
const messageLimit = 1 << 30

// streamWorkers is how many goroutines are reused from call to call, keeping their stacks. Further calls each get a new one.
const streamWorkers = 128

// headerLimit matches the HTTP server's. It matters because headers are read before the caller is authenticated.
const headerLimit = 1 << 20

type service struct {
	dt.UnimplementedTaskHubSidecarServiceServer
	engine  *engine.Engine
	audit   *audit.Log
	tokens  *datadir.Tokens
	bearers access.Bearers
	// methods has the name of each method and stream that is served.
	methods map[string]bool
}

type callerKey struct{}

// New makes the server. It sends no HTTP/2 pings: a worker that is busy in a long function cannot answer them.
func New(e *engine.Engine, record *audit.Log, tokens *datadir.Tokens) *grpc.Server {
	s := &service{engine: e, audit: record, tokens: tokens, bearers: access.NewBearers(e, tokens), methods: map[string]bool{}}
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(messageLimit), grpc.InTapHandle(s.authenticate), grpc.NumStreamWorkers(streamWorkers),
		grpc.MaxHeaderListSize(headerLimit),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			hub.Normalize(request.(proto.Message))
			reply, err := handle(ctx, request)
			err = statusOf(ctx, err)
			s.recordAudit(ctx, info.FullMethod, callerOf(ctx).Name, err, request, reply)
			return reply, err
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return statusOf(stream.Context(), handle(server, stream))
		}),
	)
	dt.RegisterTaskHubSidecarServiceServer(server, s)
	for _, registered := range server.GetServiceInfo() {
		for _, method := range registered.Methods {
			s.methods[method.Name] = true
		}
	}
	return server
}

func callerOf(ctx context.Context) engine.HubCaller {
	caller, _ := ctx.Value(callerKey{}).(engine.HubCaller)
	return caller
}

func statusOf(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	refusal, refused := errors.AsType[*wire.Error](err)
	if !refused {
		return err
	}
	return status.Error(grpcCode(refusal.Code.Kind()), refusal.Message.Value)
}

func grpcCode(kind wire.Kind) codes.Code {
	switch kind {
	case wire.KindInvalid:
		return codes.InvalidArgument
	case wire.KindNotFound:
		return codes.NotFound
	case wire.KindExists:
		return codes.AlreadyExists
	case wire.KindConflict:
		return codes.FailedPrecondition
	case wire.KindUnauthenticated:
		return codes.Unauthenticated
	case wire.KindForbidden:
		return codes.PermissionDenied
	default:
		return codes.Unavailable
	}
}

func get[T any](ctx context.Context, s *service, operation func(*hub.Hub) (T, error)) (T, error) {
	return engine.OnHub(ctx, s.engine, callerOf(ctx).Hub, operation)
}

func (s *service) do(ctx context.Context, operation func(*hub.Hub) error) (*emptypb.Empty, error) {
	return get(ctx, s, func(h *hub.Hub) (*emptypb.Empty, error) { return &emptypb.Empty{}, operation(h) })
}
