package hubrpc

import (
	"context"
	"path"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
)

// management holds the methods that the audit record takes. What workers report is in each instance's history.
var management = map[string]bool{
	"StartInstance": true, "RaiseEvent": true, "TerminateInstance": true, "SuspendInstance": true, "ResumeInstance": true,
	"RewindInstance": true, "RestartInstance": true, "PurgeInstances": true, "SignalEntity": true, "CleanEntityStorage": true,
}

// record names the instance of the first message that has one. A call that was not authenticated has no message.
func (s *service) record(ctx context.Context, method, hub string, err error, messages ...any) {
	if method = path.Base(method); !management[method] {
		return
	}
	entry := wire.AuditEntry{Operation: method, Object: "/hubs/" + hub, Status: status.Code(err).String(), Refused: err != nil}
	if caller := callerOf(ctx); caller.Hub != 0 {
		entry.Credential, entry.Name, entry.Account = audit.HubKey, hub, caller.Account.String()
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
