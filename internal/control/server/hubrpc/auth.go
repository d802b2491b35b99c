package hubrpc

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

const tokenCheckInterval = time.Second

// roles gives the role that each method needs. One that is missing here is refused to everyone.
// A worker is a submitter, since it decides what orchestrations do, and can have them add tasks.
var roles = map[string]wire.Role{
	"Hello": wire.Viewer, "GetInstance": wire.Viewer, "WaitForInstanceStart": wire.Viewer, "WaitForInstanceCompletion": wire.Viewer,
	"QueryInstances": wire.Viewer, "ListInstanceIds": wire.Viewer, "StreamInstanceHistory": wire.Viewer,
	"GetEntity": wire.Viewer, "QueryEntities": wire.Viewer,

	"StartInstance": wire.Submitter, "RestartInstance": wire.Submitter, "RewindInstance": wire.Submitter, "RaiseEvent": wire.Submitter,
	"SuspendInstance": wire.Submitter, "ResumeInstance": wire.Submitter, "TerminateInstance": wire.Submitter, "PurgeInstances": wire.Submitter,
	"SkipGracefulOrchestrationTerminations": wire.Submitter, "SignalEntity": wire.Submitter, "CleanEntityStorage": wire.Submitter,
	// Neither of these changes a hub, and SDKs call the first as they start.
	"CreateTaskHub": wire.Submitter, "DeleteTaskHub": wire.Submitter,

	"GetWorkItems": wire.Submitter, "CompleteOrchestratorTask": wire.Submitter, "CompleteActivityTask": wire.Submitter,
	"CompleteEntityTask": wire.Submitter, "AbandonTaskOrchestratorWorkItem": wire.Submitter, "AbandonTaskActivityWorkItem": wire.Submitter,
	"AbandonTaskEntityWorkItem": wire.Submitter,
}

// holderKey holds the access.Caller of a call that has a token, and not the hub's key.
type holderKey struct{}

func header(md metadata.MD, name string) string { return strings.Join(md.Get(name), "") }

func errNoSuchHub() error {
	return wire.Errorf(wire.AuthenticationFailed,
		`No task hub has that name and key. Send the metadata "taskhub: NAME" and "authorization: Bearer KEY".`)
}

// authenticate sees every call and stream before its body is read.
func (s *service) authenticate(ctx context.Context, info *tap.Info) (context.Context, error) {
	ctx, err := s.identify(access.NewContext(withIntent(ctx, info.FullMethodName)), info.Header)
	// gRPC itself answers a method that the service lacks, and SDKs rely on its code.
	if method := path.Base(info.FullMethodName); err == nil && s.methods[method] {
		err = access.PrincipalOf(ctx).Require(roles[method])
	}
	if err != nil {
		err = statusOf(ctx, err)
		s.recordAudit(ctx, info.FullMethodName, header(info.Header, "taskhub"), err)
		return nil, err
	}
	return ctx, nil
}

// identify finds a call's hub and principal. Even with an error, the context has what the audit needs.
func (s *service) identify(ctx context.Context, md metadata.MD) (context.Context, error) {
	scheme, credential, _ := strings.Cut(header(md, "authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ctx, errNoSuchHub()
	}
	name := header(md, "taskhub")
	caller, ok := s.engine.AuthenticateHub(name, credential)
	if !ok {
		return s.identifyToken(ctx, md, strings.TrimSpace(credential))
	}
	admit(ctx, caller.Hub, func() bool {
		_, ok := s.engine.AuthenticateHub(name, credential)
		return ok
	})
	access.SetPrincipal(ctx, wire.Principal{Role: wire.Submitter, Accounts: []wire.AccountID{caller.Account}})
	if token := md.Get(wire.PastFaultsHeader); len(token) == 1 && s.tokens.Accepts(token[0]) {
		ctx = engine.IgnoreOutages(s.cancelWhenTokenEnds(ctx, token[0]))
	}
	return withCaller(ctx, caller, md), nil
}

// identifyToken may wait for the engine's lock, which holds up only the calls of the same connection.
func (s *service) identifyToken(ctx context.Context, md metadata.MD, token string) (context.Context, error) {
	holder, err := s.bearers.Check(token)
	if holder.Credential == "" && !strings.HasPrefix(token, wire.NamedTokenPrefix) {
		return ctx, errNoSuchHub()
	}
	ctx = context.WithValue(ctx, holderKey{}, holder)
	if err != nil {
		return ctx, err
	}
	access.SetPrincipal(ctx, holder.Principal)
	if holder.Life == nil {
		admit(ctx, token, func() bool { return s.tokens.Accepts(token) })
		ctx = s.cancelWhenTokenEnds(ctx, token)
	} else {
		admit(ctx, holder.Life, func() bool { return holder.Life.Err() == nil })
		ctx = cancelWith(ctx, holder.Life)
	}
	if header(md, wire.PastFaultsHeader) != "" && access.PassesFaults(ctx, holder.Principal) {
		ctx = engine.IgnoreOutages(ctx)
	}
	caller, err := s.hubOf(holder, md)
	return withCaller(ctx, caller, md), err
}

// hubOf finds the hub that a token's holder means. SDKs send only its name, which several accounts may have.
func (s *service) hubOf(holder access.Caller, md metadata.MD) (engine.HubCaller, error) {
	chosen, err := holder.ChosenAccount(header(md, wire.AccountHeader))
	if err == nil && chosen.Location != "" && !holder.Covers(chosen) {
		err = holder.RequireIn(chosen, wire.Viewer)
	}
	if err != nil {
		return engine.HubCaller{}, err
	}
	name := header(md, "taskhub")
	hubs := slices.DeleteFunc(s.engine.HubsNamed(name), func(h engine.HubCaller) bool { return !holder.Matches(chosen, h.Account) })
	switch len(hubs) {
	case 0: // SDKs would take NotFound to be about an instance.
		return engine.HubCaller{}, wire.Errorf(wire.PermissionDenied,
			`There is no task hub named %.100q in the token's accounts. Send the metadata "taskhub: NAME".`, name)
	case 1:
		return hubs[0], nil
	}
	accounts := make([]wire.AccountID, len(hubs))
	for i, h := range hubs {
		accounts[i] = h.Account
	}
	return engine.HubCaller{}, access.ErrAmbiguous("have a task hub named "+hubs[0].Name, accounts)
}

func withCaller(ctx context.Context, caller engine.HubCaller, md metadata.MD) context.Context {
	caller.SDK = hub.SDKOf(strings.Join(md.Get("user-agent"), " "))
	return context.WithValue(ctx, callerKey{}, caller)
}

func admit(ctx context.Context, key any, valid func() bool) {
	if from, ok := peer.FromContext(ctx); ok {
		admission.Admit(from.LocalAddr, key, valid)
	}
}

// cancelWith cancels one call when its named token ends. Other calls of its channel may have other credentials.
func cancelWith(ctx, life context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(life, func() { cancel(context.Cause(life)) })
	context.AfterFunc(ctx, func() { stop() })
	return ctx
}

// cancelWhenTokenEnds is cancelWith for the engine's token.
func (s *service) cancelWhenTokenEnds(ctx context.Context, token string) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		defer cancel(wire.Errorf(wire.ServerBusy, "The engine's token that this call was made with has been replaced. Call again."))
		for ctx.Err() == nil && s.tokens.Accepts(token) {
			select {
			case <-ctx.Done():
			case <-time.After(tokenCheckInterval):
			}
		}
	}()
	return ctx
}
