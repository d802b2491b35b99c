package hubrpc

import (
	"context"
	"path"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
)

// auditedMethods are recorded in the audit log. Workers' calls are not, since each instance's history has them.
var auditedMethods = map[string]bool{
	"StartInstance": true, "RaiseEvent": true, "TerminateInstance": true, "SuspendInstance": true, "ResumeInstance": true,
	"RewindInstance": true, "RestartInstance": true, "PurgeInstances": true, "SignalEntity": true, "CleanEntityStorage": true,
	"SkipGracefulOrchestrationTerminations": true,
}

// recordAudit logs a call, with the instance id of the first message that has one. A call that failed to authenticate has no messages.
func (s *service) recordAudit(ctx context.Context, method, hub string, err error, messages ...any) {
	method = path.Base(method)
	if !auditedMethods[method] {
		return
	}
	entry := wire.AuditEntry{Operation: method, Object: "/hubs/" + hub, Status: status.Code(err).String(), Refused: err != nil}
	if caller := callerOf(ctx); caller.Hub != 0 {
		entry.Credential, entry.Name, entry.Account = audit.HubKey, hub, caller.Account.String()
	}
	if holder, ok := ctx.Value(holderKey{}).(access.Caller); ok {
		entry.Credential, entry.Name = holder.Credential, holder.Name
	}
	if from, ok := peer.FromContext(ctx); ok {
		entry.From = from.Addr.String()
	}
	for _, message := range messages {
		if about, ok := message.(interface{ GetInstanceId() string }); ok && about.GetInstanceId() != "" {
			entry.Object += "/instances/" + about.GetInstanceId()
			break
		}
	}
	s.audit.Record(entry)
}
